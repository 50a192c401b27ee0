"""What a waiting session offers: the terminal's counterpart of a thread's buttons."""

from dataclasses import dataclass, replace
from typing import Literal

from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from bot.documents.kinds import DOCUMENT_KINDS
from bot.sessions.message_parsing import normalize_digits
from bot.sessions.start import sequels
from bot.sessions.start.handover import has_plan_to_hand_off, is_discarded
from bot.wording import clip_to_line
from storage.inbox import Control, Item, Response, Verdict
from storage.values import Request

TerminalAction = Literal[
    "write", "why", "change", "token", "ssh", "hand over", "save", "patch", "reject", "pdf", "issue", "quit"
]
"""What the terminal does itself, where a choice is not simply sent to the session."""


@dataclass(frozen=True)
class MenuChoice:
    label: str
    action: Item | TerminalAction | sequels.Sequel
    word: str = ""
    """What chooses it when typed. A question's own options have none, and go by number."""
    detail: str = ""


@dataclass(frozen=True)
class Menu:
    """The choices on offer, and the request that they answer if there is one."""

    session_id: str
    choices: tuple[MenuChoice, ...] = ()
    hint: str = "Type a reply, or /help."
    tracked: TrackedRequest | None = None
    default: int | None = None
    """Only a question has one, so that a stray Enter consents to nothing."""

    @property
    def numbered(self) -> tuple[MenuChoice, ...]:
        """The choices that have a number: a question's own options, or else all of them."""
        return tuple(choice for choice in self.choices if not choice.word) or self.choices

    def match_choice(self, text: str, *, piped: bool) -> MenuChoice | None:
        """Find the choice that typed text names, by its number, word or label.

        A pipe cannot see the menu, so there a number only ever picks a question's option.
        """
        typed = " ".join(text.casefold().replace("’", "'").split()).removeprefix("/")
        for number, choice in enumerate(self.numbered, 1):
            if normalize_digits(typed) == str(number) and not (piped and choice.word):
                return choice
        return next((each for each in self.choices if each.word and typed in (each.word, each.label.casefold())), None)


QUIT = MenuChoice("Quit", "quit", "quit")


def build_session_menu(session_id: str, state: State, user: str, *, saved: bool) -> Menu:
    """Build the menu of a session that waits. `saved` says that its newest draft is written to a file."""
    if state.controls.archived:
        return Menu(session_id, hint="This session is archived. A reply reopens it.")
    if state.controls.is_held:
        return Menu(session_id, (_build_resume_choice(state, user), QUIT), "")
    if state.asks.open:
        menu = build_request_menu(session_id, next(reversed(state.asks.open.values())), user)
        return replace(menu, choices=(*menu.choices, *_list_earlier_answer_choices(state)))
    if state.drafts:
        return Menu(
            session_id,
            (*_list_feedback_choices(state, user), *_list_draft_choices(state, user, saved)),
            "Or type what should change.",
        )
    if state.answers:
        return Menu(session_id, (*_list_answer_choices(state), QUIT), "Or ask something more.")
    if state.finished and state.results and state.results[-1].diff:
        publish = MenuChoice("Publish", Verdict(user=user, action="publish", version=len(state.results)), "publish")
        choices = (*_list_feedback_choices(state, user), MenuChoice("Save as a patch", "patch", "patch"), publish, QUIT)
        return Menu(session_id, choices, "Or type what is next.")
    if state.finished:
        return Menu(session_id, (QUIT,), "Or type what is next.")
    return Menu(session_id)


def _build_resume_choice(state: State, user: str) -> MenuChoice:
    if state.controls.halt is None:
        label = "Resume"
    elif state.controls.halt.reason == "failure":
        label = "Retry"
    else:
        label = "Continue"
    return MenuChoice(label, Control(user=user, name="resume"), label.lower())


def _list_feedback_choices(state: State, user: str) -> list[MenuChoice]:
    """List a choice to address the oldest feedback that waits, or nothing if none does."""
    for number, feedback in enumerate(state.following.feedback, 1):
        if not feedback.taken_by and (feedback.comments_for_agent or feedback.arrived.checks):
            return [
                MenuChoice("Address", Verdict(user=user, action="address", version=number), "address", "the feedback")
            ]
    return []


def build_request_menu(session_id: str, tracked: TrackedRequest, user: str) -> Menu:
    request = tracked.request
    if request.kind == "approval":
        hint = "Other words go to the agent, and approve nothing."
        return Menu(session_id, _list_approval_choices(request, user), hint, tracked)
    if request.kind == "credential":
        hint = "Do not type a token here: choose Provide token."
        return Menu(session_id, _list_credential_choices(request, user), hint, tracked)
    if request.read_back:
        choices = (
            MenuChoice("Confirm", _build_response(request, user, "confirm"), "confirm"),
            MenuChoice("Correct…", "write", "correct…"),
            MenuChoice("Draft now", Control(user=user, name="draft"), "draft"),
        )
        return Menu(session_id, choices, "Or type a correction.", tracked)
    if request.several:
        hint = "Space ticks. Or type “1 and 3”, with any words of your own."
        return Menu(session_id, _list_question_choices(request, user), hint, tracked)
    default = request.recommended - 1 if request.recommended else None
    return Menu(session_id, _list_question_choices(request, user), "Or type your own answer.", tracked, default)


