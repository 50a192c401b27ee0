import pytest

from bot.sessions.pull_requests.proposals import _guess_change_type
from bot.wording import format_duration


@pytest.mark.parametrize(
    ("minutes", "said"),
    [
        (90, "90 minutes"),
        (1.5, "90 seconds"),
        (36 * 60, "36 hours"),
        (150, "150 minutes"),
        (178, "3 hours"),
        (60, "1 hour"),
    ],
)
def test_a_length_of_time_is_not_rounded_into_another(minutes, said):
    assert format_duration(minutes * 60) == said


@pytest.mark.parametrize(
    "title",
    [
        "Add test fixtures",
        "Support fixed prices",
        "Add a fixed-width font",
        "Report to Bugsnag",
        "Add Mendeley export",
        "Add a bug report form",
    ],
)
def test_a_word_that_only_starts_like_a_fix_makes_none(title):
    assert _guess_change_type(title) == "feat"
    assert _guess_change_type(f"Fix the typo in “{title}”") == _guess_change_type("Stop the rounding bug") == "fix"
