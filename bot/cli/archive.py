"""`codeplot sessions` and `codeplot stats`: the archive, for its operator, who sees every channel."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import exit_on_problem, print_text, run_with_store
from bot.errors import Problem
from bot.wording import format_time

if TYPE_CHECKING:
    from bot.sessions.archive.selection import Selection
    from bot.sessions.archive.transcript import Transcript, TranscriptMessage
    from bot.settings.schema import Settings
    from bot.wiring import Store
    from storage.sessions import SessionRow

app = typer.Typer(help="List, search, read, export and delete sessions.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="As `list` shows it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int | None, typer.Option(min=1, max=10_000, help="How many to show: 50, or 10000 with --json.")]


class Format(StrEnum):
    MD = "md"
    JSONL = "jsonl"
    HTML = "html"


@app.command("list")
def list_sessions(as_json: AsJson = False, limit: Limit = None) -> None:
    """Show sessions, the most recently active first."""
    _print_found_sessions(
        "", as_json, limit, "There are no sessions yet. Start one with /codeplot dev, or here: codeplot dev"
    )


# A word such as `--force` is something to search for.
@app.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def search(words: Annotated[list[str], typer.Argument()], as_json: AsJson = False, limit: Limit = None) -> None:
    """Find sessions by words, and by outcome:, agent:, person:, after: and before:."""
    _print_found_sessions(" ".join(words), as_json, limit, "No session matches.")


@app.command()
def show(session_id: Id) -> None:
    """Print a session's transcript."""
    transcript = _load_transcript(session_id)
    print_text("\n\n".join([_format_heading(transcript), *map(_format_message, transcript.messages)]))


@app.command()
def replay(session_id: Id) -> None:
    """Print a transcript one message at a time. On a terminal, Enter goes on and q stops."""
    import sys

    transcript = _load_transcript(session_id)
    stepwise = sys.stdin.isatty() and sys.stdout.isatty()
    print_text(_format_heading(transcript))
    if stepwise:
        print_text("\nEnter shows the next message, and q stops.")
    for number, message in enumerate(transcript.messages, 1):
        if stepwise and typer.getchar() in ("q", "Q"):
            return
        print_text(f"\n[{number}/{len(transcript.messages)}] {_format_message(message)}")


@app.command()
def export(session_id: Id, form: Annotated[Format, typer.Option("--format")] = Format.MD) -> None:
    """Write a session to standard output as Markdown, JSONL or one HTML file."""
    from bot.sessions.archive.exports import FORMATS

    _print_file(FORMATS[form](_load_transcript(session_id)))


