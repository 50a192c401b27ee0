"""The dashboard: its figures against the exports, what it counts as a change, and its page in a real browser."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise, product
from unittest import mock

import pytest
from typer.testing import CliRunner

from bot.cli.commands import app
from bot.errors import Problem
from bot.sessions.archive.dashboard.charts import list_charts
from bot.sessions.archive.dashboard.timeline import build_timeline
from bot.sessions.archive.exports import render_jsonl, render_markdown
from bot.sessions.archive.facts import SessionFacts
from bot.sessions.archive.selection import parse_since
from bot.sessions.archive.transcript import read_transcript
from storage import archive, schema
from storage import events as ev
from storage.database import Database
from storage.secrets.redaction import Redactor
from tests.browser import CHROMIUM, open_browser
from tests.busy_team import moved, published, record_team, url_of
from tests.conftest import IN_CI
from tests.past_sessions import MARKUP, called, record, record_run

DAY = 86_400
TOKEN = "ghp_" + "Zq7Lm2Xv9Rt4" * 3


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Runs a function of a connection on the database that the commands read."""
    monkeypatch.chdir(tmp_path)
    for name in ("CODEPLOT_DATA_DIR", "HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))

    async def write(change, *arguments, **more):
        db = Database(None, tmp_path)
        try:
            return await db.write(change, *arguments, **more)
        finally:
            await db.close()

    asyncio.run(write(schema.upgrade))
    return lambda change, *arguments, **more: asyncio.run(write(change, *arguments, **more))


def stats(*arguments, code=0):
    result = CliRunner().invoke(app, ["stats", *arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stderr if code else result.stdout


def figures(*arguments):
    return json.loads(stats("--json", *arguments))


def read_numbers(html, chart):
    """The table of a chart, as a column of numbers for each series."""
    table = html.partition(f'id="chart-{chart}"')[2].partition("</section>")[0]
    names = re.findall('<th scope="col">(.*?)</th>', table)[1:]
    cells = [float(re.sub("[$,]", "", cell)) for cell in re.findall("<td>(.*?)</td>", table)]
    return {name: cells[column :: len(names)] for column, name in enumerate(names)}


def test_the_figures_agree_with_a_count_of_the_exports(store):
    def export_all(db):
        transcripts = [read_transcript(db, row, Redactor()) for row in archive.list_all(db, None)]
        return [json.loads(render_jsonl(each)) | {"markdown": render_markdown(each)} for each in transcripts]

    store(record_team, 120, 40)
    since = (datetime.now(UTC) - timedelta(20)).date().isoformat()
    exported = [session for session in store(export_all) if session["timestamp"] >= since]
    assert 20 < len(exported) < 120
    totals = figures("--since", since)
    assert totals["sessions"] == len(exported)
    counted = Counter((session["agent"], session["outcome"] or "open") for session in exported)
    assert counted == +Counter({(a, o): n for a, each in totals["outcomes"].items() for o, n in each.items()})

    html = stats("--html", "--since", since)
    days = sorted({session["timestamp"][:10] for session in exported})
    by_day = [sum(s["timestamp"].startswith(day) for s in exported) for day in days]
    outcomes = read_numbers(html, 1)
    assert [sum(step) for step in zip(*outcomes.values(), strict=True) if any(step)] == by_day
    assert sum(outcomes["Succeeded"]) == sum(session["outcome"] == "success" for session in exported)
    pulls = {name.replace(" ", "_"): sum(column) for name, column in read_numbers(html, 3).items()}
    assert pulls == +Counter(totals["pull_requests"])
    said = [message["content"] for session in exported for message in session["messages"]]
    assert sum(pulls.values()) == sum("Published cache" in session["markdown"] for session in exported)
    failures = read_numbers(html, 4)
    assert sum(failures.pop("a command failed")) == sum("failed" in text for text in said) > 0
    assert sum(map(sum, failures.values())) == said.count("It stopped.") > 0

    waited = 0
    for session in exported:
        for asked, answered in pairwise(session["messages"]):
            if asked["kind"] in ("request", "result") and answered["agent"] == "human":
                began, ended = (datetime.fromisoformat(each["timestamp"]) for each in (asked, answered))
                waited += (ended - began).total_seconds()
    assert totals["seconds_waiting"] == pytest.approx(waited, abs=1)
    unit = 3_600 if "Hours a day" in html else 60
    assert sum(map(sum, read_numbers(html, 5).values())) == pytest.approx(waited / unit, abs=1)

    costs = [float(re.search(r"Cost:\*\* \W+([\d.]+)", session["markdown"])[1]) for session in exported]
    assert sum(map(sum, read_numbers(html, 6).values())) == pytest.approx(sum(costs))
    assert totals["dollars"] == pytest.approx(sum(costs))


def test_a_period_a_repository_and_a_channel_narrow_the_figures(store):
    def checkout(repo, **more):
        return ev.CheckedOut(name="main", repo={"url": repo}, commit="0" * 40, files=1, **more)

    store(record, "old", "Old", checkout(url_of("acme/shop")), at=time.time() - 40 * DAY)
    store(record, "new", "New", checkout("/srv/till"), checkout(url_of("acme/shop"), inherited_as="a"), channel="C2")
    store(record_run)
    for arguments, sessions in {
        "--since 30d": 2,
        "--repo acme/Shop": 1,
        "--repo shop": 1,
        "--repo git@github.com:acme/shop.git": 1,
        "--repo https://gitlab.com/acme/shop": 0,
        "--repo /srv/till": 1,
        "--repo shop --since 30d": 0,
        "--channel C2": 1,
    }.items():
        assert figures(*arguments.split())["sessions"] == sessions, arguments
    assert figures("--since", "1h")["tokens_by_agent"] == {"Forge": 500, "Investigator": 70}
    assert "hunter22" not in stats("--html", "--repo", "https://ana:hunter22@github.com/acme/shop")
    assert "cannot read that period" in stats("--since", "soon", code=1)
    assert "one of" in stats("--html", "--json", code=1)


EDITED = ev.RecordEdited(repo="acme/shop", version=1, path="", text="", diff="", gist="", is_merged=True, signers=[])


@pytest.mark.parametrize(
    ("events", "fates"),
    [
        ([published(commit="1" * 40), moved("merged")], ["merged as written"]),
        ([published(version=2), moved("merged")], ["merged after changes"]),
        ([moved("merged"), EDITED], ["merged after changes"]),
        ([moved("merged", has_others_commits=True)], ["merged after changes"]),
        ([moved("closed"), moved("open")], ["open"]),
        ([moved("closed"), published(number=2, version=2), moved("merged")], ["closed", "merged as written"]),
        ([moved("merged"), published(version=2)], ["merged as written", "open"]),
        ([published("acme/till"), moved("closed")], ["closed", "open"]),
    ],
)
def test_what_became_of_a_pull_request(events, fates):
    facts = SessionFacts("run", "success", 0, "")
    facts.add_log([ev.Entry(seq, 0, event) for seq, event in enumerate([published(), *events])])
    assert facts.pull_requests == fates


def test_periods():
    days_ago = {"30d": 30, "Last 2 Weeks": 14, "6 months": 180, "1y": 365, "week": 7, "36h": 1.5, "3 days ago": 3}
    for text, days in days_ago.items():
        assert parse_since(text) == pytest.approx(time.time() - days * DAY, abs=60, rel=0), text
    for text in ("2026-01-01", "since 2026-01", "2026-01-01T00:00:00Z", "2026-01-01T01:00+01:00"):
        assert parse_since(text) == datetime(2026, 1, 1, tzinfo=UTC).timestamp(), text
    assert [parse_since(text) for text in ("", "all", "99999y", "0001-01-01")] == [None] * 4
    for text in ("30", "2026", "-3d", "2026-02-30", "01/02/2026", "9999-01-01", "nan", "1d" * 50_000, "\0"):
        with pytest.raises(Problem):
            parse_since(text)


@pytest.mark.parametrize(("days", "unit"), [(0, "day"), (31, "day"), (32, "week"), (400, "month"), (5_000, "year")])
def test_a_chart_has_few_bars_however_long_the_period(days, unit):
    now = time.time()
    timeline = build_timeline([SessionFacts("dev", "open", at, "") for at in (now - days * DAY, now)], now)
    assert timeline.unit == unit and 5 <= len(set(timeline.labels)) == len(timeline.steps) <= 38
    assert sum(map(len, timeline.steps)) == 2 and timeline.steps[-1]


def test_the_server_does_not_load_the_charting_library():
    code = "import sys, bot.app, bot.slack.archive.stats; print('pygal' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


INSPECT = """({
    overflow: document.documentElement.scrollWidth - innerWidth,
    cut: [...document.querySelectorAll('.groups .scroll')].filter(each => each.scrollWidth > each.clientWidth).length,
    wrapped: [...document.querySelectorAll('.value')].filter(
        each => each.offsetHeight > 2 * parseFloat(getComputedStyle(each).fontSize)).length,
    active: document.querySelectorAll('script, img, a, iframe, link, [href], [src]').length,
    text: document.body.innerText,
    ground: getComputedStyle(document.body).backgroundColor,
    charts: [...document.querySelectorAll('.chart:has(svg)')].map(chart => {
        const box = chart.getBoundingClientRect();
        const colours = selector => [...chart.querySelectorAll(selector)].map(e => getComputedStyle(e).fill);
        const labels = [...chart.querySelectorAll('svg text')].map(text => text.getBoundingClientRect());
        const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        return {
            parts: ['h2', '.unit', 'table td'].every(part => chart.querySelector(part).textContent),
            colours: [...new Set(colours('svg .series'))].length == chart.querySelectorAll('.legend li').length,
            legible: labels.every(a => a.height >= 9 && a.left >= box.left && a.right <= box.right),
            apart: labels.every(a => labels.every(b => a == b || !meet(a, b))),
        };
    }),
})"""


@pytest.fixture(scope="module")
def tab():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with open_browser() as opened:
        yield opened


def look_at(tab, page, charts):
    """Check the page on a phone and on a desktop, light and dark, and return its text."""
    grounds = set()
    for width, scheme in product((360, 1280), ("light", "dark")):
        tab.open(page, width, scheme)
        tab.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        seen = tab.evaluate(INSPECT)
        assert [each["request"]["url"] for each in tab.list_events("Network.requestWillBeSent")] == [page.as_uri()]
        assert not tab.list_events("Log.entryAdded")
        assert [fault for fault in ("overflow", "active", "cut", "wrapped") if seen[fault]] == [], width
        assert seen["charts"] == [dict.fromkeys(["parts", "colours", "legible", "apart"], True)] * charts
        grounds.add(seen["ground"])
    assert len(grounds) == 2
    return seen["text"]


@pytest.mark.parametrize(
    ("sessions", "days", "charts", "words"),
    [
        (0, 1, 0, "No sessions yet"),
        (5, 6, 5, "2 of 3 ended tasks succeeded"),
        pytest.param(20_000, 700, 6, "20,000", marks=pytest.mark.skipif(not IN_CI, reason="It takes ten seconds")),
    ],
)
def test_the_page_in_a_browser(tab, store, tmp_path, sessions, days, charts, words):
    store(record_team, sessions, days)
    page = tmp_path / "dashboard.html"
    page.write_text(stats("--html"), "utf-8")
    assert words in look_at(tab, page, charts)


def test_names_stay_text_in_a_browser(tab, store, tmp_path):
    store(record_team, 600, 500)
    names = [MARKUP, f"x{'W' * 300}", TOKEN]
    failures = [event for name in names for n in range(99) for event in called(f"{name}{n}", name, status="failed")]
    checkout = ev.CheckedOut(name="main", repo={"url": "/srv/<img src=x onerror=alert(1)>"}, commit="0", files=1)
    store(record, "odd", "Odd names", checkout, *failures, agent="run", outcome="failed")
    html = stats("--html")
    assert TOKEN not in html and "http:" not in html
    page = tmp_path / "dashboard.html"
    page.write_text(html, "utf-8")
    text = look_at(tab, page, 6)
    assert MARKUP[:40] in text and "<img src=x onerror=alert(1)>" in text


def test_no_kind_is_said_to_succeed_most_often_when_another_does_as_well():
    outcomes = [("run", "success"), ("survey", "success"), ("dev", "success"), ("dev", "failed")]
    timeline = build_timeline([SessionFacts(agent, outcome, 0, "") for agent, outcome in outcomes], 0)
    assert list_charts(timeline)[1].title == "Success ranges from 1 of 2 for design interviews to 1 of 1 for surveys"


def test_only_runs_with_a_failed_call_have_their_results_parsed(store):
    store(record, "fine", "Fine", *called("c1", "read_file", result='The test "failed".'), agent="run")
    store(record, "bad", "Bad", *called("c1", "run_command", status="failed"), *called("c2", "read_file"), agent="run")
    with mock.patch.object(ev.CallEnded, "model_validate_json", side_effect=ev.CallEnded.model_validate_json) as parse:
        assert json.loads(stats("--json"))["failures"] == {"run_command failed": 1}
    assert parse.call_count == 2
