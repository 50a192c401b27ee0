"""How a draft ends. It is Accepted once it has its signatures and no concern is open, or it is Rejected."""

from contextlib import suppress

from bot.agent.requests import schedule_signature_reminder
from bot.agent.session import Session
from bot.agent.state.session_state import State
from bot.agent.state.signing import count_missing_signatures, format_awaited_approvers, list_awaited_approvers
from bot.agent.tool import NeedsPerson
from bot.documents.kinds import get_document_kind
from bot.documents.placement import Rendered
from bot.documents.record import DocumentFacts
from bot.documents.rendering import render_document
from bot.documents.schema import Document
from bot.drafts.destination import open_destination
from bot.drafts.facts import read_latest_draft
from bot.errors import Problem
from bot.repository.git.merging import merge_text
from bot.wording import clip_to_line, join_with_and
from bot.workspace.memories import forget_decision, save_memory
from storage import events as ev
from storage.values import Person


async def sign_draft(session: Session, person: Person) -> None:
    """Record a person's approval of the newest draft, and conclude the draft if it was the last one needed."""
    state = session.state
    draft = state.drafts[-1]
    if draft.rejection:
        raise Problem("This version is Rejected. To take it up again, reply with what should change.")
    require_not_withdrawn(state)
    await _drop_departed_approvers(session)
    is_new = person.id not in draft.signatures
    if is_new:
        session.emit(ev.Signed(version=state.version, person=person))
    if draft.approvals and is_new:
        await _accept_draft(session, person)
    elif not await conclude_if_due(session):
        if not is_new:
            raise Problem("You have already approved this version.")
        session.emit(ev.Whispered(person=person, text=f"Your approval is noted. {_describe_what_is_awaited(session)}"))


def require_not_withdrawn(state: State) -> None:
    """Raise Problem if the newest draft or result drew on a message that has been deleted."""
    if state.withdrawn_version == state.version:
        raise Problem(
            "This version is withdrawn, since it drew on a deleted message. Wait for the next, or ask for it."
        )


async def conclude_if_due(session: Session) -> bool:
    """Accept or reject the newest draft, as it proposes, if it has its signatures and no open concern.

    Returns whether it did.
    """
    state = session.state
    if (
        not state.drafts
        or state.drafts[-1].conclusion
        or state.sign_off.open_concerns
        or count_missing_signatures(state)
    ):
        return False
    signers = list(state.drafts[-1].signatures.values())
    reason = read_latest_draft(session)[1].rejection
    if reason:
        await reject_draft(session, signers, reason)
    else:
        await _accept_draft(session, signers[-1])
    return True


async def reject_draft(session: Session, people: list[Person], reason: str) -> None:
    """Mark the newest draft as Rejected by these people, and remember the reason for the channel."""
    names = [person.name for person in people]
    document, record = read_latest_draft(session, *names)
    record = record.model_copy(update={"approved_by": [], "rejected_by": names, "rejection": reason})
    rendered = await _render_draft(session, document, record)
    verdict = f"Rejected by {join_with_and(names)}: {clip_to_line(reason, 500)}"
    gist = clip_to_line(get_document_kind(document).gist(document), 300)
    forget_decision(session)
    save_memory(session, "decision", f"{rendered.heading}. {verdict} The proposal was: {gist}")
    session.emit(
        ev.Rejected(
            version=record.version,
            person=people[-1],
            names=names,
            reason=reason,
            path=rendered.path,
            markdown=rendered.markdown,
            description=rendered.description,
        ),
        ev.Told(text=f"[Codeplot] Version {record.version} is ended. {verdict}"),
    )
    warn_branch_is_behind(session, "rejection")


async def remind_signers(session: Session) -> None:
    """Remind each awaited approver once. Later calls say nothing, and only look for approvers who have left."""
    state = session.state
    if not list_awaited_approvers(state):
        return
    await _drop_departed_approvers(session)
    with suppress(Problem):  # The next Approve tries again, and is told why it failed.
        await conclude_if_due(session)
    due = [person for person in list_awaited_approvers(state) if person.id not in state.drafts[-1].reminded]
    if due and not (state.controls.paused or state.controls.muted or state.sign_off.open_concerns):
        text = f"Reminder: version {state.version} of “{state.title}” waits for your approval."
        session.emit(ev.SignersReminded(people=due), ev.Noted(text=text, mention=[person.id for person in due]))
    schedule_signature_reminder(session)


def warn_branch_is_behind(session: Session, what: str) -> None:
    """If a draft is published, say in the thread that its branch lacks this `what`, such as "approval"."""
    if session.state.following.current_record:
        session.emit(ev.Noted(text=f"The branch does not have this {what} yet. Press Publish to update it."))


async def _accept_draft(session: Session, person: Person) -> None:
    """Mark the newest draft as Accepted, with this person among its approvers, and remember the decision."""
    is_first = not session.state.drafts[-1].approvals
    document, record = read_latest_draft(session, person.name)
    rendered = await _render_draft(session, document, record)
    names = join_with_and(record.approved_by)
    session.emit(
        ev.Approved(
            version=record.version,
            person=person,
            path=rendered.path,
            markdown=await _add_peoples_edit(session.state, rendered.markdown),
            description=rendered.description,
        ),
        ev.Told(text=f"[Codeplot] {names} approved version {record.version}."),
    )
    if is_first:
        gist = clip_to_line(get_document_kind(document).gist(document), 500)
        words = f"{rendered.heading}. {gist}"
        if edit := session.state.drafts[-1].edit:
            words = edit.gist
        forget_decision(session)
        save_memory(session, "decision", f"{words} Approved by {names}.")
        warn_branch_is_behind(session, "approval")


async def _add_peoples_edit(state: State, markdown: str) -> str:
    """Merge into the newest draft's text what people have changed on its branch, since that is what was signed."""
    draft = state.drafts[-1]
    if draft.edit is None:
        return markdown
    merged = await merge_text(draft.drafted.markdown.encode(), draft.edit.text.encode(), markdown.encode(), prose=True)
    return merged.decode() if merged else draft.edit.text


async def _render_draft(session: Session, document: Document, record: DocumentFacts) -> Rendered:
    state = session.state
    try:
        tree = await open_destination(session, document)
    except NeedsPerson:
        raise Problem("I can no longer read the repository. Add a credential for it, and approve again.") from None
    folder = state.started.adr_folder
    style = state.drafts[-1].drafted.style
    return await render_document(
        document, record, tree, folder, style, state.following.merged_paths, state.following.record_path
    )


async def _drop_departed_approvers(session: Session) -> None:
    """Stop waiting for approvers who are no longer members of the workspace."""
    for approver in list_awaited_approvers(session.state):
        if (await session.services.front_end.look_up_person(approver.id)).guest:
            text = f"{approver.name} is no longer a member of this workspace, so their approval is no longer awaited."
            session.emit(ev.ApproverLeft(person=approver), ev.Noted(text=text))


def _describe_what_is_awaited(session: Session) -> str:
    if concerns := session.state.sign_off.open_concerns:
        return f"{concerns[0].raised.person.name}'s concern is still open."
    return f"It still waits for {format_awaited_approvers(session.state)}."
