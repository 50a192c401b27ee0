"""A repository's first record joins the table of contents of the book that it lies in."""

from bot.documents.conventions.book import add_to_table_of_contents, find_table_of_contents

RECORD = "docs/decisions/0001-cache.md"


def test_the_nearest_table_of_contents_above_the_record_is_found():
    assert find_table_of_contents(["SUMMARY.md", "docs/SUMMARY.md", "web/SUMMARY.md"], RECORD) == "docs/SUMMARY.md"
    assert find_table_of_contents(["web/SUMMARY.md"], RECORD) is None


def test_the_record_becomes_the_last_chapter_once():
    before = b"# Summary\r\n\r\n* [Intro](intro.md)\r\n  * [API](api.md)\r\n\r\n[Credits](credits.md)"
    after = add_to_table_of_contents(before, "docs/SUMMARY.md", RECORD, "ADR 1: Cache", "")
    assert after == before.replace(b"api.md)\r\n", b"api.md)\r\n* [ADR 1: Cache](decisions/0001-cache.md)\r\n")
    assert add_to_table_of_contents(after, "docs/SUMMARY.md", RECORD, "ADR 1: Cache", "") == after


def test_a_summary_that_is_prose_is_left_alone():
    assert add_to_table_of_contents(b"We sell shoes.\n", "SUMMARY.md", RECORD, "ADR 1", "") == b"We sell shoes.\n"


def test_a_part_is_opened_for_the_first_document_of_its_kind():
    first = add_to_table_of_contents(b"- [Intro](intro.md)\n", "docs/SUMMARY.md", "docs/a.md", "A", "PRDs")
    second = add_to_table_of_contents(first, "docs/SUMMARY.md", "docs/b.md", "B", "PRDs")
    assert second == b"- [Intro](intro.md)\n\n# PRDs\n\n- [A](a.md)\n- [B](b.md)\n"
