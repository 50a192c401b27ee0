"""A session's newest draft as a PDF."""

import asyncio

from bot.agent.session import Session
from bot.documents.pdf import Pdf, as_pdf
from bot.documents.rendering import render
from bot.drafts.recording import latest
from bot.register.filenames import stem_of


async def document_pdf(session: Session) -> tuple[str, Pdf]:
    """Render the session's newest draft as a PDF, and return it after its file name.

    It is the whole document, with its plan and answers, whatever the repository's style.
    """
    document, record = latest(session)
    path = session.state.following.record_path or session.state.drafts[-1].drafted.path
    rendered = await render(document, record, None, path=path)
    return f"{stem_of(path)}.pdf", await asyncio.to_thread(as_pdf, rendered.markdown, rendered.heading)
