"""Publishing a document or a checkout's changes: one branch and one pull request in each repository."""

import textwrap
from dataclasses import dataclass

from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.drafts.facts import read_latest_draft
from bot.drafts.next_record import leave_merged_record
from bot.errors import Problem
from bot.repository.git.commits import CommitMessage
from bot.repository.git.running import Auth
from bot.repository.hosts.posted_text import escape_for_host
from bot.repository.pull_requests.branches import Branch
from bot.repository.pull_requests.commit_style import MAX_SUBJECT_CHARS, CommitStyle, read_commit_style
from bot.repository.pull_requests.opening import Link, Wording, explain_unknown_host, open_pull_request
from bot.repository.pull_requests.publishing import (
    Conflict,
    Pushed,
    combine_with_branch,
    commit_and_push,
    retry_lost_race,
)
from bot.repository.pull_requests.request_template import (
    TemplateAnswers,
    complete_template,
    fill_in_template,
    find_template,
)
from bot.repository.repo import Repo
from bot.sessions.pull_requests.audience import (
    list_checkouts_to_publish,
    require_no_private_words,
    require_same_audience,
)
from bot.sessions.pull_requests.checkout_updates import update_checkout
from bot.sessions.pull_requests.edited_records import read_record_in_tree, report_record_edit
from bot.sessions.pull_requests.feedback import post_replies
from bot.sessions.pull_requests.log_entries import RecordText
from bot.sessions.pull_requests.poll import follow_publication
from bot.sessions.pull_requests.proposals import (
    Proposal,
    build_committer,
    build_proposal,
    find_answered_edits,
    load_published_version,
    name_published_patch,
    read_session_branch,
)
from bot.sessions.pull_requests.published_files import give_conflict_to_agent
from bot.sessions.sign_off.signatures import require_not_withdrawn
from bot.sessions.start.handover import notify_source_thread
from bot.workspace.access import build_api_need, build_git_need, find_session_credentials, run_with_git_access
from bot.workspace.checkouts import get_session_repo
from bot.workspace.linked_issues import find_goal_issue
from storage import events as ev
from storage import patches
from storage.values import Person

NO_TICKET = "This repository's commits start with a ticket, and nobody named one. Add it to the title before merging."


@dataclass(frozen=True, kw_only=True)
class _PushedBranch:
    """A branch that is pushed, and what its pull request is to say."""

    checkout: str
    auth: Auth
    pushed: Pushed
    is_new: bool
    path: str | None
    record: RecordText
    wording: Wording


async def publish_work(session: Session) -> None:
    """Push the session's draft or changes, and open or update a pull request, in each repository.

    Each part can be repeated, so a crash midway or a second click gives one branch and one pull request.
    """
    state = session.state
    try:
        require_not_withdrawn(state)
        await require_same_audience(session)
        checkouts = await list_checkouts_to_publish(session)
        for checkout in checkouts:
            await require_no_private_words(session, checkout)
        if not checkouts and state.following.left_behind:
            session.emit(
                ev.Whispered(person=_get_publishing_person(session), text="All of that has been merged already.")
            )
        elif not checkouts:
            raise Problem("No file was changed.")
        for checkout in checkouts:
            await _publish_checkout(session, checkout)
    except Conflict as conflict:
        await give_conflict_to_agent(session, conflict)
    except Problem as problem:
        session.emit(ev.Noted(text=f"I could not finish publishing. {problem} Press Publish to try again."))
    session.emit(ev.JobEnded(job="publish"))


async def _publish_checkout(session: Session, checkout: str) -> None:
    """Push one checkout's branch, open or update its pull request, and post the replies to its review."""
    repo = get_session_repo(session, checkout)
    person = _get_publishing_person(session)
    assert repo
    need = build_git_need(repo, f"push a branch to {repo.name}")
    upload = await run_with_git_access(
        session, repo, need, lambda target, auth: _push_branch(session, checkout, target, auth)
    )
    is_news = upload is not None and await _open_or_update_pull_request(session, repo, upload)
    replied = await post_replies(session, repo)
    if not (is_news or replied):
        where = repo.name
        if published := session.state.published.get(repo.name):
            where = published.url or published.branch
        session.emit(ev.Whispered(person=person, text=f"That is published already: {where}"))


