"""`/codeplot sessions` and `search`, and the search form that App Home shares with them."""

import hashlib
import re
from collections.abc import Sequence
from functools import partial

from bot.errors import Problem
from bot.sessions.archive.query import OUTCOMES, SYNTAX, build_excerpt, parse_query
from bot.sessions.start.create import START_COMMANDS
from bot.slack.archive.listing import read_page_number, render_page_buttons, render_session
from bot.slack.archive.modals import open_loading_modal, replace_view
from bot.slack.archive.visibility import list_visible_channels
from bot.slack.front_end import Slack
from bot.slack.payloads import Click, Command, read_carried_values
from bot.slack.views.blocks import (
    DIVIDER,
    build_action_row,
    build_button,
    build_choice,
    build_field,
    build_modal,
    build_option,
    build_paragraph,
    build_plain_text,
    build_small_print,
    build_text_box,
    encode_action,
)
from storage import archive, nearest
from storage.archive import Query
from storage.usage import format_day
from storage.values import Json

PAGE_SIZE = 10
MAX_NEAREST = 5
MAX_WORDS_CHARS = 200
ANY = "any"
FIRST_STEPS = "Type /codeplot dev in a channel to design a change, /codeplot pm for a PRD, or /codeplot run for a task."
_USER_ID = re.compile(r"[UW](?=.*\d)[A-Z0-9]+")


async def handle_command(slack: Slack, command: Command) -> None:
    """Open a modal with the sessions that match what was typed."""
    parse_query(command.text)  # A bad filter is answered where it was typed.
    await open_loading_modal(
        slack, command, partial(_build_results_view, slack, command.user, command.text, 0, in_home=False)
    )


async def refresh_results(slack: Slack, click: Click) -> None:
    """Search again after a field of the form was changed, or a page turned."""
    view = click.view or {}
    values = {name.removeprefix(encode_action("find", "")): value for name, value in click.values.items()}
    filters = [f"{name}:{value}" for name, value in values.items() if name != "words" and value and value != ANY]
    text = " ".join([*filters, str(values.get("words", read_carried_values(view).get("words", "")))])
    page = read_page_number(click)
    replace_view(
        slack, click, partial(_build_results_view, slack, click.user, text, page, in_home=view.get("type") == "home")
    )


def render_search_form(query: Query, *, with_box: bool) -> list[Json]:
    """Render the search's filters, after a box for words if `with_box`.

    A modal cannot hold a text box without a Submit button, so there the words are the command's.
    """
    filters = [
        _build_select("outcome", OUTCOMES, query.outcome),
        _build_select("agent", START_COMMANDS, query.agent),
        _build_person_picker(query.person),
        _build_date_picker("after", query.after),
        _build_date_picker("before", query.before),
    ]
    blocks = [build_action_row(*filters)]
    if with_box:
        box = build_text_box(_format_typed_part(query)) | {
            "placeholder": build_plain_text("Words, then Enter"),
            "max_length": MAX_WORDS_CHARS * 2,
        }
        field = build_field(encode_action("find", "words"), "Search", box, optional=True)
        blocks.insert(0, field | {"dispatch_action": True})
    # Slack keeps what was entered in a block until its id changes.
    state = hashlib.sha256(repr(query).encode()).hexdigest()[:8]
    return [block | {"block_id": f"{block['type']}-{state}"} for block in blocks]


async def _build_results_view(slack: Slack, user: str, text: str, page: int, *, in_home: bool) -> Json:
    """Build one page of the sessions that match a query or, if none has all its words, those that come nearest."""
    redactor = slack.services.redactor
    query = Query()
    found = []
    near = []
    try:
        query = parse_query(redactor.redact_typed(text)[: MAX_WORDS_CHARS * 2])
    except Problem as problem:
        when_empty = str(problem)
    else:
        channels = await list_visible_channels(slack, user)
        found = await slack.services.db.browse(archive.find_sessions, channels, query, (page + 1) * PAGE_SIZE + 1)
        when_empty = f"No session matches. {SYNTAX}"
        if query == Query():
            when_empty = f"There are no sessions yet. {FIRST_STEPS}"
        if not found and query == Query(words=query.words) and '"' not in query.words:
            near = await slack.services.db.read(
                nearest.find_nearest_sessions, channels, START_COMMANDS, query.words, MAX_NEAREST
            )
    blocks = _render_results_head(query, in_home=in_home)
    shown = found[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]
    for hit in shown:
        blocks += render_session(slack, hit.row, build_excerpt(redactor.redact(hit.passage), query.words))
    if near:
        blocks.append(build_paragraph("No session has all these words. These come nearest."))
    elif not shown:
        blocks.append(build_paragraph(when_empty))
    for each in near:
        blocks += render_session(slack, each.row, build_excerpt(redactor.redact(each.passages[0]), query.words))
    blocks += render_page_buttons(page, len(found) > (page + 1) * PAGE_SIZE, "find", "page")
    if not in_home and not query.words:
        blocks.append(build_small_print("To find by words: /codeplot search WORDS"))
    return build_modal("Sessions", blocks, words=_format_typed_part(query))


def _render_results_head(query: Query, *, in_home: bool) -> list[Json]:
    """Render what stands above the results: the way back or the words that were searched for, and the filters."""
    blocks = []
    if in_home:
        blocks.append(build_action_row(build_button("Back to Home", "home")))
    elif _format_typed_part(query):
        blocks.append(build_paragraph(f"Results for: {_format_typed_part(query)}"))
    return [*blocks, *render_search_form(query, with_box=in_home), DIVIDER]


def _format_typed_part(query: Query) -> str:
    """Format the part of a query that the pickers cannot show."""
    text = query.words[:MAX_WORDS_CHARS]
    if query.person and not _USER_ID.fullmatch(query.person):
        text += f" person:{query.person[:80]}"
    return text.strip()


def _build_select(name: str, values: Sequence[str], chosen: str) -> Json:
    options = [build_option(f"Any {name}", ANY), *(build_option(value, value) for value in values)]
    initial = None
    if chosen:
        initial = values.index(chosen) + 1
    return _build_picker("static_select", name) | build_choice(options, initial)


def _build_person_picker(person: str) -> Json:
    picker = _build_picker("users_select", "person")
    if _USER_ID.fullmatch(person):
        picker["initial_user"] = person
    return picker


def _build_date_picker(name: str, timestamp: float | None) -> Json:
    picker = _build_picker("datepicker", name)
    if timestamp is not None:
        picker["initial_date"] = format_day(timestamp)
    return picker


def _build_picker(kind: str, name: str) -> Json:
    return {"type": kind, "action_id": encode_action("find", name), "placeholder": build_plain_text(name.capitalize())}
