"""Text files, PDFs and images that come with a reply."""

import asyncio
import base64
from collections.abc import Sequence

from bot.agent.session import Session
from bot.decoding import decode
from bot.errors import Problem
from bot.sessions.conversation import images, pdf_reading
from bot.wording import clip_to_line, format_count
from storage import events as ev
from storage.inbox import Attachment
from storage.values import Person

MAX_BYTES = 5 * 1024 * 1024
MAX_FILES = 10
MAX_IMAGE_BYTES = 12_000_000
"""Of all the images in a context, as base64. Bedrock, which takes the smallest requests, takes 20 MB."""
MAX_IMAGES = 80
TOO_LARGE = "It is larger than the limit of 5 MB."
TOO_MANY_IMAGES = "This session holds as many images as the model can be sent. Describe it, or say “new-session”."
HELD_SECRET = (
    "{name} looked as if it held a secret. I took that out before storing the file, and the model has not seen it. "
    "I cannot delete the file, so please delete it and rotate that secret."
)


async def read_attachments(
    session: Session, attachments: Sequence[Attachment], sender: Person | None, ts: str
) -> list[ev.Event]:
    """Download and read attachments. Return the events that give each to the model, or say why it could not be read."""
    if not attachments:
        return []
    reader = _FileReader(session, sender)
    events: list[ev.Event] = []
    for number, attachment in enumerate(attachments, 1):
        try:
            if number > MAX_FILES:
                raise Problem(f"I read at most {MAX_FILES} files in a message.")
            if attachment.size > MAX_BYTES:
                raise Problem(TOO_LARGE)
            events += await reader.read(
                attachment.name, await session.services.front_end.download_attachment(attachment)
            )
        except Problem as problem:
            events.append(ev.Noted(text=f"I could not read {attachment.name}. {problem}"))
            events.append(ev.Told(text=f"[Codeplot] The attachment {attachment.name} could not be read."))
    return [_link_to_message(event, ts) for event in events]


def _link_to_message(event: ev.Event, ts: str) -> ev.Event:
    """Note which message a file came with, so that it goes if the message is deleted."""
    if isinstance(event, ev.Told):
        return event.model_copy(update={"message_ts": ts})
    return event


class _FileReader:
    """Turns the files of one message into events, and keeps count of the images that the context holds."""

    def __init__(self, session: Session, sender: Person | None) -> None:
        self._session = session
        self._sender = sender
        self._image_bytes = session.context.image_sizes

    async def read(self, name: str, data: bytes) -> list[ev.Event]:
        if len(data) > MAX_BYTES:
            raise Problem(TOO_LARGE)
        if images.is_image(data):
            return [await self._read_image(f"Attached image {name}:", data)]
        limit = (await self._session.services.model.load_facts(self._session.model)).budget
        if pdf_reading.is_pdf(data):
            return await self._read_pdf(name, data, limit)
        if (text := decode(data)) is None:
            raise Problem("I can read text files, PDFs, and PNG, JPEG, GIF and WebP images.")
        return await self._read_text(name, text, limit)

    async def _read_image(self, caption: str, data: bytes) -> ev.Told:
        media_type, scaled = await asyncio.to_thread(images.shrink_image, data)
        encoded = base64.b64encode(scaled).decode()
        if sum(self._image_bytes) + len(encoded) > MAX_IMAGE_BYTES or len(self._image_bytes) >= MAX_IMAGES:
            raise Problem(TOO_MANY_IMAGES)
        self._image_bytes.append(len(encoded))
        source = {"type": "base64", "media_type": media_type, "data": encoded}
        return ev.Told(text=caption, images=[{"type": "image", "source": source}])

    async def _read_pdf(self, name: str, data: bytes, limit: int) -> list[ev.Event]:
        content = await asyncio.to_thread(pdf_reading.read_pdf, data, limit)
        events = await self._read_text(name, content.text, limit) if content.text else []
        for page, scan in content.scans.items():
            try:
                events.append(await self._read_image(f"Page {page} of the attachment {name}:", scan))
            except Problem:
                content.unread.append(page)
        if content.unread:
            numbers = clip_to_line(", ".join(map(str, sorted(content.unread))), 100)
            text = f"I have not read {format_count(len(content.unread), 'page')} of {name}: {numbers}."
            events += [ev.Noted(text=f"{text} Send any that matter as images."), ev.Told(text=f"[Codeplot] {text}")]
        return events

    async def _read_text(self, name: str, text: str, limit: int) -> list[ev.Event]:
        """Give the model a text's first `limit` characters, without its secrets."""
        # More is redacted than is kept, so that the cut cannot leave half a secret.
        clean = await asyncio.to_thread(self._session.services.redactor.redact_typed, text[: limit * 2])
        events: list[ev.Event] = [ev.Told(text=f'<attachment name="{name}">\n{clean[:limit]}\n</attachment>')]
        if self._sender and clean != text[: limit * 2]:
            events.append(ev.Whispered(person=self._sender, text=HELD_SECRET.format(name=name)))
        if len(text) > limit:
            events.append(ev.Noted(text=f"{name} is long, so I have read only its first {limit:,} characters."))
        return events
