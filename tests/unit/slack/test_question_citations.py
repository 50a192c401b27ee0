"""A citation that a question mentions becomes one link."""

import pytest

from bot.slack.views.questions import _mark_citation
from storage.values import Cited

URL = "https://example.org/adr/7.md"


@pytest.mark.parametrize(
    ("context", "shown"),
    [
        ("See adr/7.md.", f"See [`adr/7.md`]({URL})."),
        ("See `adr/7.md`.", f"See [`adr/7.md`]({URL})."),
        ("See [ADR 7](adr/7.md).", f"See [ADR 7]({URL})."),
        ("See [`adr/7.md`](adr/7.md).", f"See [`adr/7.md`]({URL})."),
    ],
)
def test_a_mention_is_linked_once(context, shown):
    assert _mark_citation(context, Cited(text="adr/7.md", url=URL)) == shown
