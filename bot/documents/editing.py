"""Change some lines of a file that a person wrote, and keep every other byte."""

from collections.abc import Callable

from bot.decoding import detect_encoding
from bot.errors import Problem


def edit_text_file(data: bytes, change: Callable[[str, str], str]) -> bytes:
    """Apply `change` to a file's text, and return the result in the file's own encoding.

    `change` is given the text and its line end. Raises Problem if the file is not text.
    """
    encoding = detect_encoding(data)
    try:
        if encoding is None:
            raise UnicodeError
        text = data[len(encoding.mark) :].decode(encoding.codec)
    except UnicodeError:
        raise Problem("it is not text that I can read") from None
    newline = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
    return encoding.mark + change(text, newline).encode(encoding.codec, "xmlcharrefreplace")
