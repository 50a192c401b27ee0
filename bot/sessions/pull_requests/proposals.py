"""What a session proposes to a repository: a document's files, or the changes in a checkout."""

import difflib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.agent.session import Session
from bot.agent.state.following import FollowedBranch
from bot.agent.state.session_state import State
from bot.documents.conventions.naming import build_slug
from bot.documents.description import describe_status
from bot.documents.kinds import get_document_kind, parse_document
from bot.documents.record import DocumentFacts
from bot.documents.rendering import render_document
from bot.documents.schema import Document
from bot.drafts.exposure import withhold_private_words
from bot.drafts.facts import read_latest_draft
from bot.errors import Problem
from bot.register.markups import find_markup
from bot.register.names import get_record_file
from bot.repository.git.commits import Committer
from bot.repository.git.merging import AnsweredEdits
from bot.repository.git.objects import Changes
from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import BRANCH_PREFIX, Branch, LastPublication, OwnFiles, read_branch
from bot.repository.pull_requests.publishing import store_files_as_changes, store_patch_as_changes
from bot.repository.repo import Repo
from bot.sessions.pull_requests.log_entries import find_current_name, find_number_clash, find_taken_names
from bot.settings.schema import Settings
from bot.wording import clip_to_line, format_code_block
from bot.workspace.checkouts import open_snapshot
from bot.workspace.evidence import list_conflicted_files
from bot.workspace.organisation.private_words import is_open_to_anyone
from storage import events as ev
from storage import patches
from storage.database import Database
from storage.values import Source

_FIX = re.compile(
    r"\b((hot|bug)?fix(es|ing)?|^fixed|fixed(?= (the|an?)\b)|bugs?(?! report| track)|(mend|repair)(s|ed|ing)?)\b(?!-)",
    re.IGNORECASE,
)
EDITED = (
    "The record was edited on its branch after Codeplot drafted it, and what is folded below is from the draft. "
    "No second reader has read the edit. The record now opens:"
)


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """The changes to publish, and the words for their commit and pull request."""

    changes: Changes
    title: str
    """Of the pull request."""
    is_title_a_subject: bool = False
    """The title is written as a commit's subject already, so it needs no verb."""
    summary: str
    """The commit's subject, before it is put in the log's style."""
    details: str = ""
    """The rest of the commit's message."""
    change_type: str
    """As Conventional Commits name it."""
    what: str
    why: str = ""
    testing: str = ""
    filled_template: str = ""
    """The repository's pull request template, if the model has filled it in."""
    folded: str = ""
    """What follows the template in the description."""
    remarks: Sequence[str] = ()
    path: str | None = None
    """The record's name, if it is one."""

    @property
    def folder(self) -> str:
        """The deepest folder that holds all the changes."""
        return posixpath.commonpath([posixpath.dirname(path) for path in self.changes] or [""])


def build_committer(settings: Settings) -> Committer:
    """Build Codeplot's identity for commits, with its signing key if one is set."""
    key = settings.git_signing_key
    return Committer.from_author(settings.git_author, key.get_secret_value() if key else None)


def name_published_patch(checkout: str) -> str:
    """Return the name under which a checkout's last published version is kept among the patches."""
    return f"published/{checkout}"


def name_merged_in_patch(checkout: str) -> str:
    """Return the name under which a branch's files are kept once a run has merged them into its checkout."""
    return f"taken-in/{checkout}"


async def load_known_version(session: Session, followed: FollowedBranch) -> OwnFiles | None:
    """Load the branch's files as the session last knew them: as it published them, or as it merged them in since."""
    db = session.services.db
    published = followed.published
    if followed.is_left_behind:
        return None
    if followed.fork_commit:
        return OwnFiles(
            followed.fork_commit, await db.read(patches.load, session.id, name_merged_in_patch(published.checkout))
        )
    return await load_published_version(db, session.id, published)


async def load_published_version(db: Database, session_id: str, published: ev.Published) -> OwnFiles | None:
    """Load a publication's files as the session published them. None if they were not kept."""
    if not published.start_commit:
        return None
    return OwnFiles(
        published.start_commit, await db.read(patches.load, session_id, name_published_patch(published.checkout))
    )


