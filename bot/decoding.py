"""The one place where a file's bytes become text. chardet detects the encoding."""

from pathlib import Path
from typing import NamedTuple

# chardet is right more often when it chooses only among the encodings that a kind of file is likely to have.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
SETTINGS_ENCODINGS = (*_UNICODE, "cp1252")
SOURCE_ENCODINGS = (
    *SETTINGS_ENCODINGS,
    *("iso8859-1", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)

# Python's codecs of these names drop the byte-order mark, and would not write the same one back.
_CODECS_BEHIND_A_MARK = {
    "utf-8-sig": ("utf-8",),
    "utf-16": ("utf-16-le", "utf-16-be"),
    "utf-32": ("utf-32-le", "utf-32-be"),
}


class Encoding(NamedTuple):
    """How a file's text is stored: its byte-order mark, which may be empty, and Python's name for the codec."""

    mark: bytes
    codec: str


UTF8 = Encoding(b"", "utf-8")


def detect_encoding(data: bytes, among: tuple[str, ...] = SOURCE_ENCODINGS) -> Encoding | None:
    """Detect how a file's text is stored. Return None for a binary file. Plain ASCII counts as UTF-8."""
    if _is_plain_utf8(data):
        return UTF8
    import chardet

    name = chardet.detect(data, max_bytes=len(data), include_encodings=among, compat_names=False)["encoding"]
    if name is None:
        return None
    for codec in _CODECS_BEHIND_A_MARK.get(name, ()):
        mark = "\ufeff".encode(codec)
        if data.startswith(mark):
            return Encoding(mark, codec)
    return Encoding(b"", name)


def _is_plain_utf8(data: bytes) -> bool:
    """Whether a file is UTF-8 with no byte-order mark. Most are, and this spares them the loading of chardet."""
    try:
        return b"\0" not in data and not data.decode().startswith("\ufeff")
    except UnicodeDecodeError:
        return False


def decode(data: bytes, among: tuple[str, ...] = SOURCE_ENCODINGS) -> str | None:
    """Turn a file's bytes into text, without its byte-order mark. Return None for a binary file."""
    encoding = detect_encoding(data, among)
    if encoding is None:
        return None
    return data.removeprefix(encoding.mark).decode(encoding.codec, errors="replace")


def read_text(path: Path) -> str:
    """Read the text of a settings file. Raise OSError if it cannot be read, or is no text."""
    text = decode(path.read_bytes(), SETTINGS_ENCODINGS)
    if text is None:
        raise OSError(0, "it is not a text file")
    return text