@retry_lost_race
async def _push_branch(session: Session, checkout: str, repo: Repo, auth: Auth) -> _PushedBranch | None:
    """Commit and push the session's branch. None if all of its work has been merged already."""
    is_run = session.role.leads_run
    branch = await read_session_branch(session, checkout, repo, auth)
    if branch.is_merged and await _go_on_from_merge(session, checkout, repo, auth):
        branch = await read_session_branch(session, checkout, repo, auth)
    proposal = await build_proposal(session, checkout, branch, auth)
    if is_run and not proposal.changes:
        return None
    try:
        combined = await combine_with_branch(
            branch, proposal.changes, find_answered_edits(session, repo), take_base=is_run
        )
    except Conflict as conflict:
        if is_run and await update_checkout(session, checkout, repo, auth):
            raise Problem(f"{conflict} Nothing was pushed. Wait for the agent's result with both.") from None
        raise
    is_all_merged = branch.is_merged and not combined.diff
    if not (is_run or (is_all_merged and session.state.is_signed)) and await _has_unseen_edit(session, branch):
        proposal = await build_proposal(session, checkout, branch, auth)  # Its description follows the edit.
    if is_all_merged:
        return None
    style = await read_commit_style(branch.start, proposal.folder)
    subject = style.format_subject(proposal.summary, proposal.change_type, _collect_people_words(session))
    message = CommitMessage(
        f"{escape_for_host(subject)}\n\n{escape_for_host(_wrap_commit_body(proposal.details))}", style.signed_off
    )
    wording = _write_pull_request_text(session, proposal, style, await find_template(branch.start))
    await session.require_current()
    pushed = await commit_and_push(branch, auth, combined, message, build_committer(session.services.settings))
    return _PushedBranch(
        checkout=checkout,
        auth=auth,
        pushed=pushed,
        is_new=pushed.commit != branch.tip,
        path=proposal.path,
        record=await read_record_in_tree(session.state, branch, combined.tree, proposal),
        wording=wording,
    )


async def _go_on_from_merge(session: Session, checkout: str, repo: Repo, auth: Auth) -> bool:
    """Leave a merged branch for a new one: in a run, or for a different decision. Returns whether it did."""
    if session.role.leads_run:
        return await update_checkout(session, checkout, repo, auth)
    followed = session.state.following.current_record
    return followed is not None and leave_merged_record(session, followed, read_latest_draft(session)[0])


async def _has_unseen_edit(session: Session, branch: Branch) -> bool:
    """Show the thread a change to the record that it has not seen. Raises Problem if the draft was signed."""
    was_signed = session.state.is_signed
    is_edited = await report_record_edit(session, branch)
    if is_edited and was_signed:
        raise Problem("Nothing was pushed, since the record was edited after it was signed. It needs approving again.")
    return is_edited


def _wrap_commit_body(text: str) -> str:
    lines = [
        textwrap.fill(line, MAX_SUBJECT_CHARS, break_long_words=False, break_on_hyphens=False)
        for line in text.splitlines()
    ]
    return "\n".join(lines)


def _write_pull_request_text(session: Session, proposal: Proposal, style: CommitStyle, template: str) -> Wording:
    """Write the pull request's title and description, in the repository's commit style and template."""
    title = proposal.title
    remarks = list(proposal.remarks)
    # A squash merge makes the title the commit's subject, so it must pass the same gates.
    if style.is_conventional or style.has_tickets:
        if proposal.path and not proposal.is_title_a_subject:
            title = f"Add {title}"
        title = style.format_subject(title, proposal.change_type, _collect_people_words(session))
    lacks_ticket = style.has_tickets and not style.build_ticket_prefix(_collect_people_words(session))
    if lacks_ticket and not proposal.filled_template:  # A template that was filled in says so itself.
        remarks.append(NO_TICKET)
    link = find_goal_issue(session)
    answers = TemplateAnswers(
        what="\n\n".join([proposal.what, *remarks]),
        why=proposal.why,
        testing=proposal.testing,
        related=link.url if link else "",
        only_documentation=proposal.change_type == "docs" and not session.role.leads_run,
        signed_off=style.signed_off,
    )
    credit = f"Published with Codeplot by {_get_publishing_person(session).name}."
    if thread := session.services.front_end.build_link(session.row.channel, session.row.thread):
        credit += f" [The conversation]({thread})"
    if template and proposal.filled_template:
        body = complete_template(proposal.filled_template, answers)
    else:
        body = fill_in_template(template, answers)
    return Wording(title, "\n\n".join(filter(None, [body, proposal.folded, credit])))


