"""Putting a document or a patch among the person's own files, without overwriting any."""

import itertools
import posixpath
import shlex
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.agent.session import Session
from bot.agent.state.histories import Draft
from bot.documents.rendering import render_document
from bot.documents.survey.content import Survey
from bot.drafts.destination import get_destination_name, open_destination
from bot.drafts.facts import read_latest_draft
from bot.errors import Problem
from bot.register.filenames import get_record_stem, parse_record_name
from bot.register.names import get_record_basename, get_record_file
from bot.repository.clones.checkout_files import Worktree
from bot.repository.clones.user_directory import WorkingTree, find_repo_root
from bot.repository.git.objects import SYMLINK
from bot.repository.tree import Files, NoSuchFile
from bot.sessions.archive.pdf_export import render_draft_pdf
from bot.sessions.pull_requests.several_records import list_further_records
from bot.workspace.checkouts import get_session_repo, list_edited_checkouts
from storage import patches

AFTER_SURVEY = "Commit the records. `codeplot guard` then has Warden propose rules that report code which leaves them."


class PlacedFile(NamedTuple):
    path: str
    is_new: bool
    """False if the same bytes were there already."""


async def save_document(session: Session) -> AsyncIterator[str]:
    """Write the final document into the local repository, or else into the current folder. Yields what was done."""
    repo = get_session_repo(session, get_destination_name(session.state))
    root = None
    if repo and repo.is_local:
        root = await find_repo_root(repo.url)
    if root is None:
        for report in _save_in_current_folder(session.state.drafts[-1], await _render_each_record(session)):
            yield report
    else:
        async for report in _save_in_repository(session, root):
            yield report
        document, facts = read_latest_draft(session)
        if isinstance(document, Survey) and facts.approved_by:
            yield AFTER_SURVEY


async def _render_each_record(session: Session) -> dict[str, bytes]:
    """Return the newest draft's text by its record's name. A survey's records each have their own, unless in a log."""
    draft = session.state.drafts[-1]
    final = draft.conclusion or draft.drafted
    document, facts = read_latest_draft(session)
    if not isinstance(document, Survey) or get_record_file(final.path) != final.path:
        return {final.path: final.markdown.encode()}
    tree = await open_destination(session, document)
    rendered = await render_document(document, facts, tree, session.state.started.adr_folder, draft.drafted.style)
    paths = [rendered.path, *list_further_records(session.state, rendered.path, rendered.files)]
    return {path: rendered.files[path] for path in paths}


def _save_in_current_folder(draft: Draft, records: dict[str, bytes]) -> Iterator[str]:
    """Write the document, and its pull request's description if it has one. Yields what was done."""
    final = draft.conclusion or draft.drafted
    folder = _open_folder(Path.cwd())
    for name, data in records.items():
        yield _write_and_report(folder, get_record_basename(name), data)
    if description := final.description or draft.drafted.description:
        yield _write_and_report(folder, f"{get_record_stem(final.path)}-pull-request.md", description.encode())


async def _save_in_repository(session: Session, root: Path) -> AsyncIterator[str]:
    """Write the document, and update its index and the records that it supersedes. Yields what was done."""
    draft = session.state.drafts[-1]
    document, facts = read_latest_draft(session)
    rendered = await render_document(
        document, facts, WorkingTree(root), session.state.started.adr_folder, draft.drafted.style
    )
    files = _open_folder(root)
    commit = await open_destination(session, document)
    if get_record_file(rendered.path) == rendered.path:  # An entry of a log only changes a file, as below.
        yield _write_and_report(files, rendered.path, rendered.files[rendered.path])
    for path, data in rendered.files.items():
        if path == rendered.path:
            continue
        if files.create(path, data):  # A further record of a survey.
            yield f"Wrote {path}"
            continue
        mode, present = files.load_content(path)
        if mode == SYMLINK:
            yield f"{path} was not updated: it is a link to another file."
            continue
        if present == data:
            if path == get_record_file(rendered.path):
                yield f"It is in {path} already."
            continue
        committed = await _read_committed(commit, path)
        # An index may hold the line of a record that is not yet committed, and only gains one more.
        if present == committed or path == get_record_file(rendered.path) or not parse_record_name(path):
            files.save(path, data)
            yield f"Updated {path}."
        else:
            yield f"{path} differs from the commit, so I left it alone. Link it to the new record yourself."
    for remark in (*rendered.remarks, *rendered.left_to_tools):
        yield remark


async def _read_committed(commit: Files | None, path: str) -> bytes | None:
    if commit:
        with suppress(NoSuchFile):
            return await commit.read(path)
    return None


async def save_pdf(session: Session) -> str:
    """Write the document as a PDF into the current folder, and say where it is."""
    name, pdf = await render_draft_pdf(session)
    return f"{_write_and_report(_open_folder(Path.cwd()), name, pdf.content)}\n{pdf.warning}".strip()


def save_issue(session: Session) -> str:
    """Write a plan's issue into the current folder, and say where it is."""
    issue = session.state.hand_offs.file
    assert issue
    return _write_and_report(_open_folder(Path.cwd()), issue.name, issue.text.encode())


async def save_patches(session: Session) -> AsyncIterator[str]:
    """Write a patch for each changed checkout into the current folder. Yields how to apply each."""
    names = await list_edited_checkouts(session)
    if not names:
        raise Problem("No file was changed.")
    for name in names:
        patch = await session.services.db.read(patches.load, session.id, name)
        wanted = f"codeplot-{session.id}.patch"
        if len(names) > 1:
            wanted = f"codeplot-{session.id}-{name}.patch"
        path = Path.cwd() / _place_file(_open_folder(Path.cwd()), wanted, patch).path
        yield f"Saved the changes to {name}. To apply them, run this at its root:\ngit apply {shlex.quote(str(path))}"


def _open_folder(folder: Path) -> Worktree:
    return Worktree(folder, "sha1")


def _write_and_report(files: Worktree, wanted: str, data: bytes) -> str:
    """Write a file without overwriting another, and return a sentence that says where it is."""
    placed = _place_file(files, wanted, data)
    shown = files.root / placed.path
    if shown.is_relative_to(Path.cwd()):
        shown = shown.relative_to(Path.cwd())
    if not placed.is_new:
        return f"It is in {shown} already."
    if placed.path != wanted:
        return f"Wrote {shown}, since {posixpath.basename(wanted)} exists and differs."
    return f"Wrote {shown}"


def _place_file(files: Worktree, wanted: str, data: bytes) -> PlacedFile:
    """Put the data under the wanted name, or a numbered one: the first that is free or holds these very bytes."""
    stem, suffix = posixpath.splitext(wanted)
    path = wanted
    numbers = itertools.count(2)
    while not files.create(path, data):
        with suppress(Problem):
            _, present = files.load_content(path, len(data))
            if present == data:
                return PlacedFile(path, is_new=False)
        path = f"{stem}-{next(numbers)}{suffix}"
    return PlacedFile(path, is_new=True)
