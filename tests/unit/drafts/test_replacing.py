"""Passages are replaced in a document's own text, and nowhere else."""

import pytest

from bot.agent.tool import Refused
from bot.documents.adr.content import Adr
from bot.documents.kinds.prd import Prd
from bot.documents.survey.content import Survey
from bot.drafts.replacing import Replacement, replace_passages


def replace(document, *pairs, skipped=()):
    return replace_passages(document, [Replacement(old=old, new=new) for old, new in pairs], skipped)


def record(**fields):
    return Adr.model_validate({"title": "Cache", "context": "Slow.", "decision": "Cache."} | fields)


@pytest.mark.parametrize(
    "text, pairs, expected",
    [
        ("Keep it\nfor  a day.", [("it for\n  a day", r"it \1 (an hour)")], r"Keep it \1 (an hour)."),
        ("5 days, not 15 days.", [("5 days", "6 days")], "6 days, not 15 days."),
        ("5 days, not 1.5 days or 3-5 days.", [("5 days", "6 days")], "6 days, not 1.5 days or 3-5 days."),
        ("Not 100,000 or 100.5, but 100.", [("100", "200")], "Not 100,000 or 100.5, but 200."),
        ("five days of twenty-five days", [("five days", "a day")], "a day of twenty-five days"),
        ("A _timeout_, `read_timeout`.", [("timeout", "limit")], "A _limit_, `read_timeout`."),
        ("redis: `a/redis.py`, https://redis.io", [("redis", "Redis")], "Redis: `a/redis.py`, https://redis.io"),
        ("页面缓存五分钟。", [("五分钟", "一小时")], "页面缓存一小时。"),
        ("Red, then blue.", [("Red", "blue"), ("blue", "Red")], "blue, then Red."),
        ("One. Two. Three.", [(" Two. ", " 2. ")], "One. 2. Three."),
        ("- One. Two.", [(" Two.", "\n- Two.")], "- One.\n- Two."),
        ("One. Two. Three.", [("Two.", "")], "One. Three."),
        ("One. Two. Three. Four.", [("Two.", ""), ("Three.", "")], "One. Four."),
        ("A. One. Two.\n\nB.", [("One.", ""), ("Two.", "")], "A.\n\nB."),
        ("It is fast today.", [("today", "")], "It is fast."),
        ("One.\n\nTwo.\n\nThree.", [("Two.", "")], "One.\n\nThree."),
        ("One.\n\nTwo. Three.", [("Two.", "")], "One.\n\nThree."),
        ("- One\n  - Two\n- Three", [("Two", "")], "- One\n- Three"),
        ("- One\n- Two\n\nThree.", [("- Two", "")], "- One\n\nThree."),
    ],
)
def test_a_text_is_edited_exactly(text, pairs, expected):
    assert replace(record(context=text), *pairs)["context"] == expected


def test_every_text_changes_and_no_quotation_or_path():
    document = record(
        summary="Use redis.",
        decision="We use redis.",
        slug="redis",
        sections=[{"name": "Notes", "text": "On redis."}],
        consequences=["Bad: redis costs."],
        rejected_alternatives=[{"option": "Files", "reason": "We run redis.", "said": "we run redis"}],
        positions=[{"quote": "I like redis", "stance": "for redis"}],
        plan=[{"title": "Add redis", "files": ["redis/a.py"], "done_when": "It runs."}],
        citations=["redis/a.py:1"],
        applies_to=["redis/**"],
        supersedes="0001-redis.md",
    )
    expected = document.model_dump(mode="json") | {"summary": "Use Valkey.", "consequences": ["Bad: Valkey costs."]}
    expected["sections"][0]["text"] = "On Valkey."
    expected["rejected_alternatives"][0]["reason"] = "We run Valkey."
    expected["positions"][0]["stance"] = "for Valkey"
    expected["plan"][0]["title"] = "Add Valkey"
    assert replace(document, ("redis", "Valkey"), skipped=["decision"]) == expected


def test_the_other_kinds_are_edited_at_any_depth():
    prd = Prd(title="Lists", problem="None.", requirements=[{"text": "Save.", "acceptance_criteria": ["In 1 s."]}])
    assert replace(prd, ("1 s", "2 s"))["requirements"][0]["acceptance_criteria"] == ["In 2 s."]
    reason = {"text": "As cart says.", "said": "cart", "source": "cart.py"}
    survey = Survey(records=[{"title": "Keep", "decision": "Kept.", "reasons": [reason]}])
    [edited] = replace(survey, ("cart", "basket"))["records"][0]["reasons"]
    assert edited == reason | {"text": "As basket says.", "attribution": ""}


def test_an_item_that_becomes_empty_goes():
    document = record(consequences=["Gone.", "Kept."], sections=[{"name": "Notes", "text": "Gone."}])
    edited = replace(document, ("Gone.", ""))
    assert edited["consequences"] == ["Kept."] and edited["sections"] == []


def test_every_passage_at_fault_is_named():
    document = record(context="One two three.", sections=[{"name": "Notes", "text": "so so so"}])
    with pytest.raises(Refused) as refusal:
        replace(document, ("so so", "x"), ("Absent", "x"), ("One two", "x"), ("two three", "x"))
    assert "“so so” stands more than once in `sections.0.text`" in str(refusal.value)
    assert "“Absent” is not in the text" in str(refusal.value)
    assert "“One two” and “two three” overlap in `context`" in str(refusal.value)
