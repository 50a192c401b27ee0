"""Put untrusted text into Markdown so that it stays inside the place it was given."""

import posixpath
import re
from urllib.parse import quote

from bot.documents.citations import Citation
from bot.documents.mentions import CODE_SPAN, URL, WORD, mask_code, split_citation
from bot.documents.record import DocumentFacts
from bot.register.markups.markdown import BLOCK_START, get_markdown_parser, write_code_span
from bot.register.outline import Outline
from bot.register.roles import classify_heading

_PIECE = re.compile(
    rf"(?P<escaped>\\[!-/:-@\[-`{{-~])|{CODE_SPAN}|(?P<link><https?://[^\s<>`]+>|\[[^\[\]<\n]{{1,300}}\]\([^\s()<`]*\)|{URL})"
    rf"|(?P<unsafe><(?=[A-Za-z/!?])|!(?=\[)|`)|(?P<word>(?!\\){WORD})"
)
_SPECIAL = re.compile(
    rf"{CODE_SPAN}|https?://[\w./%#?=&:+~-]+|(?P<mark>[\\`*\[\]<~$]|(?<!\w)_|_(?![^\W_])|&(?=#?\w+;))"
)
_CLAIM = re.compile(
    r"^([ \t>|]*(?:(?:[-*+]|\d+\.) +)?)(?=[*_]*(?P<claim>"
    r"status\W{1,8}(?:accepted|approved|proposed|super[sc]eded|rejected)"
    r"|(?:approved|accepted|rejected|decided|signed.off) by\b|(?:deciders|approvers|decision.makers|decision log)\b"
    r"|written with codeplot))",
    re.IGNORECASE | re.MULTILINE,
)
_FROM_THE_LOG = ("status", "log", "approvers", "deciders", "unverified")
_CLAIMING_HEADING = re.compile(r"\W*(?:decisions\W*$|status\W*(?::|$)|approved\b)", re.IGNORECASE)
_REPEATED_CODE = re.compile(r"(?<![`\w])(`[^`\s]+`)(?:(?:,| and|, and) \1)+")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


def escape_markdown(text: str) -> str:
    """Escape what a person wrote, on one line. Only code spans and URLs keep their meaning."""
    line = _SPECIAL.sub(lambda match: f"\\{match[0]}" if match["mark"] else match[0], _flatten_text(text))
    return BLOCK_START.sub(r"\1\\", line)


def format_code(text: str) -> str:
    """Format a text as inline code, on one line."""
    return write_code_span(_flatten_text(text))


def is_claiming_heading(name: str) -> bool:
    """Whether a heading could pass for a fact from the log, such as the status or who approved."""
    return classify_heading(name) in _FROM_THE_LOG or bool(_CLAIMING_HEADING.match(name))


def find_claim(markdown: str) -> str:
    """Find the first line or heading that could pass for a fact from the log. Empty if there is none."""
    if found := _CLAIM.search(mask_code(markdown)):
        return found["claim"]
    return next((heading.name for heading in Outline(markdown).headings if is_claiming_heading(heading.name)), "")


def end_sentence(text: str) -> str:
    """Add a full stop to a text that has no closing mark."""
    if not text or text.rstrip("”\"'").endswith((".", "!", "?", "…", "。")):
        return text
    return f"{text}."


def place_after_label(markdown: str) -> str:
    """Move Markdown that opens with a list, a table or code to a line of its own, since it cannot follow words."""
    tokens = get_markdown_parser(html=False).parse(markdown)
    if tokens and tokens[0].type != "paragraph_open":
        return f"\n\n{markdown}"
    return markdown


