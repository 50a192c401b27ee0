"""What a waiting session offers: the terminal's counterpart of a thread's buttons."""

from dataclasses import dataclass
from typing import Literal

from bot.agent.state.records import Asking
from bot.agent.state.session_state import State
from bot.documents.kinds import KINDS
from bot.sessions.start import sequels
from storage.inbox import Control, Item, Response, Verdict

Step = Literal["write", "token", "ssh", "follow", "save", "patch", "reject", "pdf", "quit"]
"""What the terminal does itself, where a choice is not simply sent to the session."""


@dataclass(frozen=True)
class MenuChoice:
    label: str
    action: Item | Step | sequels.Sequel
    word: str = ""
    """What chooses it when typed. A question's own options have none, and go by number."""
    detail: str = ""


@dataclass(frozen=True)
class Menu:
    session_id: str
    choices: tuple[MenuChoice, ...] = ()
    hint: str = "Type a reply, or /help."
    asking: Asking | None = None
    default: int | None = None
    """Only a question has one, so that a stray Enter consents to nothing."""

    @property
    def numbered(self) -> tuple[MenuChoice, ...]:
        return tuple(choice for choice in self.choices if not choice.word) or self.choices

    def match(self, text: str, *, piped: bool) -> MenuChoice | None:
        """A pipe cannot see the menu, so there a number only ever picks a question's option."""
        typed = " ".join(text.casefold().replace("’", "'").split()).removeprefix("/")
        for number, choice in enumerate(self.numbered, 1):
            if typed == str(number) and not (piped and choice.word):
                return choice
        return next((each for each in self.choices if each.word and typed in (each.word, each.label.casefold())), None)


QUIT = MenuChoice("Quit", "quit", "quit")


def for_session(session_id: str, state: State, user: str, *, saved: bool) -> Menu:
    if state.archived:
        return Menu(session_id, hint="This session is archived. A reply reopens it.")
    if state.held:
        label = "Resume"
        if state.halt:
            label = "Retry" if state.halt.reason == "failure" else "Continue"
        return Menu(session_id, (MenuChoice(label, Control(user=user, name="resume"), label.lower()), QUIT), "")
    if state.asks.open:
        return for_request(session_id, next(reversed(state.asks.open.values())), user)
    if state.drafts:
        return Menu(
            session_id, (*_address(state, user), *_after_draft(state, user, saved)), "Or type what should change."
        )
    if state.answers:
        return Menu(session_id, (*_after_answer(state), QUIT), "Or ask something more.")
    if state.finished and state.results[-1].diff:
        publish = MenuChoice("Publish", Verdict(user=user, action="publish", version=len(state.results)), "publish")
        choices = (*_address(state, user), MenuChoice("Save as a patch", "patch", "patch"), publish, QUIT)
        return Menu(session_id, choices, "Or type what is next.")
    return Menu(session_id, (QUIT,), "Or type what is next.") if state.finished else Menu(session_id)


def _address(state: State, user: str) -> list[MenuChoice]:
    """A choice for the oldest feedback that waits, if any does."""
    for number, feedback in enumerate(state.following.feedback, 1):
        if not feedback.taken_by and (feedback.for_the_agent or feedback.arrived.checks):
            return [
                MenuChoice("Address", Verdict(user=user, action="address", version=number), "address", "the feedback")
            ]
    return []


def for_request(session_id: str, asking: Asking, user: str) -> Menu:
    request = asking.request

    def click(action: str, option: int | None = None) -> Response:
        return Response.model_validate({"user": user, "request_id": request.id, "action": action, "option": option})

    if request.kind == "approval":
        choices = [MenuChoice("Approve", click("approve"), "approve"), MenuChoice("Deny", click("deny"), "deny")]
        if request.offers_writes:
            choices.append(MenuChoice("Allow file writes for this session", click("allow_writes"), "approve writes"))
        return Menu(session_id, tuple(choices), "Other words go to the agent, and approve nothing.", asking)
    if request.kind == "credential":
        choices = [MenuChoice("Use the saved credential", click("supply"), "use")] if request.saved_credential else []
        choices.append(MenuChoice("Provide token", "token", "token"))
        if request.takes_ssh:
            choices.append(MenuChoice("Use SSH", "ssh", "ssh"))
        choices += [MenuChoice("Skip", click("skip"), "skip"), MenuChoice("Custom response", "write", "custom")]
        return Menu(session_id, tuple(choices), "Do not type a token here: choose Provide token.", asking)
    choices = []
    for number, option in enumerate(request.options, 1):
        label = f"{option.label} (Recommended)" if number == request.recommended else option.label
        choices.append(MenuChoice(label, click("choose", number), detail=option.detail))
    choices.append(MenuChoice("Other…", "write", "other"))
    if request.kind == "question":
        choices.append(MenuChoice("Don't know", click("unknown"), "don't know"))
        choices.append(MenuChoice("Draft now", Control(user=user, name="draft"), "draft"))
    default = request.recommended - 1 if request.recommended else None
    return Menu(session_id, tuple(choices), "Or type your own answer.", asking, default)


def _after_answer(state: State) -> list[MenuChoice]:
    answered, label = state.answers[-1].answered, sequels.offer_after(state, len(state.answers))
    choices = [MenuChoice(label, sequels.after_answer(state, len(state.answers)), label.split()[0].lower())]
    if answered.record and answered.in_force:
        choices.append(MenuChoice(sequels.GUARD_THIS, sequels.guard_record(answered.record), "guard"))
    return choices


def _after_draft(state: State, user: str, saved: bool) -> tuple[MenuChoice, ...]:
    draft, version = state.drafts[-1], len(state.drafts)
    choices = []
    if not draft.conclusion:
        approve = Verdict(user=user, action="approve", version=version)
        choices.append(MenuChoice("Approve", approve, "approve", "and write the file"))
    elif not saved:
        choices.append(MenuChoice("Write the file", "save", "save"))
    choices.append(MenuChoice("Revise", "write", "revise"))
    if state.checkouts:
        choices.append(
            MenuChoice("Publish", Verdict(user=user, action="publish", version=version), "publish", "as a branch")
        )
    if (handover := KINDS[draft.drafted.kind].handover) and not draft.is_turned_down:
        choices.append(MenuChoice(handover.button, "follow", handover.word))
    if not draft.conclusion:
        choices.append(MenuChoice("Reject", "reject", "reject", "and write the file, with your reason"))
    choices.append(MenuChoice("Export as PDF", "pdf", "pdf"))
    return (*choices, QUIT)
