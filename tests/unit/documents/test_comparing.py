"""Only whitespace and the record's own number may change under a signature."""

import pytest

from bot.documents.comparing import has_same_words

RECORD = "# 30. Cache pages\n\nKeep them for 30 seconds.\n"


@pytest.mark.parametrize(
    ("path", "text", "is_same"),
    [
        ("0030-a.md", "# 30. Cache pages\r\n\r\nKeep them\r\nfor 30  seconds.", True),
        ("0300-a.md", "# 300. Cache pages\n\nKeep them for 30 seconds.\n", True),
        ("0300-a.md", RECORD, True),
        ("0300-a.md", RECORD.replace("30", "300"), False),
        ("0030-a.md", RECORD.replace("30 s", "300 s"), False),
        ("0030-a.md", RECORD.replace("30 s", "3 0 s"), False),
        ("0030-a.md", RECORD.replace("seconds.", "seconds?"), False),
        ("0030-a.md", "", False),
    ],
)
def test_what_keeps_a_signature(path, text, is_same):
    assert has_same_words("0030-a.md", RECORD, path, text) is is_same
