"""Read and change the status of an existing ADR, wherever its layout keeps it."""

import json
import re

from bot.documents.outline import Outline, role_of
from bot.repository.tree import encoding_of

_SUPERSEDED = re.compile(r"super[sc]eded", re.IGNORECASE)
_LINK_LINE = re.compile(r"\W*(?:super[sc]edes|amend|clarifie|relate|see\b|<!--)", re.IGNORECASE)


def status_of(outline: Outline) -> str:
    stated = [match["value"] for _, match in outline.fields() if role_of(match["name"]) == "status"]
    if section := outline.section("status"):
        stated += outline.text(section).splitlines()
    cleaned = [re.sub(r"<!--.*?-->|\]\(.*?\)|[\[*\"]", "", line).strip(" '_-") for line in stated]
    # adr-tools, which long spelt it "Superceded", may leave "Accepted" above that line.
    status = next(filter(_SUPERSEDED.search, cleaned), None) or next(filter(None, cleaned), "")
    status = _SUPERSEDED.sub("superseded", status)
    return status[:1].upper() + status[1:]


def supersede(data: bytes, label: str, target: str) -> bytes:
    """The record with its status changed to a link to its successor, and each other byte as it was."""
    if (encoding := encoding_of(data)) is None:
        return data
    text = data[len(encoding.mark) :].decode(encoding.codec)
    if any(_SUPERSEDED.search(line) and f"({target})" in line for line in text.splitlines()):
        return data
    outline = Outline(text)
    lines, newline = outline.lines, "\r\n" if "\r\n" in text else "\n"
    link = f"[{label}]({target})"
    fields = [(at, match) for at, match in outline.fields() if role_of(match["name"]) == "status"]
    for at, match in fields:
        old = match["value"].partition("<!--")[0].rstrip()
        if at < outline.front_end:
            new = json.dumps(_new_status(re.sub(r"\s+#.*", "", old).strip("\"'"), link), ensure_ascii=False)
        else:
            new = _new_status(old, link)
        gap = " " * (not old and not match["before"].endswith(" "))
        lines[at] = match["before"] + gap + new + lines[at][match.start("value") + len(old) :]
    if section := outline.section("status"):
        first = next((at for at in range(section.body, section.end) if lines[at].strip()), None)
        if first is None or _LINK_LINE.match(lines[first]):
            lines[section.body - 1] += f"{newline}Superseded by {link}{newline}"
        else:
            old = re.sub(r"^\s*[-*+] ", "", lines[first]).strip()
            lines[first] = lines[first].replace(old, _new_status(old, link), 1)
    elif not fields:
        at = outline.title.body if outline.title else outline.front_end
        lines.insert(at, f"{newline * bool(at)}Status: Superseded by {link}{newline}{newline * (not at)}")
    return encoding.mark + "".join(lines).encode(encoding.codec, "xmlcharrefreplace")


def _new_status(old: str, link: str) -> str:
    if _SUPERSEDED.search(old) and re.search(r"\d|\]\(", old):
        return f"{old.rstrip('.')}, and by {link}"
    new = f"{'s' if old[:1].islower() else 'S'}uperseded by {link}"
    # A status that says more than one word, such as a date or another link, is history worth keeping.
    return new if len(old.split()) < 2 else f"{new}. Before that: {old}"
