"""`codeplot decisions` and `codeplot mcp`: a repository's register, with no settings, key or database."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import exit_on_problem, print_text

if TYPE_CHECKING:
    from bot.register.entry import RecordEntry
    from bot.register.local import OpenDecisions
    from bot.register.register import Register

app = typer.Typer(help="List, search and read a repository's decision records.")

RepoOption = Annotated[
    str | None, typer.Option("--repo", metavar="R", help="A path, a URL or owner/name. By default, this folder's.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print an array of objects.")]
StatusOption = Annotated[str | None, typer.Option("--status", help="Only records of this status, such as accepted.")]
NO_RECORDS = (
    "I found no decision records here. `codeplot decisions suggest` finds likely decisions in the history, "
    "and `codeplot survey` records them."
)


@app.callback(invoke_without_command=True)
def _list_by_default(
    context: typer.Context, repo: RepoOption = None, status: StatusOption = None, as_json: JsonOption = False
) -> None:
    if context.invoked_subcommand is None:
        list_records(repo, status, as_json)
    else:  # An option may also stand before the subcommand.
        context.default_map = {context.invoked_subcommand: context.params}


@app.command("list")
def list_records(repo: RepoOption = None, status: StatusOption = None, as_json: JsonOption = False) -> None:
    """List every record, folder by folder."""
    with _open_decisions(repo) as opened:
        register = opened.register
        entries = register.list_records(status=status)
    if as_json:
        _print_json(entries)
        return
    lines = []
    heading = None
    for entry in entries:
        if (its_heading := _format_heading(entry, opened.sources.ages)) != heading:
            heading = its_heading
            lines.append(heading)
        number = "" if entry.number is None else str(entry.number)
        if number and entry.source:
            number = f"{entry.source}:{number}"
        line = f"{number:>6}  {entry.status:<10}  {entry.date or ''!s:<10}  {entry.title}"
        if entry.superseded_by or entry.problem or entry.has_unreadable_status:
            line += f" ({register.describe_status(entry)})"
        lines.append(line)
    print_text("\n".join(lines) or _explain_no_results(register))


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS", help="A plain question, or a few words.")],
    repo: RepoOption = None,
    status: StatusOption = None,
    limit: Annotated[int, typer.Option(min=1)] = 10,
    as_json: JsonOption = False,
) -> None:
    """Find the records that bear on a question, the best first."""
    from bot.register.register import format_full_name

    with _open_decisions(repo) as opened:
        register = opened.register
        entries = register.list_records(" ".join(words), status)[:limit]
    if as_json:
        _print_json(entries)
        return
    found = [
        f"{format_full_name(each)} ({register.describe_status(each)})\n    {each.name}\n    {each.gist}"
        for each in entries
    ]
    print_text("\n\n".join(found) or _explain_no_results(register))


@app.command()
def show(
    wanted: Annotated[str, typer.Argument(metavar="ID", help="A number, a path, or a name such as arch:17.")],
    repo: RepoOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a record, after a line on where it stands."""
    from bot.register import register as registers

    with _open_decisions(repo) as opened:
        register = opened.register
        entry = register.find_record(wanted)
    if as_json:
        typer.echo(json.dumps([registers.build_record_json(entry) | {"text": register.read_text(entry)}], indent=2))
    else:
        print_text(
            f"{entry.name} ({register.describe_status(entry)})\n\n{entry.problem or register.read_text(entry).rstrip()}"
        )