class ModelText:
    """Makes the model's Markdown safe: failed citations are marked, and no heading or HTML can pass for ours.

    With `links`, a citation links to its lines. Without, it only names its file, as a record's prose does.
    """

    def __init__(self, record: DocumentFacts, *, links: bool = False) -> None:
        self._record = record
        self._links = links
        self._cited = {
            key: citation
            for citation in record.report.citations
            for key in (split_citation(citation.text), split_citation(citation.label))
        }

    def format_reference(self, text: str) -> str:
        """Format a cited path, or mark it as unverified."""
        citation = self._cited.get(split_citation(text))
        if citation is None:
            return format_code(text)
        return self._format_citation(citation, text)

    def format_line(self, text: str) -> str:
        """Make text safe for one line. If its Markdown would reach beyond that, all of it is escaped."""
        line = BLOCK_START.sub(r"\1\\", self.format_inline(_flatten_text(text)))
        if _is_contained(line, 7):
            return line
        return escape_markdown(text)

    def format_block(self, text: str, level: int = 2) -> str:
        """Make text safe to stand under a heading of `level`: its own headings go deeper, and its fences close."""
        text = _CONTROL.sub("", "\n".join(text.splitlines())).strip()
        lines = text.split("\n")
        tokens = get_markdown_parser(html=False).parse(text)
        depths = sorted({token.tag for token in tokens if token.type == "heading_open"})
        parts: list[str] = []
        at = 0
        for index, token in enumerate(tokens):
            if token.map is None or token.type not in ("fence", "code_block", "heading_open"):
                continue
            start, end = token.map
            if start > at:
                parts.append(self.format_inline("\n".join(lines[at:start])))
            at = end
            if token.type == "heading_open":
                parts.append(self._format_heading(tokens[index + 1].content, level + 1 + depths.index(token.tag)))
                continue
            parts += lines[start:end]
            is_unclosed = token.type == "fence" and not _is_contained("\n".join(lines[start:end]), 1)
            if is_unclosed and token.level == 0:
                parts.append(token.markup)
        block = "\n".join([*parts, self.format_inline("\n".join(lines[at:]))]).strip()
        # The parser has the last word: what the steps above left unsafe is shown as plain text.
        if _is_contained(block, level + 1):
            return block
        return escape_markdown(text.replace("`", "'"))

    def _format_heading(self, name: str, level: int) -> str:
        """Write one of the model's headings. One that could pass for a fact from the log is attributed instead."""
        if is_claiming_heading(name):
            return f"\nThe agent wrote, under “{escape_markdown(name)}”:"
        return f"{'#' * min(level, 6)} {self.format_line(name)}"

    def format_inline(self, text: str) -> str:
        """Make text safe, and leave its lines and headings as they are."""
        safe = _PIECE.sub(self._format_piece, _CLAIM.sub(r"\1The agent wrote: ", text))
        return _REPEATED_CODE.sub(r"\1", safe)  # Two ranges of one file, which have lost their lines.

    def _format_piece(self, piece: re.Match[str]) -> str:
        if piece["unsafe"]:
            return f"\\{piece[0]}"
        if piece["code"] and (citation := self._cited.get(split_citation(piece["code"]))):
            return self._format_citation(citation, piece["code"].strip())
        word = (piece["word"] or "").strip("*").rstrip(".")
        if re.search(r"\w[/:.]\w", word) and (citation := self._cited.get(split_citation(word))):
            return piece[0].replace(word, self._format_citation(citation, word), 1)
        return piece[0]

    def _format_citation(self, citation: Citation, text: str) -> str:
        if citation.problem:
            return f"{format_code(text)} (unverified)"
        if not self._links:
            path, _, _ = split_citation(text)
            return format_code(text if citation.first is None else path)
        repo = self._record.repo
        url = citation.url
        if repo and not citation.is_elsewhere:
            url = repo.build_file_link(self._record.commit, citation.path, citation.first, citation.last)
        if url:
            return f"[{format_code(text)}]({url})"
        return format_code(text)


def _flatten_text(text: str) -> str:
    return _CONTROL.sub("", " ".join(text.split()))


def _is_contained(text: str, level: int) -> bool:
    """Whether the text has no HTML, no image and no heading above `level`, and lets the next heading be one."""
    tokens = get_markdown_parser(html=True).parse(f"{text}\n\n# next")
    inner = [child for token in tokens[:-3] for child in (token, *(token.children or ()))]
    return tokens[-1].type == "heading_close" and not any(
        token.type in ("html_block", "html_inline", "image")
        or (token.type == "heading_open" and int(token.tag[1]) < min(level, 6))
        for token in inner
    )


def build_relative_link(target: str, source: str) -> str:
    """Build the address by which the file `source` links to the file `target`. Both are paths from the root."""
    return quote(posixpath.relpath(f"/{target}", posixpath.dirname(f"/{source}")))