async def read_session_branch(session: Session, checkout: str, repo: Repo, auth: Auth) -> Branch:
    """Read the session's branch in a repository, as it is now. It need not exist yet."""
    services = session.services
    state = session.state
    committers = [build_committer(services.settings).email]
    followed = state.following.branches.get(repo.name)
    if followed and not followed.is_left_behind:
        name = followed.published.branch
        earlier = LastPublication(
            commit=followed.published.commit,
            version=await load_known_version(session, followed),
            is_merged=followed.state == "merged",
            committers=committers,
        )
    else:
        name = _choose_branch_name(session, repo)
        earlier = LastPublication(committers=committers)
    pinned = None
    if not state.drafts:
        pinned = state.checkouts[checkout].commit
    return await read_branch(services.mirrors, repo, auth, name, earlier, pinned)


def _choose_branch_name(session: Session, repo: Repo) -> str:
    """Name a new branch after the work's title and the session. One that follows a merged branch gets a number."""
    state = session.state
    title = ""
    if state.drafts:
        title = (state.record_drafts or state.drafts)[0].drafted.document["title"]
    elif state.results:
        title = state.results[-1].branch.removeprefix(BRANCH_PREFIX) or _choose_run_title(session, repo)
    name = f"{BRANCH_PREFIX}{build_slug(title, 40, 'change')}-{session.id[:6]}"
    if state.following.left_behind:
        name += f"-{state.following.left_behind + 1}"
    return name


def find_answered_edits(session: Session, repo: Repo) -> AnsweredEdits | None:
    """Find the people's edits that the agent was given before it wrote its newest version."""
    followed = session.state.following.branches.get(repo.name)
    if followed is None:
        return None
    for version, reading in reversed(followed.readings):
        if version < session.state.version:
            return AnsweredEdits(reading.commit, reading.paths)
    return None


async def build_proposal(session: Session, checkout: str, branch: Branch, auth: Auth) -> Proposal:
    """Build what is to be published on a branch: the newest draft or, in a run, the checkout's changes."""
    if session.state.drafts:
        return await _build_document_proposal(session, checkout, branch, auth)
    return await _build_run_proposal(session, checkout, branch)


async def _build_run_proposal(session: Session, checkout: str, branch: Branch) -> Proposal:
    state = session.state
    result = state.results[-1]
    if marked := await list_conflicted_files(session, checkout):
        raise Problem(f"{', '.join(marked[:5])} still has conflict markers. Wait for the agent's next result.")
    title = _choose_run_title(session, branch.start.repo)
    subject, _, body = (result.commit_message or title).strip().partition("\n")
    if branch.is_under_way and not result.commit_message:
        subject = _extract_first_sentence(result.summary)
    is_public = any(check.public_text for check in result.checks) and await is_open_to_anyone(session, checkout)
    checks = "\n".join(f"- {(is_public and check.public_text) or check.text}" for check in result.checks)
    source = state.started.source
    steps = ""
    builds = ""
    if source and source.is_private:
        builds = "This builds a decision that is kept in a private repository."
    elif not state.following.left_behind:  # Else the plan was reported in the pull request that has been merged.
        if result.steps:
            steps = "\n".join(["**The plan**", "", *(f"- {step}" for step in result.steps)])
        if source:
            builds = await _describe_built_record(source, branch)
    patch = await session.services.db.read(patches.load, session.id, checkout)
    return Proposal(
        changes=await store_patch_as_changes(branch.start, patch),
        title=title,
        summary=subject,
        details=body.strip(),
        change_type=result.change_type or _guess_change_type(f"{title} {state.goal}"),
        what="\n\n".join(filter(None, [result.summary, builds, steps])),
        testing=checks,
        remarks=result.remarks,
    )


def _guess_change_type(text: str) -> str:
    if _FIX.search(text):
        return "fix"
    return "feat"


def _choose_run_title(session: Session, repo: Repo) -> str:
    """Choose a run's title: the newest that the agent gave to this pull request's work, never people's own words."""
    state = session.state
    followed = state.following.branches.get(repo.name)
    results = state.results
    if followed and followed.is_left_behind:
        results = results[followed.published.version :] or results[-1:]
    if titles := [result.title for result in results if result.title]:
        return clip_to_line(titles[-1], 72)
    if (source := state.started.source) and not (source.is_private or state.following.left_behind):
        return clip_to_line(str(source.document["title"]), 72)
    return _extract_first_sentence(results[0].summary)


def _extract_first_sentence(text: str) -> str:
    return clip_to_line(re.split(r"(?<=[.!?])\s|\n", text.strip())[0].rstrip("."), 72)