def find_last_choice(state: State) -> TrackedRequest | None:
    """Find the latest choice that was answered, which is the one that Add why is about."""
    return next((tracked for tracked in reversed(state.asks.decisions) if tracked.request.is_choice), None)


def _list_earlier_answer_choices(state: State) -> list[MenuChoice]:
    """List Add why and Change answer, each only if there is an answer that it applies to."""
    choices = []
    if tracked := find_last_choice(state):
        choices.append(MenuChoice("Add why", "why", "add why", clip_to_line(tracked.answer, 60)))
    if any(each.is_changeable for each in state.asks.all.values()):
        choices.append(MenuChoice("Change answer", "change", "change answer"))
    return choices


def _list_approval_choices(request: Request, user: str) -> tuple[MenuChoice, ...]:
    choices = [
        MenuChoice("Approve", _build_response(request, user, "approve"), "approve"),
        MenuChoice("Deny", _build_response(request, user, "deny"), "deny"),
    ]
    if request.offers_writes:
        allow_writes = _build_response(request, user, "allow_writes")
        choices.append(MenuChoice("Allow file writes for this session", allow_writes, "approve writes"))
    return tuple(choices)


def _list_credential_choices(request: Request, user: str) -> tuple[MenuChoice, ...]:
    choices = []
    if request.saved_credential:
        choices.append(MenuChoice("Use the saved credential", _build_response(request, user, "supply"), "use"))
    choices.append(MenuChoice("Provide token", "token", "token"))
    if request.takes_ssh:
        choices.append(MenuChoice("Use SSH", "ssh", "ssh"))
    choices.append(MenuChoice("Skip", _build_response(request, user, "skip"), "skip"))
    choices.append(MenuChoice("Custom response", "write", "custom"))
    return tuple(choices)


def _list_question_choices(request: Request, user: str) -> tuple[MenuChoice, ...]:
    choices = []
    for number, option in enumerate(request.options, 1):
        label = option.label
        if number == request.recommended:
            label += " (Recommended)"
        choices.append(MenuChoice(label, _build_response(request, user, "choose", number), detail=option.detail))
    choices.append(MenuChoice("Other…", "write", "other"))
    if request.kind == "question":
        choices.append(MenuChoice("Don't know", _build_response(request, user, "unknown"), "don't know"))
        choices.append(MenuChoice("Draft now", Control(user=user, name="draft"), "draft"))
    return tuple(choices)


def _build_response(request: Request, user: str, action: str, option: int | None = None) -> Response:
    return Response.model_validate({"user": user, "request_id": request.id, "action": action, "option": option})


def _list_answer_choices(state: State) -> list[MenuChoice]:
    answered = state.answers[-1].answered
    label = sequels.choose_sequel_label(state, len(state.answers))
    choices = [MenuChoice(label, sequels.build_answer_sequel(state, len(state.answers)), label.split()[0].lower())]
    if answered.record and answered.in_force:
        choices.append(MenuChoice(sequels.GUARD_THIS, sequels.build_guard_sequel(answered.record), "guard"))
    return choices


def _list_draft_choices(state: State, user: str, saved: bool) -> tuple[MenuChoice, ...]:
    draft = state.drafts[-1]
    version = len(state.drafts)
    choices = []
    if not draft.conclusion:
        approve = Verdict(user=user, action="approve", version=version)
        choices.append(MenuChoice("Approve", approve, "approve", "and write the file"))
    elif not (saved or is_discarded(draft)):
        choices.append(MenuChoice("Write the file", "save", "save"))
    choices.append(MenuChoice("Revise", "write", "revise"))
    if state.checkouts:
        choices.append(
            MenuChoice("Publish", Verdict(user=user, action="publish", version=version), "publish", "as a branch")
        )
    kind = DOCUMENT_KINDS[draft.drafted.kind]
    if kind.handover and not draft.is_turned_down:
        choices.append(MenuChoice(kind.handover.button, "hand over", kind.handover.word))
    if has_plan_to_hand_off(draft):
        hand_off = Verdict(user=user, action="hand_off", version=version)
        choices.append(MenuChoice("Hand off", hand_off, "hand off", "as an issue"))
    if not draft.conclusion:
        effect = "and write the file, with your reason" if kind.records_rejection else "and write nothing"
        choices.append(MenuChoice("Reject", "reject", "reject", effect))
    choices.append(MenuChoice("Export as PDF", "pdf", "pdf"))
    return (*choices, *_list_earlier_answer_choices(state), QUIT)
