"""A session's newest draft as a PDF."""

import asyncio
import posixpath

from bot.agent.session import Session
from bot.documents.pdf import Pdf, render_pdf
from bot.documents.rendering import render_document
from bot.drafts.facts import read_latest_draft
from bot.register.filenames import get_record_stem
from bot.register.markups import SUFFIXES


async def render_draft_pdf(session: Session) -> tuple[str, Pdf]:
    """Render the session's newest draft as a PDF, and return it after its file name.

    It is the whole document, with its plan and answers, whatever the repository's style.
    """
    document, record = read_latest_draft(session)
    path = session.state.following.record_path or session.state.drafts[-1].drafted.path
    if path.endswith(SUFFIXES):  # The PDF is set from Markdown, whatever the file's markup.
        path = f"{posixpath.splitext(path)[0]}.md"
    rendered = await render_document(document, record, None, path=path)
    return f"{get_record_stem(path)}.pdf", await asyncio.to_thread(render_pdf, rendered.markdown, rendered.heading)
