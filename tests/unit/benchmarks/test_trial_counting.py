import pytest

from benchmarks.trial.counting import count_read, count_typed, count_words
from benchmarks.trial.screen import Screen, assign_entries
from benchmarks.trial.team import Form
from benchmarks.trial.work import Turn
from tests.fakes.slack.content import Message, View


def test_marks_and_the_targets_of_links_are_no_words():
    assert count_words("✓ **Redis** · see [`a.py:1-2`](https://example.org/a.py) — [⋯]\n- 5 minutes") == 5


def test_a_click_is_neither_typed_nor_read():
    turns = [Turn(act="shown", text="Where to? [1 Redis]"), Turn(act="clicked", text="1 Redis")]
    turns.append(Turn(act="typed", text="We run it."))
    assert count_read(turns) == 4
    assert count_typed(turns) == 3


def test_an_edit_counts_its_new_lines_and_the_card_and_files_add_nothing(slack):
    def post(ts, text, **more):
        data = {"ts": ts, "thread_ts": "1", "bot_id": "B", "text": text, **more}
        return slack.general.put(Message(slack.general, data, slack.names))

    screen = Screen(slack.ana, post("1", "Card working").thread)
    post("2", "Where to?\nRedis or memory")
    screen.read_news()
    post("1", "Card waiting for you")
    post("2", "Where to?\nRedis, chosen")
    post("3", "", files=[{"name": "record.md"}])
    assert screen.read_news() == "Message 2, edited:\nRedis, chosen"
    assert count_read(screen.turns) == 2 + 5 + 2


def test_ticks_and_text_find_their_fields_and_the_rest_is_left_over():
    options = [{"text": {"text": label}, "value": label} for label in ("1. *Slow* pages", "2. Cost", "3. Outages")]
    elements = {"Which?": {"type": "checkboxes", "options": options}, "More": {"type": "plain_text_input"}}
    blocks = [{"type": "input", "label": {"text": label}, "element": element} for label, element in elements.items()]
    form = View(None, {"blocks": blocks}, {})
    values, left_over = assign_entries(form, Form(ticks=["Slow pages", "3", "Taste"], text="And locks"))
    assert values == {"Which?": ["1. *Slow* pages", "3. Outages"], "More": "And locks"}
    assert left_over == Form(ticks=["Taste"])


NUMBERED = ("1. *3 replicas* are too few", "2. 30 days", "3. 1.5 s at most", "4. 2", "10. Cost")
UNNUMBERED = ("3 replicas", "3 zones", "30 days")


@pytest.mark.parametrize(
    "labels, tick, ticked",
    [
        (NUMBERED, "3 replicas", "1. *3 replicas* are too few"),
        (NUMBERED, "30 days", "2. 30 days"),
        (NUMBERED, "1.5 s", "3. 1.5 s at most"),
        (NUMBERED, "2", "2. 30 days"),
        (NUMBERED, "2 30 days", "2. 30 days"),
        (NUMBERED, "10. What it costs", "10. Cost"),
        (NUMBERED, "3 zones", None),
        (UNNUMBERED, "3 zones", "3 zones"),
    ],
)
def test_a_figure_that_starts_a_tick_is_not_taken_for_the_options_number(labels, tick, ticked):
    element = {"type": "checkboxes", "options": [{"text": {"text": label}, "value": label} for label in labels]}
    form = View(None, {"blocks": [{"type": "input", "label": {"text": "Which?"}, "element": element}]}, {})
    values, _ = assign_entries(form, Form(ticks=[tick]))
    assert values.get("Which?", [None]) == [ticked]