async def _open_or_update_pull_request(session: Session, repo: Repo, upload: _PushedBranch) -> bool:
    """Open or update the pull request, and post it in the thread. False if there was nothing new to post."""
    wording = upload.wording
    published = session.state.published.get(repo.name)
    if published and published.branch != upload.pushed.branch:
        published = None  # That one was merged.
    earlier = None
    if published and published.title:
        earlier = Wording(published.title, published.description)

    async def open_with(target: Repo, auth: Auth) -> tuple[Link, Auth]:
        link = await open_pull_request(
            target,
            auth.token,
            upload.pushed,
            title=wording.title,
            body=wording.body,
            earlier=earlier,
            check_write=session.require_current,
        )
        return link, auth

    purpose = f"open a pull request on {repo.name} for the branch {upload.pushed.branch}, which is pushed"
    need = build_api_need(repo, purpose, anonymous=False)
    link, _ = await open_with(repo, Auth())  # With no token this calls nobody, and gives the branch or a compare link.
    auth = upload.auth
    if repo.kind.api and (auth.token or await find_session_credentials(session, need)):
        try:
            link, auth = await run_with_git_access(session, repo, need, open_with)
        except (NeedsPerson, Problem):
            # With a pull request from before, the next try announces the push.
            if not (published and published.number):
                await _record_publication(session, repo, upload, link, auth)
            raise
    return await _record_publication(session, repo, upload, link, auth)


async def _record_publication(session: Session, repo: Repo, upload: _PushedBranch, link: Link, auth: Auth) -> bool:
    """Log the publication, unless it is just what was logged before, and follow it either way. True if it was new."""
    state = session.state
    pushed = upload.pushed
    version = pushed.version
    assert version
    earlier = state.published.get(repo.name)
    is_news = upload.is_new or earlier is None or (earlier.url, earlier.version) != (link.url, state.version)
    if earlier and not is_news:
        last = await load_published_version(session.services.db, session.id, earlier)
        is_news = last is None or last.patch != version.patch
    if is_news:
        event = ev.Published(
            person=_get_publishing_person(session),
            repo=repo.name,
            branch=pushed.branch,
            commit=pushed.commit,
            kind=link.kind,
            url=link.url,
            repo_key=repo.key,
            checkout=upload.checkout,
            base=pushed.base,
            start_commit=version.start,
            version=state.version,
            path=upload.path,
            title=upload.wording.title,
            description=upload.wording.body,
            number=link.number,
            record_path=upload.record.path,
            record_text=upload.record.text,
        )
        session.emit(event)
        is_new_branch = earlier is None or earlier.branch != pushed.branch
        if is_new_branch and (reason := explain_unknown_host(repo, session.services.settings.git_servers)):
            session.emit(ev.Noted(text=reason))
        session.on_commit(patches.save, session.id, name_published_patch(upload.checkout), version.patch)
        await notify_source_thread(session, event)
    follow_publication(session, repo, auth.credential_id)
    return is_news


def _get_publishing_person(session: Session) -> Person:
    """Return the person who pressed Publish."""
    person = session.state.jobs["publish"]
    assert person
    return person


def _collect_people_words(session: Session) -> str:
    """Join all that people have written in the session, where they may have named a ticket."""
    state = session.state
    answers = [tracked.answer for tracked in state.asks.all.values() if tracked.decider]
    return " ".join([state.goal, *(message.text for message in state.quotables.messages), *answers])