async def _describe_built_record(source: Source, branch: Branch) -> str:
    """Name the record that a run builds, with a link to its file if that is merged, and else to its pull request."""
    name = source.heading or source.document["title"]
    url = source.url
    if not source.is_elsewhere and get_record_file(source.path) in await branch.start.list_files():
        url = branch.start.repo.build_file_link(branch.start.commit, get_record_file(source.path))
        name = f"{name} (`{source.path}`)"
    if url:
        return f"This builds [{name}]({url})."
    return f"This builds {name}."


async def _build_document_proposal(session: Session, checkout: str, branch: Branch, auth: Auth) -> Proposal:
    """Render the newest draft for a branch. It keeps its published path, unless another record has taken its number."""
    state = session.state
    document, record = read_latest_draft(session)
    record = await withhold_private_words(session, checkout, record)
    earlier_path = await _find_record_path(session, checkout, branch)
    path = earlier_path
    taken: set[str] = set()
    if path and not branch.is_merged and await find_number_clash(path, branch.start):
        path = None
    if path is None:
        taken = await find_taken_names(session.services.mirrors, branch, auth)
        taken |= state.following.merged_paths
    style = state.drafts[-1].drafted.style
    rendered = await render_document(document, record, branch.start, state.started.adr_folder, style, taken, path)
    if earlier_path and path:
        verb = "Revise"
    elif earlier_path:
        verb = "Renumber"
    elif record.rejected_by:
        verb = "Reject"
    else:
        verb = "Record"
    title = rendered.heading
    if record.rejected_by:
        title += " (rejected)"
    summary = f"{verb} {rendered.heading}"
    # The model's subject and body outlive a revision that does not name them, and no draft shows them to people.
    subject = " ".join(document.subject.split())
    origin = _find_origin(state, "subject")
    is_subject_usable = (
        bool(subject)
        and bool(origin.document.get("rejection")) == bool(record.rejection)
        and origin.path == rendered.path
        and origin.heading == rendered.heading
    )
    if is_subject_usable:
        title = subject
        if not earlier_path:
            summary = subject
    parts = rendered.pull_request
    why = _choose_commit_body(state, document, record) or parts.summary
    body = [*why.split("\n\n"), describe_status(record)]
    proposal = Proposal(
        changes=await store_files_as_changes(branch.start, rendered.files),
        title=title,
        is_title_a_subject=is_subject_usable,
        summary=summary,
        change_type="docs",
        details="\n\n".join(find_markup(".md").extract_text(paragraph) for paragraph in body),
        what=parts.opening,
        why=str(state.drafts[-1].drafted.document.get("context", "")).strip().partition("\n\n")[0],
        testing="It changes documentation only.",
        filled_template=parts.template,
        folded=parts.folded,
        path=rendered.path,
    )
    edit = state.drafts[-1].edit
    if edit is None:
        return proposal
    # A summary of the draft may now say the opposite of the file, so no name is put under one.
    what = f"{EDITED}\n\n{format_code_block(edit.gist)}\n\n{describe_status(record)}"
    return replace(proposal, what=what, why="", filled_template="", details=describe_status(record))


def _find_origin(state: State, field: str) -> ev.Drafted:
    """Find the draft since which a field of the newest one has stayed the same."""
    origin = state.drafts[-1].drafted
    for draft in reversed(state.drafts):
        if draft.drafted.document.get(field) != origin.document.get(field):
            break
        origin = draft.drafted
    return origin


def _choose_commit_body(state: State, document: Document, record: DocumentFacts) -> str:
    """Return the model's commit body, or nothing if the title, the decision or its rejection has changed since."""
    origin = _find_origin(state, "commit_body")
    earlier = parse_document(origin.kind, origin.document)
    if get_document_kind(earlier).rejection(earlier) != record.rejection or earlier.title != document.title:
        return ""
    if get_document_kind(earlier).gist(earlier) != get_document_kind(document).gist(document):
        return ""
    return document.commit_body


async def _find_record_path(session: Session, checkout: str, branch: Branch) -> str | None:
    """Find where the published record is now, if there is one."""
    followed = session.state.following.branches.get(branch.start.repo.name)
    if followed and followed.published.path and get_record_file(followed.published.path) in branch.published:
        return await find_current_name(branch, followed.published.path)
    # The log does not say, so it is the file that Codeplot's commits added.
    read = await (await open_snapshot(session, checkout)).read_entries()
    added = [path for path, entry in branch.published.items() if entry and path not in read]
    name = posixpath.basename(session.state.drafts[-1].drafted.path)
    likeliest = difflib.get_close_matches(name, added, n=1, cutoff=0)
    if not likeliest:
        return None
    return branch.find_current_path(likeliest[0])
