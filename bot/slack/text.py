"""Slack's encoding of text, in both directions. Whatever goes out stays text: it pings nobody and links nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from storage.values import Json

MAX_MARKDOWN_CHARS = 11_000
"""Slack takes 12,000 characters of Markdown in a message. The rest is left for what goes with it."""

_ANGLED = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_FENCE = re.compile(r"(?: {0,3}|\s*(?=```))(`{3,}(?=[^`]*$)|~{3,})(.*)")
_SPAN = re.compile(r"(?<![`\\])(`+)(?!`)[^\n]*?[^`\n]\1(?!`)")
_MARKDOWN_MARK = re.compile(r"([\\`*_\[\]~|])")
_BROADCAST = re.compile(r"@(?=(?:channel|here|everyone)\b)")
_QUOTE = re.compile(r"^(?:\s*>)+")
_MENTION_OR_IMAGE = re.compile(r"<(?=[!@#][\w^]+[|>])|!(?=\[)")
_URL = re.compile(r"https?://\S+")
_BETWEEN_PARAMETERS = re.compile(r"&amp;(?:amp;)?(?=[\w.%\[\]-]+=)")
_CODE_TOKEN_TYPES = ("fence", "code_block", "code_inline")


class _Line(NamedTuple):
    """A line of Markdown."""

    text: str
    is_code: bool
    open_fence: str
    """The opening line of the code block that is still open after it, or nothing."""


def decode(text: str) -> str:
    """Turn Slack's encoding of a text back into what the person typed. Mentions of people stay as `<@ID>`."""
    text = unescape(_ANGLED.sub(_decode_angled, text))
    return text.encode(errors="replace").decode().replace("\xa0", " ").replace("\0", "")


def _decode_angled(match: re.Match[str]) -> str:
    """Decode one `<target|label>`, which is a mention, a channel or a link."""
    target, label = match.groups(default="")
    if target.startswith("@"):
        return f"<{target}>"
    if target.startswith("!subteam"):
        return f"<!subteam>{label or '@group'}"
    if target.startswith("!"):
        return "@" + (label or target[1:]).lstrip("@")
    if target.startswith("#"):
        return "#" + (label or target[1:]).lstrip("@")
    if target.startswith(("mailto:", "tel:")):
        return label or target.partition(":")[2]
    return _decode_link(target, label)


def _decode_link(url: str, label: str) -> str:
    """Return a link's address, with its label if that says more than the address does."""
    is_shortened_url = label.endswith("…") and label[:-1].rstrip("/") in url
    if not label or label == url or is_shortened_url:
        return url
    _, _, without_scheme = url.partition("://")
    if label.rstrip("/") == without_scheme.rstrip("/"):
        # Slack puts http:// before an address that was typed without a scheme.
        return label if url.startswith("http://") else url
    if "…" in label:
        return url
    return f"{label} ({url})"


def read_message_text(message: Json) -> str:
    """Read a message's text, decoded, with what Slack keeps beside it: tables, forwarded messages, an alert's body."""
    parts = [decode(message.get("text") or "").strip()]
    if message.get("bot_id"):  # Where an app's message has blocks, its text is only the notification.
        parts += _quote_lines(
            "\n".join(text for text in _read_block_texts(message.get("blocks")) if text != message.get("text"))
        )
    parts += _read_table_rows(message)
    for attachment in message.get("attachments") or []:
        if not _is_forwarded(attachment):
            parts += _read_table_rows(attachment)
        # Other attachments of a person's message are link previews.
        if _is_forwarded(attachment) or message.get("bot_id"):
            parts += _quote_attachment(attachment)
    return "\n".join(filter(None, parts))


def _quote_attachment(attachment: Json) -> list[str]:
    """Return a forwarded message or an app's attachment as quoted lines, after its author's name."""
    fields = [f"{field.get('title')}: {field.get('value')}" for field in attachment.get("fields") or []]
    lines = [attachment.get("title"), attachment.get("text"), *fields, *_read_block_texts(attachment.get("blocks"))]
    if _is_forwarded(attachment):
        lines += map(escape, _read_table_rows(attachment))
    body = "\n".join(filter(None, lines)) or attachment.get("fallback")
    if not body:
        return []
    if author := attachment.get("author_name"):
        body = f"{author} wrote: {body}"
    return _quote_lines(body)


