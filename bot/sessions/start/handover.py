"""Handing a document to the next session, which designs or builds it."""

from bot.agent.session import Session
from bot.agent.state.histories import Draft
from bot.agent.state.session_state import State
from bot.documents.kinds import KINDS, parse_document
from bot.documents.kinds.kind import Handover
from bot.errors import Problem
from bot.sessions.delivery import deliver_to_inbox
from bot.workspace.tasks import CreateTask, add_task
from storage import events as ev
from storage.inbox import BuildNews
from storage.values import Source


def prepare_handover(session_id: str, draft: Draft, state: State) -> tuple[Handover, Source]:
    """Work out where a draft goes next, and what that session is given: the document, its place and its approvers."""
    drafted = draft.drafted
    handover = KINDS[drafted.kind].handover
    if handover is None:
        raise Problem("This kind of document is not handed to another session.")
    if draft.is_turned_down:
        raise Problem("This proposal is turned down, so there is nothing to take further.")
    newest = draft.conclusion or drafted
    text = "\n".join(filter(None, [newest.markdown, drafted.description]))
    approvers = [state.started.owner, *state.sign_off.approvers, *(approval.person for approval in draft.approvals)]
    return handover, Source(
        session_id=session_id,
        kind=drafted.kind,
        document=drafted.document,
        markdown=text,
        heading=drafted.heading,
        path=state.following.record_path or "",
        url=next((published.url for published in state.published.values()), None),
        approvers=list({person.id: person for person in approvers}.values()),
    )


async def notify_source_thread(session: Session, published: ev.Published) -> None:
    """Post in the thread of the document that a run builds where its work is published, until that work is merged."""
    source = session.state.started.source
    if source and session.role.leads_run and not session.state.following.left_behind:
        text = f"This plan is built in {published.url or published.branch}, which {published.person.name} published."
        key = f"built:{session.id}:{published.repo}:{published.branch}:{published.kind}"
        await deliver_to_inbox(session.services, source.session_id, key, BuildNews(text=text))


def receive_handover(session: Session, source: Source) -> None:
    """Brief the session that was handed a document. The steps of its plan become tasks."""
    kind = KINDS[source.kind]
    assert kind.handover
    text = kind.handover.instruction
    approvers = [person for person in source.approvers if person.id != session.state.started.owner.id]
    if approvers and session.role.leads_run:
        session.emit(ev.Configured(approvers=approvers))
    if steps := kind.plan(parse_document(source.kind, source.document)):
        for step in steps:
            notes = [f"Files: {', '.join([*step.files, *step.new_files])}. Done when: {step.done_when}"]
            add_task(session, CreateTask(description=step.title[:500] or "A step of the plan"), notes)
        text += f" Its steps are your tasks already:\n{session.state.plan.format_tasks()}"
    session.emit(ev.Told(text=f"[Codeplot] {text}\n<document>\n{source.markdown}\n</document>"))
