"""Handing a document to the next session, which designs or builds it."""

from typing import NamedTuple

from bot.agent.session import Session
from bot.agent.state.histories import Draft
from bot.agent.state.session_state import State
from bot.documents.kinds import DOCUMENT_KINDS, parse_document
from bot.documents.kinds.kind import Handover, PlannedStep
from bot.drafts.destination import get_destination_name
from bot.errors import Problem
from bot.register.names import get_record_file
from bot.register.outline import Outline
from bot.repository.repo import Repo
from bot.sessions.delivery import deliver_to_inbox
from bot.sessions.start.plan_parts import divide_plan
from bot.workspace.tasks import CreateTask, add_task
from storage import events as ev
from storage.inbox import BuildNews
from storage.values import Source

WAS_EDITED = (
    "People have changed this document since it was drafted, and this is their text. The draft's plan was made for "
    "other words, so you are not given it: work out the steps from this text."
)
ONE_PART = (
    "Build only what belongs in this repository, {name}. Any other that the plan changes has a run of its own. "
    "In the document, this repository's paths {paths}."
)
MEET_REQUIREMENTS = (
    "[Codeplot] The plan was made for these requirements. A step is done only when the criteria of those that it "
    "covers hold, so give each criterion a test where you can. When you finish, list any that do not hold in "
    "`unmet_criteria`."
)


class Recipient(NamedTuple):
    """A session that a draft is handed to."""

    key: str
    repo: Repo | None
    source: Source
    briefing: str = ""


def build_handover_key(session_id: str, version: int, checkout: str = "") -> str:
    """Build the key that starts a session to which a version of a draft is handed. The main checkout is not named."""
    return f"follow:{session_id}:{version}:{checkout}".removesuffix(":")


def has_plan_to_hand_off(draft: Draft) -> bool:
    """Whether a draft has a plan that is still to be built."""
    drafted = draft.drafted
    steps = DOCUMENT_KINDS[drafted.kind].plan(parse_document(drafted.kind, drafted.document))
    return bool(steps) and not draft.is_turned_down


def is_discarded(draft: Draft) -> bool:
    """Whether a draft was rejected and leaves no record of that, as a survey does."""
    return bool(draft.rejection) and not DOCUMENT_KINDS[draft.drafted.kind].records_rejection


def prepare_handover(session_id: str, draft: Draft, state: State) -> tuple[Handover, list[Recipient]]:
    """Work out the sessions that take a draft further: one in each repository that its plan changes."""
    handover, source = build_source(session_id, draft, state)
    drafted = draft.drafted
    own_repo = Repo.model_validate(state.started.repo) if state.started.repo else None
    whole = Recipient(build_handover_key(session_id, drafted.version), own_repo, source)
    names = list(state.checkouts)
    if len(names) < 2:
        return handover, [whole]
    parts = divide_plan(DOCUMENT_KINDS[drafted.kind].plan(parse_document(drafted.kind, drafted.document)), names)
    home = state.checkouts[get_destination_name(state) or ""]
    if list(parts) == names[:1] == [home.name]:
        return handover, [whole]
    recipients = []
    for name, steps in parts.items():
        checked_out = state.checkouts[name]
        repo = Repo.model_validate(checked_out.repo)
        key = whole.key
        paths = f"have no prefix, or `@{name}/`"
        if name != names[0]:
            key = build_handover_key(session_id, drafted.version, name)
            paths = f"start with `@{name}/`, which you leave out"
        part = source.model_copy(
            update={
                "steps": [step._asdict() for step in steps],
                "is_private": home.is_private and not (checked_out.is_private or repo.is_local),
                "is_elsewhere": name != home.name,
            }
        )
        recipients.append(Recipient(key, repo, part, ONE_PART.format(name=repo.name, paths=paths)))
    return handover, recipients