@app.command("for")
def list_governing(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A file or a folder. It need not exist yet.")],
    repo: RepoOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the records in force that govern a file or folder, the most specific first."""
    from bot.register.register import build_record_json, format_full_name

    with _open_decisions(repo) as opened:
        wanted = opened.resolve_path(path)
        found = [(entry, origin, "") for entry, origin in _find_governing(opened, wanted)]
    if submodule := opened.find_submodule(wanted):
        folder, within = submodule
        with _open_decisions(str(folder)) as inner:
            found[:0] = [(entry, origin, str(folder)) for entry, origin in _find_governing(inner, within)]
    objects = []
    shown = []
    for entry, origin, home in found:
        objects.append(build_record_json(entry) | {"scope": origin})
        name = entry.name
        if home:
            objects[-1]["folder"] = home
            name += f" in {home}"
        shown.append(f"{format_full_name(entry)} ({origin} scope)\n    {name}\n    {entry.gist}")
    if as_json:
        typer.echo(json.dumps(objects, indent=2))
    elif found:
        print_text("\n\n".join(shown))
    elif opened.register.entries:
        print_text(f"I found no record in force that governs {wanted or 'this repository'}.")
    else:
        print_text(NO_RECORDS)


@app.command(add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def suggest(context: typer.Context, repo: RepoOption = None, as_json: JsonOption = False) -> None:
    """Find the changes in the history that look like decisions, the best first."""
    from bot.cli.suggestions import run_suggest

    arguments = list(context.args)
    if repo:
        arguments.append(f"--repo={repo}")
    if as_json:
        arguments.append("--json")
    raise typer.Exit(run_suggest(arguments))


@app.command()
def lint(repo: RepoOption = None, as_json: JsonOption = False) -> None:
    """Find what makes the register untrue, such as a number used twice or a dead link. Exit 1 if there is any."""
    from bot.register.lint.linting import lint_register, summarize_lint

    with _open_decisions(repo) as opened:
        findings = lint_register(opened.register, opened.files)
    if as_json:
        typer.echo(json.dumps([finding._asdict() for finding in findings], indent=2))
    elif findings or opened.register.entries:
        lines = [f"{each.path}:{each.line}: {each.kind}: {each.message}" for each in findings]
        print_text("\n".join([*lines, summarize_lint(opened.register, findings)]))
    else:
        print_text(NO_RECORDS)
    if findings:
        raise typer.Exit(1)


@app.command()
def sync(repo: RepoOption = None) -> None:
    """Fetch the repositories that .codeplot/config.yml inherits from, with your own git credentials."""
    from bot.cli.syncing import sync_sources

    with exit_on_problem():
        sync_sources(repo)


def mcp(repo: RepoOption = None) -> None:
    """Serve the register and the check to a coding agent, as an MCP server on standard input and output."""
    from bot.mcp_server.server import serve

    with exit_on_problem():
        serve(repo)


@contextmanager
def _open_decisions(repo: str | None) -> "Iterator[OpenDecisions]":
    """Open a repository, and warn of each source that is missing or may be out of date. A Problem ends the command."""
    from bot.register.local import LocalRepository

    with exit_on_problem(), LocalRepository.locate(repo).open_decisions() as opened:
        for warning in opened.warnings:
            print_text(warning, err=True)
        yield opened


def _find_governing(opened: "OpenDecisions", path: str) -> "list[tuple[RecordEntry, str]]":
    """Find the records that govern a path, each with the origin of its scope, and warn of bad guards."""
    from bot.guards.governing import find_records_for
    from bot.guards.inheriting import read_joined_rulebook

    rulebook = read_joined_rulebook(opened.files, opened.sources.open_source, opened.sources.repo_names)
    for failure in rulebook.failures:
        if failure.source not in opened.inheritance.missing:  # That was warned of already.
            print_text(str(failure), err=True)
    return find_records_for(path, opened.files, opened.register, rulebook)


def _format_heading(entry: "RecordEntry", ages: dict[str, str]) -> str:
    """Name a record's folder or log and, if it is inherited, its source and the age of the copy."""
    heading = f"{entry.folder or '.'}/"
    if entry.folder == entry.path:
        heading = entry.path
    if entry.source:
        heading = f"{entry.source}:{heading}"
    if entry.source in ages:
        heading += f" (fetched {ages[entry.source]})"
    return heading


def _explain_no_results(register: "Register") -> str:
    if register.entries:
        return "No record matches."
    return NO_RECORDS


def _print_json(entries: "list[RecordEntry]") -> None:
    from bot.register.register import build_record_json

    typer.echo(json.dumps([build_record_json(entry) for entry in entries], indent=2))