def list_message_files(message: Json) -> list[Json]:
    """List a message's own files, then those of the messages that it forwards."""
    forwarded = [held for held in message.get("attachments") or [] if _is_forwarded(held)]
    return [file for holder in (message, *forwarded) for file in holder.get("files") or []]


def _is_forwarded(attachment: Json) -> bool:
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _read_table_rows(holder: Json) -> list[str]:
    """Read the rows of the tables among a message's or an attachment's blocks, as Markdown has them."""
    tables = [block for block in holder.get("blocks") or [] if block.get("type") == "table"]
    rows = [
        [" ".join(_read_cell_text(cell).split()) for cell in row] for table in tables for row in table.get("rows") or []
    ]
    return ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]


def _read_cell_text(element: Json | None) -> str:
    """Read the words of a table's cell, which is plain text, a number or rich text."""
    if not element:
        return ""
    if "elements" in element:
        between = "" if element.get("type") == "rich_text_section" else " "
        return between.join(map(_read_cell_text, element["elements"]))
    match element.get("type"):
        case "link" if element.get("text"):
            return f"{element['text']} ({element.get('url')})"
        case "user":
            return f"<@{element.get('user_id')}>"
        case "emoji":
            return f":{element.get('name')}:"
    words = str(element.get("text") or element.get("url") or element.get("value", ""))
    return words.encode(errors="replace").decode().replace("\0", "")


def _quote_lines(text: str) -> list[str]:
    return [f"> {line}" for line in decode(text).splitlines()]


def _read_block_texts(blocks: object) -> Iterator[str]:
    """Yield what an app's blocks say, less its buttons and menus."""
    if isinstance(blocks, list):
        for block in blocks:
            yield from _read_block_texts(block)
    elif isinstance(blocks, dict) and blocks.get("type") != "actions":
        if blocks.get("type") in ("mrkdwn", "plain_text", "markdown"):
            yield blocks.get("text") or ""
        yield from _read_block_texts([blocks.get(name) for name in ("text", "fields", "elements")])


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def escape_and_clip(text: str, limit: int) -> str:
    """Escape a text, and cut it to `limit` characters without cutting an entity."""
    whole = escape(text[: limit + 1])
    if len(whole) <= limit:
        return whole
    return re.sub(r"&[a-z]*$", "", whole[: limit - 1]) + "…"


def escape_and_split(text: str, limit: int) -> Iterator[str]:
    """Escape a text, and yield it in pieces of at most `limit` characters, cut at a line's end where one is near."""
    rest = escape(text)
    while len(rest) > limit:
        piece = re.sub(r"&[a-z]*$", "", rest[:limit])
        last_newline = piece.rfind("\n")
        if last_newline > limit // 2:
            piece = piece[: last_newline + 1]
        yield piece
        rest = rest[len(piece) :]
    yield rest


def sanitize_markdown(text: str) -> str:
    """Make the mentions and images in Markdown inert. Code is left as it is."""
    return _sanitize_false_code(
        "\n".join(line.text if line.is_code else _sanitize_line(line.text) for line in _classify_lines(text))
    )


def escape_markdown(text: str) -> str:
    """Turn plain text into one line of Markdown that shows it as it is."""
    return _MARKDOWN_MARK.sub(r"\\\1", " ".join(text.split()))


def escape_all_but_code(text: str) -> str:
    """Turn a title into one line of Markdown that shows its inline code as code, and the rest as it is."""
    line = " ".join(text.split())
    pieces = []
    at = 0
    for span in _SPAN.finditer(line):
        pieces += [_MARKDOWN_MARK.sub(r"\\\1", line[at : span.start()]), span[0]]
        at = span.end()
    return "".join([*pieces, _MARKDOWN_MARK.sub(r"\\\1", line[at:])])


