"""Votes, concerns, positions and a rejection, in each real folder's markup and in both styles."""

from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from bot.documents.record import CheckedPosition, DecidedQuestion, Dissent, RaisedConcern, VotesFor
from bot.documents.rendering import render_document
from bot.register.markups import find_markup
from tests.real_records import NAMES, sample_files
from tests.unit.documents.samples import Files, adr, prd, record_of
from tests.unit.documents.test_house_style import register

LINK = "https://acme.slack.com/archives/C1/p17?thread_ts=16.1&cid=C1"
VOTE = DecidedQuestion(
    question="Where?",
    answer="Redis",
    who="Ana",
    when=datetime(2025, 1, 31, tzinfo=UTC),
    reason="We run it already",
    votes=[
        VotesFor(
            option="CDN", is_chosen=False, voters=[Dissent(who="Ben", text="Cheaper"), Dissent(who="Cy", text="")]
        ),
        VotesFor(option="Redis", is_chosen=True, voters=[Dissent(who="Dara", text="")]),
    ],
)
CONCERNS = [
    RaisedConcern(who="Cy", text="Stale prices", ending="overruled", ended_by="Ana", reason="Finance agreed"),
    RaisedConcern(who="Ben", text="No backup", ending="withdrawn", ended_by="Ben"),
]
POSITION = CheckedPosition(user="U1", who="Ben", stance="for a CDN", quotation="A CDN costs us nothing.", url=LINK)


async def written(doc, files, style, **changes):
    tree = Files(files)
    record = await record_of(doc, tree, decisions=[VOTE], concerns=CONCERNS, **changes)
    record = record.model_copy(update={"report": record.report.model_copy(update={"positions": [POSITION]})})
    result = await render_document(doc, record, tree, None, style)
    lines = map(find_markup(result.path).extract_text, result.markdown.split("\n\n"))
    return result, " ".join(" ".join(lines).split())


@pytest.mark.parametrize("style", ["house", "full"])
@pytest.mark.parametrize("name", NAMES)
async def test_the_count_the_concerns_and_the_positions_are_published(name, style):
    files = sample_files(name)
    result, text = await written(adr(), files, style, approved_by=["Ana"])
    for words in (
        "2 for “CDN”, 1 for “Redis”",
        "We run it already",
        "Cy raised a concern: Stale prices. Ana overruled it: Finance agreed.",
        "Ben raised a concern: No backup. Ben withdrew it.",
    ):
        assert words in text
    position = "Ben, for a CDN: “A CDN costs us nothing.”"
    if style == "house":
        assert position in result.pull_request.folded and LINK in result.pull_request.folded and position not in text
    else:
        assert position in text and LINK in result.markdown
    whole = f"{text} {result.description}"
    assert (
        "Ben dissented, voting for “CDN”: Cheaper" in whole.replace("`", "")
        and "Cy dissented, voting for “CDN”." in whole
    )
    assert ("Ben, Cy dissented." in text) == (style == "house")
    states_none = (name, style) == ("madr", "house")  # Like its neighbours.
    assert register(files | result.files)[result.path].status == ("unknown" if states_none else "accepted")


@pytest.mark.parametrize("style", ["house", "full"])
@pytest.mark.parametrize("name", NAMES)
async def test_a_rejected_record_has_its_reason_and_no_plan_and_replaces_nothing(name, style):
    files = sample_files(name)
    before = register(files)
    old = next(path for path, entry in before.items() if entry.status != "superseded")
    doc = adr(supersedes=old, proposals=["Keys start with the locale."])
    result, text = await written(doc, files, style, rejected_by=["Ana"], rejection="Nobody can run Redis.")
    after = register(files | result.files)
    assert after[result.path].status == "rejected" and after[old] == before[old]
    assert "Rejected by Ana: Nobody can run Redis." in text and "Nobody can run Redis" in after[result.path].gist
    for words in ("Add the cache client", "the locale", "Chosen", "(chosen)", "once this is approved"):
        assert words not in f"{text} {result.description} {result.remarks}"
    assert "Implementation plan" not in result.description


REASON = "Nobody can run Redis."
PROSE = "We will not cache pages, since nobody can run Redis. The idea was to keep each for five minutes."


@pytest.mark.parametrize("name, style", [("madr", "house"), ("openedx", "house"), ("log4brains", "full")])
async def test_the_models_rejection_is_its_own_prose(name, style):
    files = sample_files(name)
    doc = adr(rejection=REASON, rejection_text=PROSE)
    result, text = await written(doc, files, style, rejected_by=["Ana"], rejection=REASON)
    entry = register(files | result.files)[result.path]
    assert PROSE in text and entry.status == "rejected" and "We will not cache" in entry.gist
    for words in ("Rejected by", "The proposal was", "Had it been", "Chosen option", "We will cache"):
        assert words not in text
    assert "It records a proposal that Ana turned down" in result.pull_request.opening


async def test_a_persons_own_reason_follows_the_models_rejection():
    doc = adr(rejection=REASON, rejection_text=PROSE)
    _, text = await written(doc, {}, "house", rejected_by=["Ana"], rejection="Pages are fast.")
    assert f"{PROSE} Rejected by Ana: Pages are fast." in text


async def test_a_rejection_that_is_taken_back_leaves_the_proposal():
    _, text = await written(adr(rejection="", rejection_text=PROSE), {}, "house", approved_by=["Ana"])
    assert "We will cache each" in text and "We will not" not in text


async def test_a_rejected_prd():
    result, _ = await written(prd(), {}, "full", rejected_by=["Ana"], rejection="Too few buyers.")
    assert "- Status: Rejected" in result.markdown and "\n\nRejected by Ana: Too few buyers.\n\n## " in result.markdown


@pytest.mark.parametrize("name", NAMES)
async def test_an_older_decision_is_dated_by_the_day_that_the_team_named(name):
    files = sample_files(name)
    result, _ = await written(adr(decided_on="2024-05-17"), files, "full", approved_by=["Ana"])
    assert str(register(files | result.files)[result.path].date) == "2024-05-17"


@pytest.mark.parametrize("day", ["2999-01-01", "May 2022"])
def test_a_day_of_decision_that_is_vague_or_yet_to_come_is_refused(day):
    with pytest.raises(ValidationError, match="decided_on"):
        adr(decided_on=day)


@pytest.mark.parametrize("name", NAMES)
async def test_a_single_decider_that_the_team_named_is_in_the_record(name):
    _, text = await written(adr(decided_by=["the platform team"]), sample_files(name), "house", approved_by=["Ana"])
    assert "the platform team" in text


@pytest.mark.parametrize("rejection", ["", "Too costly."])
async def test_a_rejection_has_the_named_day_and_deciders_only_if_the_draft_recorded_it(rejection):
    doc = adr(decided_on="2024-05-17", decided_by=["the platform team"], rejection=rejection)
    result, text = await written(doc, sample_files("log4brains"), "house", rejected_by=["Ana"], rejection="Too costly.")
    found = ["the platform team" in text, "2024-05-17" in text, "20240517" in result.path]
    assert found == [bool(rejection)] * 3
