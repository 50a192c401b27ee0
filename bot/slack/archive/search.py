"""`/codeplot sessions` and `search`, and the search form that App Home shares with them."""

import hashlib
import re
from collections.abc import Sequence
from functools import partial

from bot.errors import Problem
from bot.sessions.archive.query import OUTCOMES, SYNTAX, excerpt, parse_query
from bot.sessions.start.create import AGENTS
from bot.slack.archive.listing import read_page_number, session_lines, turn_pages
from bot.slack.archive.modals import open_modal, refill
from bot.slack.archive.visibility import visible_channels
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command, carried_by
from bot.slack.views.blocks import (
    DIVIDER,
    action_value,
    actions,
    button,
    choice,
    field_of,
    modal,
    option,
    paragraph,
    plain,
    small,
    text_box,
)
from storage import archive, nearest
from storage.archive import Query
from storage.usage import day_of
from storage.values import Json

PAGE = 10
NEAREST = 5
MAX_WORDS = 200
ANY = "any"
FIRST_STEPS = "Type /codeplot dev in a channel to design a change, /codeplot pm for a PRD, or /codeplot run for a task."
_USER_ID = re.compile(r"[UW](?=.*\d)[A-Z0-9]+")


async def command(slack: Slack, command: Command) -> None:
    """Open a modal with the sessions that match what was typed."""
    parse_query(command.text)  # A bad filter is answered where it was typed.
    await open_modal(slack, command, partial(_results, slack, command.user, command.text, 0, in_home=False))


async def find(slack: Slack, click: Click) -> None:
    """Search again after a field of the form was changed, or a page turned."""
    view = click.view or {}
    values = {name.removeprefix(action_value("find", "")): value for name, value in click.values.items()}
    filters = [f"{name}:{value}" for name, value in values.items() if name != "words" and value and value != ANY]
    text = " ".join([*filters, str(values.get("words", carried_by(view).get("words", "")))])
    page = read_page_number(click)
    refill(slack, click, partial(_results, slack, click.user, text, page, in_home=view.get("type") == "home"))


def search_form(query: Query, *, with_box: bool) -> list[Json]:
    """Render the search's filters, after a box for words if `with_box`.

    A modal cannot hold a text box without a Submit button, so there the words are the command's.
    """
    filters = [
        _select("outcome", OUTCOMES, query.outcome),
        _select("agent", AGENTS, query.agent),
        _build_person_picker(query.person),
        _build_date_picker("after", query.after),
        _build_date_picker("before", query.before),
    ]
    blocks = [actions(*filters)]
    if with_box:
        box = text_box(_typed(query)) | {"placeholder": plain("Words, then Enter"), "max_length": MAX_WORDS * 2}
        field = field_of(action_value("find", "words"), "Search", box, optional=True)
        blocks.insert(0, field | {"dispatch_action": True})
    # Slack keeps what was entered in a block until its id changes.
    state = hashlib.sha256(repr(query).encode()).hexdigest()[:8]
    return [block | {"block_id": f"{block['type']}-{state}"} for block in blocks]


async def _results(slack: Slack, user: str, text: str, page: int, *, in_home: bool) -> Json:
    """Build one page of the sessions that match a query or, if none has all its words, those that come nearest."""
    redactor = slack.services.redactor
    query = Query()
    found = []
    near = []
    try:
        query = parse_query(redactor.redact_typed(text)[: MAX_WORDS * 2])
    except Problem as problem:
        when_empty = str(problem)
    else:
        channels = await visible_channels(slack, user)
        found = await slack.services.db.browse(archive.find, channels, query, (page + 1) * PAGE + 1)
        when_empty = f"No session matches. {SYNTAX}"
        if query == Query():
            when_empty = f"There are no sessions yet. {FIRST_STEPS}"
        if not found and query == Query(words=query.words) and '"' not in query.words:
            near = await slack.services.db.read(nearest.nearest, channels, AGENTS, query.words, NEAREST)
    blocks = _render_results_head(query, in_home=in_home)
    shown = found[page * PAGE : (page + 1) * PAGE]
    for hit in shown:
        blocks += session_lines(slack, hit.row, excerpt(redactor.redact(hit.passage), query.words))
    if near:
        blocks.append(paragraph("No session has all these words. These come nearest."))
    elif not shown:
        blocks.append(paragraph(when_empty))
    for each in near:
        blocks += session_lines(slack, each.row, excerpt(redactor.redact(each.passages[0]), query.words))
    blocks += turn_pages(page, len(found) > (page + 1) * PAGE, "find", "page")
    if not in_home and not query.words:
        blocks.append(small("To find by words: /codeplot search WORDS"))
    return modal("Sessions", blocks, words=_typed(query))


def _render_results_head(query: Query, *, in_home: bool) -> list[Json]:
    """Render what stands above the results: the way back or the words that were searched for, and the filters."""
    blocks = []
    if in_home:
        blocks.append(actions(button("Back to Home", "home")))
    elif _typed(query):
        blocks.append(paragraph(f"Results for: {_typed(query)}"))
    return [*blocks, *search_form(query, with_box=in_home), DIVIDER]


def _typed(query: Query) -> str:
    """Format the part of a query that the pickers cannot show."""
    text = query.words[:MAX_WORDS]
    if query.person and not _USER_ID.fullmatch(query.person):
        text += f" person:{query.person[:80]}"
    return text.strip()


def _select(name: str, values: Sequence[str], chosen: str) -> Json:
    options = [option(f"Any {name}", ANY), *(option(value, value) for value in values)]
    initial = None
    if chosen:
        initial = values.index(chosen) + 1
    return _picker("static_select", name) | choice(options, initial)


def _build_person_picker(person: str) -> Json:
    picker = _picker("users_select", "person")
    if _USER_ID.fullmatch(person):
        picker["initial_user"] = person
    return picker


def _build_date_picker(name: str, timestamp: float | None) -> Json:
    picker = _picker("datepicker", name)
    if timestamp is not None:
        picker["initial_date"] = day_of(timestamp)
    return picker


def _picker(kind: str, name: str) -> Json:
    return {"type": kind, "action_id": action_value("find", name), "placeholder": plain(name.capitalize())}
