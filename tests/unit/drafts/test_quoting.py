"""A quotation is found however the model retyped it, and is never anyone else's words."""

import pytest

from bot.drafts.quoting import find_quotation
from bot.errors import Problem
from storage.values import Person, Quotable

BEN, CY = Person(id="U1", name="Ben"), Person(id="U2", name="Cy")
MESSAGES = [
    Quotable(person=BEN, text="Hm. I *don’t* want  `redis-py`\nat all! +1"),
    Quotable(person=CY, text="> Ben wrote: Kafka is fine\nキャッシュは不要です。次へ。 +1"),
]


@pytest.mark.parametrize(
    ("quote", "who", "words"),
    [
        ('"i don\'t want redis-py"', BEN, "I *don’t* want `redis-py`"),
        ("want redis-py at all", BEN, "I *don’t* want `redis-py` at all!"),
        ("不要です", CY, "キャッシュは不要です。"),
    ],
)
def test_it_is_given_as_written_in_whole_sentences(quote, who, words):
    found = find_quotation(quote, MESSAGES)
    assert (found.message.person, found.words) == (who, words)


@pytest.mark.parametrize("quote", ["I want redis-py", "I … redis-py", "Kafka is fine", "ant", "+1", "", "…", "x" * 601])
def test_anything_else_is_refused(quote):
    with pytest.raises(Problem):
        find_quotation(quote, MESSAGES)
