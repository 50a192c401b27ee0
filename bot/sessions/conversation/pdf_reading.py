"""Reading a PDF as text, which can be redacted and costs a fraction of sending the file itself."""

import io
from dataclasses import dataclass, field

from bot.errors import Problem

MAX_PAGES = 200
MAX_SCANS = 5


@dataclass
class PdfContent:
    text: str = ""
    scans: dict[int, bytes] = field(default_factory=dict)
    """The picture on each page that has no text, as a PNG, by the page's number."""
    unread: list[int] = field(default_factory=list)
    """The pages that gave neither."""


def is_pdf(data: bytes) -> bool:
    return data.lstrip().startswith(b"%PDF-")


def read_pdf(data: bytes, characters: int) -> PdfContent:
    """Read a PDF's text and scanned pages, until the text is longer than `characters`."""
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    content = PdfContent()
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        for number, page in enumerate(pages[:MAX_PAGES], 1):
            if len(content.text) > characters:
                break
            if text := page.extract_text().strip():
                content.text += f"[Page {number}]\n{text}\n"
            elif len(content.scans) < MAX_SCANS and page.images and (picture := page.images[0].image):
                scan = io.BytesIO()
                picture.convert("RGB").save(scan, "PNG", compress_level=1)
                content.scans[number] = scan.getvalue()
            else:
                content.unread.append(number)
        content.unread += range(MAX_PAGES + 1, len(pages) + 1)
    except FileNotDecryptedError:
        raise Problem("It is protected by a password. Send a copy without one.") from None
    except Exception:  # A damaged file makes pypdf raise nearly anything.
        raise Problem("The PDF is damaged. Export it again, or paste its text.") from None
    if not (content.text or content.scans):
        raise Problem("It holds no text or scanned page. Send a screenshot, or paste its text.")
    content.text = content.text.replace("\0", "").encode(errors="replace").decode()
    return content