def split_markdown(text: str, limit: int = MAX_MARKDOWN_CHARS) -> list[str]:
    """Sanitize Markdown, and split it into pieces that fit. A code block that is cut is closed and reopened."""
    pieces: list[str] = []
    lines: list[str] = []
    size = 0
    open_fence = ""
    for line in _classify_lines(text):
        for number, part in enumerate(_split_line(line, limit)):
            continues_line = number > 0
            if lines and size + len(part) + len(open_fence) > limit:
                if open_fence:
                    pieces.append("\n".join([*lines, _get_fence_marker(open_fence)]))
                    lines = [open_fence]
                else:
                    pieces.append("\n".join(lines))
                    lines = []
                size = len(open_fence) + 1
                continues_line = False
            if continues_line:
                lines[-1] += part
            else:
                lines.append(part)
            size += len(part) + 1
        open_fence = line.open_fence[:100]
    return [_sanitize_false_code(piece) for piece in [*pieces, "\n".join(lines)] if piece.strip()]


def _split_line(line: _Line, limit: int) -> list[str]:
    """Cut a line into safe parts, each of which fits in a piece of `limit` characters."""
    if not line.text:
        return [""]
    if line.is_code:
        step = limit - 400
        return [line.text[at : at + step] for at in range(0, len(line.text), step)]
    # Cut before it is made safe, so that no part depends on a code span that began in another.
    step = limit // 6
    return [_sanitize_line(line.text[at : at + step]) for at in range(0, len(line.text), step)]


def _sanitize_false_code(markdown: str) -> str:
    """Make mentions and images that were left alone as code inert too, unless a real parser agrees it is code."""
    if not _MENTION_OR_IMAGE.search(markdown):
        return markdown
    from markdown_it import MarkdownIt

    blocks = MarkdownIt("commonmark").enable("table").parse(markdown.replace("&lt;", "_"))
    tokens = []
    for block in blocks:
        if block.type == "inline":
            tokens += block.children or []
        else:
            tokens.append(block)
    in_code = sum(len(_MENTION_OR_IMAGE.findall(token.content)) for token in tokens if token.type in _CODE_TOKEN_TYPES)
    if in_code == len(_MENTION_OR_IMAGE.findall(markdown)):
        return markdown
    return _MENTION_OR_IMAGE.sub("\\g<0>\u200b", markdown)


def _classify_lines(text: str) -> Iterator[_Line]:
    """Yield each line of Markdown, with whether it is part of a code block."""
    opening = ""
    for line in text.split("\n"):
        fence = _FENCE.fullmatch(line)
        in_code = bool(opening)
        if fence and not opening:
            opening = line.strip()
        elif fence and fence[1].startswith(_get_fence_marker(opening)) and not fence[2].strip():
            opening = ""
        yield _Line(line, is_code=in_code or bool(fence), open_fence=opening)


def _get_fence_marker(opening: str) -> str:
    """Return the backticks or tildes that a code block's opening line starts with."""
    return opening[: len(opening) - len(opening.lstrip(opening[:1]))]


def _sanitize_line(line: str) -> str:
    """Sanitize a line of prose, but for its quote marks and its code spans."""
    quote = ""
    if match := _QUOTE.match(line):
        quote = match[0]
    pieces = [quote]
    at = len(quote)
    for span in _SPAN.finditer(line, at):
        pieces += [_sanitize_prose(line[at : span.start()]), span[0]]
        at = span.end()
    return "".join([*pieces, _sanitize_prose(line[at:])])


def _sanitize_prose(text: str) -> str:
    # An image would be fetched without anyone clicking, and its address can carry code out.
    inert = _BROADCAST.sub("@\u200b", escape(text)).replace("![", "!\u200b[")
    # Markdown leaves the entities of a bare address as they are, so an escaped `&` would break its query.
    return _URL.sub(lambda url: _BETWEEN_PARAMETERS.sub("&", url[0]), inert)
