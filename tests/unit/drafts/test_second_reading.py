"""Which sources the second reader is shown, and which of them an objection is about."""

import pytest

from bot.drafts.second_reading import find_disputed_labels
from bot.drafts.sources import Source, choose_sources

SOURCES = [
    Source("shop/db.py:1", "x", ("shop/db.py", "db.py"), is_exact=True),
    Source("shop/db.py:12-20", "x", ("shop/db.py", "db.py"), is_exact=True),
    Source("shop/views.py", "x", ("shop/views.py", "views.py")),
    Source("ADR 2: Use Redis (accepted)", "x", ("ADR 2", "docs/0002-redis.md"), is_exact=True),
]
ALL = {source.label for source in SOURCES}


@pytest.mark.parametrize(
    "objection, disputed",
    [
        ("`shop/db.py:12-20` opens no pool.", {"shop/db.py:12-20"}),
        ("No pool is in shop/db.py:1.", {"shop/db.py:1"}),
        ("db.py opens no pool.", {"shop/db.py:1", "shop/db.py:12-20"}),
        ("shop/db.py:14 opens no pool.", {"shop/db.py:1", "shop/db.py:12-20"}),
        ("shop/db.py:1 and views.py disagree with it.", {"shop/db.py:1", "shop/views.py"}),
        ("ADR 2 says ten minutes.", {"ADR 2: Use Redis (accepted)"}),
        ("ADR 21 says ten minutes.", ALL),
        ("admin/views.py has no such view.", ALL),
        ("The cost is not given.", ALL),
    ],
)
def test_an_objection_disputes_the_sources_that_it_names_or_else_all(objection, disputed):
    assert find_disputed_labels((objection,), SOURCES) == disputed


def test_a_source_is_shown_whole_or_not_at_all_and_ranges_go_first():
    lines = Source("a.py:1-9", "x" * 60, is_exact=True)
    small = Source("b.py", "x" * 30)
    large = Source("c.py", "x" * 50)
    assert choose_sources([large, small, Source("image.png", ""), lines], 100) == [lines, small]


def test_a_whole_file_takes_no_room_for_the_lines_that_its_excerpts_took():
    lines = Source("a.py:1", "1\t" + "x" * 200, is_exact=True, lines=range(1, 2))
    whole = Source("a.py", "x" * 200 + "\nmore")
    assert choose_sources([whole, lines], 250) == [lines, whole]
    assert choose_sources([whole, lines], 210) == [lines]
