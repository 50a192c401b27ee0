"""Add an item to a JSON file and take it out again, leaving every other character as it was.

An object or array that is made here has a line end after its opening bracket. An item that goes into one that was
already there, and empty, stands right at the bracket. That is how a removal knows which of them to take away too.
Likewise, a root that goes into a blank file comes after a line end, and one in a new file does not.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Place = Sequence[str | int]
"""The keys and indexes that lead from the root to a value."""

_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*+|/\*.*?(?:\*/|\Z))', re.DOTALL)
_TRAILING_COMMA = re.compile(r'"(?:[^"\\]|\\.)*+"?|(,)(?=\s*+[]}])')
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """A member of an object or an element of an array, with its offsets in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """The text of a JSON file, which may be blank, or None if there is no file. Raises ValueError if it is invalid."""

    def __init__(self, text: str | None, *, allows_comments: bool = False) -> None:
        self._allows_comments = allows_comments
        self._line_end = "\r\n" if text and "\r\n" in text else "\n"
        indentation = re.search(r'^[ \t]+(?=")', text or "", re.MULTILINE)
        self._step = indentation[0] if indentation else "  "
        self._set_text(text)

    def _set_text(self, text: str | None) -> None:
        self.text = text
        self._plain = text or ""
        if self._allows_comments:
            self._plain = _TRAILING_COMMA.sub(_blank_out, _COMMENT.sub(_blank_out, self._plain))
        self._root = json.loads(self._plain if self._plain.strip() else "{}")
        if not isinstance(self._root, dict):
            raise ValueError("it is not a JSON object")

    def read_object(self, key: str) -> dict[str, Any]:
        """Read the object under a key of the root, which is empty if the key is missing."""
        found = self._root.get(key, {})
        if not isinstance(found, dict):
            raise ValueError(f"`{key}` is not an object")
        return found

    def add_item(self, place: Place, value: Any) -> None:
        """Add a value at a place that is free, making the containers on the way. An index means an array's end."""
        text = self.text or ""
        if not self._plain.strip():
            root = self._format_value(_wrap_value(place, value), "")
            if self.text is None:
                self._set_text(root + self._line_end)
            else:
                self._set_text(text + self._line_end + root)
            return
        opening = self._find_root()
        depth = 0
        while found := self._find_item(opening, place[depth]):
            opening = found.value_start
            depth += 1
        label = ""
        if isinstance(place[depth], str):
            label = f"{json.dumps(place[depth])}: "
        if items := self._list_items(opening):
            at = items[-1].end
            margin = self._read_margin(items[-1].start)
            separator = ", "
            if "\n" in text[opening : items[0].start]:
                separator = f",{self._line_end}{margin}"
        else:
            at = opening + 1
            margin = self._read_margin(opening)
            separator = ""
        added = separator + label + self._format_value(_wrap_value(place[depth + 1 :], value), margin)
        self._set_text(text[:at] + added + text[at:])

    def remove_item(self, place: Place) -> None:
        """Remove the value at a place, and the containers that were made for it alone, up to the file itself."""
        text = self.text or ""
        opening = self._find_root()
        for key in place[:-1]:
            parent = self._find_item(opening, key)
            assert parent
            opening = parent.value_start
        items = self._list_items(opening)
        item = self._find_item(opening, place[-1])
        assert item
        index = items.index(item)
        if index > 0:
            previous_end = items[index - 1].end
            comma = self._plain.index(",", previous_end)
            comments = text[previous_end:comma] + text[comma + 1 : item.start]
            if "//" not in comments:
                comments = comments.rstrip()
            self._set_text(text[:previous_end] + comments + text[item.end :])
        elif len(items) > 1:
            comma = self._plain.index(",", item.end)
            self._set_text(text[: item.start] + text[comma + 1 :].lstrip())
        elif item.start == opening + 1 or text[opening : item.start].strip() not in ("{", "["):
            self._set_text(text[: item.start] + text[item.end :].removeprefix(","))
        elif len(place) > 1:
            self.remove_item(place[:-1])
        elif opening == 0 and text[item.end :].split() == ["}"]:
            self._set_text(None)
        else:
            closing = self._plain.rindex("}")
            self._set_text(text[:opening].removesuffix(self._line_end) + text[closing + 1 :])

    def _find_root(self) -> int:
        return len(self._plain) - len(self._plain.lstrip())

    def _find_item(self, opening: int, key: str | int) -> _Item | None:
        # Of two members with one key, the last counts.
        return {item.key: item for item in self._list_items(opening)}.get(key)

    def _list_items(self, opening: int) -> list[_Item]:
        """List the items of the object or array whose bracket is at an offset."""
        items: list[_Item] = []
        start = self._skip_to_value(opening + 1)
        while self._plain[start] not in "]}":
            key: str | int = len(items)
            value_start = start
            if self._plain[opening] == "{":
                key, key_end = _DECODER.raw_decode(self._plain, start)
                value_start = self._skip_to_value(key_end)
            _, end = _DECODER.raw_decode(self._plain, value_start)
            items.append(_Item(key, start, value_start, end))
            start = self._skip_to_value(end)
        return items

    def _skip_to_value(self, offset: int) -> int:
        between = _BETWEEN_VALUES.match(self._plain, offset)
        assert between
        return between.end()

    def _read_margin(self, offset: int) -> str:
        line = self._plain[self._plain.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip())]

    def _format_value(self, value: Any, margin: str) -> str:
        return json.dumps(value, indent=self._step).replace("\n", self._line_end + margin)


def _blank_out(match: re.Match[str]) -> str:
    """Replace a comment or a comma by spaces, so that offsets stay the same. A string is kept."""
    if match[1] is None:
        return match[0]
    return re.sub(r"[^\r\n]", " ", match[0])


def _wrap_value(place: Place, value: Any) -> Any:
    """Put a value inside new objects and arrays, one for each key or index."""
    for key in reversed(place):
        if isinstance(key, str):
            value = {key: value}
        else:
            value = [value]
    return value
