"""Splitting a tool's answer into pages, since coding agents refuse a result of over 25,000 tokens."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from bot.errors import Problem

Json = dict[str, Any]

PAGE_CHARACTERS = 40_000
MAX_ITEMS_PER_PAGE = 200
_PIECE_CHARACTERS = 1_000


def select_page(lists: Mapping[str, Sequence[Any]], page: int, room: int = PAGE_CHARACTERS) -> Json:
    """Select one page of some lists, which follow one another. Of several pages, each says where it stands."""
    pages: list[list[tuple[str, Any]]] = [[]]
    used = 0
    for name, items in lists.items():
        for item in items:
            # An escaped character counts for six, as such text also takes more tokens.
            size = len(json.dumps(item, indent=2))
            if pages[-1] and (used + size > room or len(pages[-1]) == MAX_ITEMS_PER_PAGE):
                pages.append([])
                used = 0
            pages[-1].append((name, item))
            used += size
    if page > len(pages):
        raise Problem(f"There is no page {page}. The last is {len(pages)}.")
    answer: Json = {name: [] for name in lists}
    for name, item in pages[page - 1]:
        answer[name].append(item)
    if len(pages) > 1:
        answer |= {"page": page, "pages": len(pages)}
    if page < len(pages):
        answer["more"] = f"This is page {page} of {len(pages)}. Call again with page={page + 1} for more."
    return answer


def select_text_page(text: str, page: int) -> Json:
    """Select one page of a text, under the key `text`."""
    pieces = [text[start : start + _PIECE_CHARACTERS] for start in range(0, len(text), _PIECE_CHARACTERS)]
    answer = select_page({"text": pieces}, page)
    return answer | {"text": "".join(answer["text"])}