def build_source(session_id: str, draft: Draft, state: State) -> tuple[Handover, Source]:
    """Work out where a draft goes next, and what that session is given: the document, its place and its approvers."""
    drafted = draft.drafted
    handover = DOCUMENT_KINDS[drafted.kind].handover
    if handover is None:
        raise Problem("This kind of document is not handed to another session.")
    if draft.is_turned_down:
        raise Problem("This proposal is turned down, so there is nothing to take further.")
    if state.withdrawn_version == drafted.version:
        raise Problem("This version drew on a message that has been deleted, so it is withdrawn. Wait for the next.")
    if draft.edit and not draft.edit.text:
        raise Problem("Someone has deleted the published record, so there is nothing to take further.")
    newest = draft.conclusion or drafted
    text = "\n".join(filter(None, [newest.markdown, drafted.description]))
    approvers = [state.started.owner, *state.sign_off.approvers, *(approval.person for approval in draft.approvals)]
    source = Source(
        session_id=session_id,
        kind=drafted.kind,
        document=drafted.document,
        markdown=text,
        heading=drafted.heading,
        path=state.following.record_path or "",
        url=next((published.url for published in state.published.values()), None),
        approvers=list({person.id: person for person in approvers}.values()),
        requirements=_list_requirements(state.started.source),
    )
    return handover, apply_edit(source, draft.edit)


def _list_requirements(designed: Source | None) -> list[str]:
    """List the requirements of the document that a plan designs. If people have edited that, it is their whole text."""
    if designed is None:
        return []
    if designed.is_edited:
        return [designed.markdown]
    return DOCUMENT_KINDS[designed.kind].requirements(parse_document(designed.kind, designed.document))


def apply_edit(source: Source, edit: ev.RecordEdited | None) -> Source:
    """Replace all of the draft's words by those of the file, if people have changed that."""
    if edit is None:
        return source
    title = Outline(edit.text, get_record_file(edit.path)).name or edit.path
    text = edit.text or "(The file has been deleted. Ask the team before you do anything.)"
    changes = {"document": {"title": title}, "markdown": text, "heading": title, "path": edit.path, "is_edited": True}
    return source.model_copy(update=changes | {"steps": None})


async def notify_source_thread(session: Session, published: ev.Published) -> None:
    """Post in the thread of the document that a run builds where its work is published, until that work is merged."""
    source = session.state.started.source
    if source and session.role.leads_run and not session.state.following.left_behind:
        text = f"This plan is built in {published.url or published.branch}, which {published.person.name} published."
        key = f"built:{session.id}:{published.repo}:{published.branch}:{published.kind}"
        await deliver_to_inbox(session.services, source.session_id, key, BuildNews(text=text))


def _list_own_steps(source: Source) -> list[PlannedStep]:
    if source.steps is not None:
        return [PlannedStep(**step) for step in source.steps]
    return DOCUMENT_KINDS[source.kind].plan(parse_document(source.kind, source.document))


def receive_handover(session: Session, source: Source) -> None:
    """Brief the session that was handed a document. The steps of its plan become tasks."""
    kind = DOCUMENT_KINDS[source.kind]
    assert kind.handover
    text = kind.handover.instruction
    approvers = [person for person in source.approvers if person.id != session.state.started.owner.id]
    if approvers and session.role.leads_run:
        session.emit(ev.Configured(approvers=approvers))
    if source.is_private:
        text += " The document is private and this repository is not: use none of its words in what you publish."
    if source.is_edited:
        text += f" {WAS_EDITED}"
    elif steps := _list_own_steps(source):
        for step in steps:
            note = f"Files: {', '.join([*step.files, *step.new_files])}. Done when: {step.done_when}"
            if step.covers:
                note += f" Covers {', '.join(step.covers)}."
            add_task(session, CreateTask(description=step.title[:500] or "A step of the plan"), step_note=note)
        text += f" Its steps are your tasks already:\n{session.state.plan.format_tasks()}"
    session.emit(ev.Told(text=f"[Codeplot] {text}\n<document>\n{source.markdown}\n</document>"))
    if source.requirements:
        listed = "\n".join(source.requirements)
        session.emit(ev.Told(text=f"{MEET_REQUIREMENTS}\n<requirements>\n{listed}\n</requirements>"))