@app.command()
def delete(session_id: Id, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Delete a session for good, with its search entries and memories. On a terminal it asks first."""
    import sys

    from bot.repository.clones.checkout_store import Checkouts
    from bot.sessions.archive.delete import delete_session

    row = run_with_store(lambda _, store: _find_session(store, session_id))
    if sys.stdin.isatty() and not yes:
        print_text(f"{row.id}  {row.title}")
        typer.confirm("Delete this session for good?", abort=True)
    run_with_store(lambda settings, store: delete_session(store.db, Checkouts(settings.data_dir), row.id))
    print_text(f"Deleted {row.id}.")


def stats(
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="A date such as 2026-01-31, or a duration such as 30d.")
    ] = "all",
    repo: Annotated[str | None, typer.Option(metavar="R", help="One repository: its name, URL or path.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="ID", help="One Slack channel, such as C012AB3CD.")] = None,
    html: Annotated[bool, typer.Option("--html", help="Print the dashboard, as one HTML file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show outcomes, pull requests, failures, waiting and cost."""
    import json

    from bot.sessions.archive.dashboard.page import render_dashboard
    from bot.sessions.archive.statistics import compute_statistics, describe_statistics

    with exit_on_problem():
        if html and as_json:
            raise Problem("Choose one of --html and --json.")
        selection = _read_selection(since, repo, channel)

    async def work(_: "Settings", store: "Store") -> None:
        statistics = await store.db.read(compute_statistics, selection)
        if html:
            _print_file(render_dashboard(statistics, selection, store.redactor))
        elif as_json:
            typer.echo(json.dumps(statistics.figures, indent=2))
        else:
            sections = describe_statistics(statistics.figures)
            print_text("\n\n".join("\n  ".join([title, *(lines or ["none"])]) for title, lines in sections.items()))

    run_with_store(work)


def _read_selection(since: str, repo: str | None, channel: str | None) -> "Selection":
    import re
    from dataclasses import replace

    from bot.sessions.archive.selection import Selection, parse_repo_choice, parse_since

    selection = Selection(since=parse_since(since))
    if repo is not None:
        selection = replace(selection, repo=parse_repo_choice(repo))
    if channel is not None:
        if not re.fullmatch(r"[CDG][A-Z0-9_]+", channel):
            raise Problem("--channel takes a channel's id, such as C012AB3CD. Slack shows it in the channel's details.")
        selection = replace(selection, channels=[channel], place=f"in the channel {channel}")
    return selection


def _print_file(content: str) -> None:
    """Print a file as bytes, because it is UTF-8 whatever the terminal's encoding is."""
    from bot.terminal.inert import make_inert

    typer.echo(make_inert(content).encode(errors="replace"), nl=False)


def _print_found_sessions(text: str, as_json: bool, limit: int | None, if_none: str) -> None:
    """Search the archive and print the sessions found, or else the sentence `if_none`."""
    import json

    from bot.sessions.archive.query import parse_query
    from storage import archive

    with exit_on_problem():
        query = parse_query(text)
    default_limit = 10_000 if as_json else 50
    most = limit or default_limit

    async def work(_: "Settings", store: "Store") -> None:
        found = await store.db.read(archive.find_sessions, None, query, most + 1)
        shown = found[:most]
        if as_json:
            print_text(json.dumps([_build_session_json(store, hit.row) for hit in shown], indent=2))
        elif shown:
            print_text("\n".join(_format_hit(store, hit.row, hit.passage, query.words) for hit in shown))
        else:
            print_text(if_none)
        if len(found) > most:
            print_text("There are more. Raise --limit, or narrow the search with before:DATE.", err=True)

    run_with_store(work)


def _build_session_json(store: "Store", row: "SessionRow") -> dict[str, object]:
    from bot.sessions.archive.exports import format_timestamp

    fields = {name: getattr(row, name) for name in ("id", "agent", "state", "outcome", "channel", "owner")}
    return fields | {"title": store.redactor.redact(row.title), "updated": format_timestamp(row.updated_at)}


def _format_hit(store: "Store", row: "SessionRow", passage: str, words: str) -> str:
    """Format a session's line in a listing, and under it the passage that matched the search, if one did."""
    from bot.sessions.archive.query import build_excerpt, format_state, format_title

    redact = store.redactor.redact
    text = (
        f"{row.id}  {format_time(row.updated_at)}  {row.agent:<3}  {format_state(row):<19}  {redact(format_title(row))}"
    )
    if matched := build_excerpt(redact(passage), words, 100):
        text += f"\n    {matched}"
    return text


async def _find_session(store: "Store", session_id: str) -> "SessionRow":
    """Find a session by the id that was typed. Raises Problem if there is none, or it is a subagent."""
    from storage import sessions

    row = await store.db.read(sessions.get, session_id.strip().lower())
    if row is None or row.parent_id:
        raise Problem("No session has that id. See: codeplot sessions list")
    return row


def _load_transcript(session_id: str) -> "Transcript":
    from bot.sessions.archive.transcript import read_transcript

    async def work(_: "Settings", store: "Store") -> "Transcript":
        return await store.db.read(read_transcript, await _find_session(store, session_id), store.redactor)

    return run_with_store(work)


def _format_heading(transcript: "Transcript") -> str:
    """Format a session's title, with a line under it for each fact, such as its owner and state."""
    from bot.sessions.archive.query import format_title

    return "\n".join(
        [format_title(transcript.row), *(f"{name:<12}{value}" for name, value in transcript.facts.items())]
    )


def _format_message(message: "TranscriptMessage") -> str:
    # Indented, so that no line of a message can pass for another speaker's.
    lines = [*message.text.splitlines(), *(f"│ {line}" for line in message.attached.splitlines())]
    return "\n  ".join([f"{message.byline} · {format_time(message.at)}", *lines])
