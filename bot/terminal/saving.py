"""Putting a document or a patch among the person's own files, without overwriting any."""

import itertools
import posixpath
import shlex
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from bot.agent.session import Session
from bot.documents.rendering import render
from bot.drafts.recording import latest
from bot.errors import Problem
from bot.register.filenames import record_name, stem_of
from bot.repository.clones.checkout_files import Worktree
from bot.repository.clones.user_directory import WorkingTree, toplevel
from bot.repository.tree import NoSuchFile
from bot.sessions.archive.pdf_export import document_pdf
from bot.workspace.checkouts import edited, pinned_tree, repo_of
from storage import patches


async def save_document(session: Session) -> AsyncIterator[str]:
    """Writes the final document with its index and the records that it supersedes, and says what was done."""
    repo, draft = repo_of(session), session.state.drafts[-1]
    root = await toplevel(repo.url) if repo and repo.is_local else None
    if root is None:
        final, here = draft.conclusion or draft.drafted, _files_in(Path.cwd())
        yield _write(here, posixpath.basename(final.path), final.markdown.encode())
        if description := final.description or draft.drafted.description:
            yield _write(here, f"{stem_of(final.path)}-pull-request.md", description.encode())
        return
    rendered = await render(*latest(session), WorkingTree(root), session.state.started.adr_folder, draft.drafted.style)
    files, commit = _files_in(root), await pinned_tree(session)
    yield _write(files, rendered.path, rendered.files[rendered.path])
    for path, data in rendered.files.items():
        if path == rendered.path or (present := files.load(path)[1]) == data:
            continue
        committed = None
        with suppress(NoSuchFile):
            committed = await commit.read(path) if commit else None
        # An index may hold the line of a record that is not yet committed, and only gains one more.
        if present == committed or not record_name(path):
            files.save(path, data)
            yield f"Updated {path}."
        else:
            yield f"{path} differs from the commit, so I left it alone. Link it to the new record yourself."
    for remark in rendered.remarks:
        yield remark


async def save_pdf(session: Session) -> str:
    name, pdf = await document_pdf(session)
    return f"{_write(_files_in(Path.cwd()), name, pdf.content)}\n{pdf.warning}".strip()


async def save_patches(session: Session) -> AsyncIterator[str]:
    if not (names := await edited(session)):
        raise Problem("No file was changed.")
    for name in names:
        patch = await session.services.db.read(patches.load, session.id, name)
        wanted = f"codeplot-{session.id}-{name}.patch" if len(names) > 1 else f"codeplot-{session.id}.patch"
        path = Path.cwd() / _place(_files_in(Path.cwd()), wanted, patch)[0]
        yield f"Saved the changes to {name}. To apply them, run this at its root:\ngit apply {shlex.quote(str(path))}"


def _files_in(folder: Path) -> Worktree:
    return Worktree(folder, "sha1")


def _write(files: Worktree, wanted: str, data: bytes) -> str:
    path, new = _place(files, wanted, data)
    shown = files.root / path
    shown = shown.relative_to(Path.cwd()) if shown.is_relative_to(Path.cwd()) else shown
    if not new:
        return f"It is in {shown} already."
    return f"Wrote {shown}" + ("" if path == wanted else f", since {posixpath.basename(wanted)} exists and differs.")


def _place(files: Worktree, wanted: str, data: bytes) -> tuple[str, bool]:
    """The first name that is free or holds these very bytes, and whether it had to be written."""
    stem, suffix = posixpath.splitext(wanted)
    path, numbers = wanted, itertools.count(2)
    while not files.create(path, data):
        with suppress(Problem):
            if files.load(path, len(data))[1] == data:
                return path, False
        path = f"{stem}-{next(numbers)}{suffix}"
    return path, True
