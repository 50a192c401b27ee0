"""The five tools of `codeplot mcp`. Each call reads the files as they are then, and none changes anything."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, ParamSpec, TypeVar

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from bot.errors import Problem
from bot.guards import reports
from bot.guards.governing import find_records_for, list_files_inside
from bot.guards.guard import Guard
from bot.guards.inheriting import read_joined_rulebook
from bot.guards.scope import is_in_scope
from bot.guards.working_tree import check_folder
from bot.mcp_server.pages import Json, select_page, select_text_page
from bot.mcp_server.places import Locator, Place, describe_work_trees
from bot.mcp_server.roots import Roots
from bot.register.entry import RecordEntry
from bot.register.local import LocalRepository, OpenDecisions
from bot.register.register import Register, build_record_json
from bot.register.scope.matching import find_governing
from bot.register.scope.reading import read_record_scopes
from bot.repository.reading.patterns import Globs

P = ParamSpec("P")
T = TypeVar("T")

LIST_PAGE_CHARACTERS = 70_000
MAX_CITED_PATHS = 200
MAX_FOUND_RECORDS = 10
INSTRUCTIONS = (
    "This repository keeps its design decisions as records. Before you change a file, call decisions_for with its "
    "absolute path. Before you choose a library, a pattern or an architecture, call search_decisions: the team may "
    "have decided it, or rejected it. Only a record that is `in_force` binds you. Before you finish, call "
    "check_changes, and mend what it reports or tell the user why the decision no longer fits."
)


Page = Annotated[int, Field(ge=1)]
Folder = Annotated[str | None, Field(description="The absolute path of the checkout or worktree in which you work.")]


class Tools:
    """The tools that the server offers. Each public method's name and docstring are what a coding agent sees."""

    def __init__(self, repo: str | None) -> None:
        self._locator = Locator(repo)

    def list_decisions(self, roots: Roots, status: str | None = None, page: Page = 1, folder: Folder = None) -> Json:
        """List the decision records, up to 200 to a page, or those of one status such as `accepted` or `rejected`."""
        repository = self._locator.locate_repository(roots, folder)
        register, warnings = _read_register(repository)
        entries = register.list_records(status=status)
        shown = select_page({"decisions": [_summarize_record(entry) for entry in entries]}, page, LIST_PAGE_CHARACTERS)
        return {"total": len(entries), "page": page} | shown | warnings | describe_work_trees(repository)

    def search_decisions(self, roots: Roots, query: str, folder: Folder = None) -> Json:
        """Find the records that bear on a plain question, such as "why do we use Redis?", the best first."""
        repository = self._locator.locate_repository(roots, folder)
        register, warnings = _read_register(repository)
        entries = register.list_records(query)[:MAX_FOUND_RECORDS]
        found = [_summarize_record(entry) | {"gist": entry.gist} for entry in entries]
        return {"decisions": found} | warnings | describe_work_trees(repository)

    def read_decision(self, roots: Roots, id: str | int, page: Page = 1, folder: Folder = None) -> Json:
        """Read one record, by its number or its path, or an inherited one as `arch:17`. A long one comes in pages."""
        wanted = str(id)
        if Path(wanted).is_absolute():
            repository, wanted = self._locator.locate_path(roots, wanted)[0]
        else:
            repository = self._locator.locate_repository(roots, folder)
        register, warnings = _read_register(repository)
        entry = register.find_record(wanted)
        facts = build_record_json(entry)
        if len(entry.cites) > MAX_CITED_PATHS:
            facts |= {"cites": facts["cites"][:MAX_CITED_PATHS], "cites_left_out": len(entry.cites) - MAX_CITED_PATHS}
        return facts | select_text_page(register.read_text(entry), page) | warnings

    def decisions_for(self, roots: Roots, path: str, page: Page = 1) -> Json:
        """The records in force that govern a file or folder, the most specific first, and its guards. It may be new."""
        *inner, outer = self._locator.locate_path(roots, path)
        lists = _find_applying(outer)
        for place in inner:
            for name, items in _find_applying(place, {"folder": str(place.repository.folder)}).items():
                lists[name] = [*items, *lists.get(name, [])]
        return select_page(lists, page) | describe_work_trees(outer.repository)

    def check_changes(self, roots: Roots, base: str | None = None, page: Page = 1, folder: Folder = None) -> Json:
        """Check the working tree against the guards. Reports what is new since `base`, by default HEAD."""
        repository = self._locator.locate_repository(roots, folder)
        if repository.commit is not None:
            raise Problem("This server reads a remote repository, which has no working tree to check.")
        report = check_folder(repository.folder, base or "HEAD")
        totals = {"summary": reports.summarize_report(report), "guards_checked": len(report.checked)}
        lists: Json = {
            "bad_guards": [str(failure) for failure in report.failures],
            "breaches": reports.build_json_report(report),
            "notes": report.notes,
        }
        return totals | select_page(lists, page) | describe_work_trees(repository)


def _read_register(repository: LocalRepository) -> tuple[Register, Json]:
    """Read a repository's register, and the fields that tell an agent what it may lack."""
    with repository.open_decisions() as opened:
        return opened.register, _build_warnings(opened)


def _build_warnings(opened: OpenDecisions) -> Json:
    if not opened.warnings:
        return {}
    return {"warnings": opened.warnings}


def _find_applying(place: Place, label: Json | None = None) -> Json:
    """Find the guards and records that apply to a place, the most specific first. Each gets the `label`'s fields."""
    label = label or {}
    with place.repository.open_decisions() as opened:
        register = opened.register
        rulebook = read_joined_rulebook(opened.files, opened.sources.open_source, opened.sources.repo_names)
        warnings = _build_warnings(opened)
        inside = list_files_inside(place.path, opened.files.paths)
        governing = find_records_for(place.path, opened.files, register, rulebook)
        unreadable = [entry for entry in register.entries if entry.has_unreadable_status]
        might_govern = find_governing(read_record_scopes(unreadable, register, opened.files), place.path, inside)
    guards = [guard for guard in rulebook.in_force if any(_is_guarded(guard, file) for file in [place.path, *inside])]
    lists: Json = {
        "guards": [{"guard": guard.name, "record": guard.record, "message": guard.message} | label for guard in guards],
        "bad_guards": [str(failure) for failure in rulebook.failures],
        "decisions": [
            _summarize_record(entry) | {"gist": entry.gist, "scope": origin} | label for entry, origin in governing
        ],
    }
    if might_govern:
        lists["unreadable_statuses"] = [
            _summarize_record(register.by_name[each.record]) | label for each in might_govern
        ]
    return lists | warnings


def serve(repo: str | None) -> None:
    """Serve the tools over standard input and output.

    It starts even outside a repository, so that the agent learns the cause from a tool and not from a dead server.
    """
    server = MCPServer("codeplot", instructions=INSTRUCTIONS, log_level="WARNING")
    tools = Tools(repo)
    reading = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    offered: list[Callable[..., Json]] = [
        tools.list_decisions,
        tools.search_decisions,
        tools.read_decision,
        tools.decisions_for,
        tools.check_changes,
    ]
    for tool in offered:
        server.add_tool(_wrap_problems(tool), annotations=reading)
    server.run("stdio")


def _wrap_problems(tool: Callable[P, T]) -> Callable[P, T]:
    """Wrap a tool so that a Problem reaches the agent as a tool error, with its message."""

    @wraps(tool)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return tool(*args, **kwargs)
        except Problem as problem:
            raise ToolError(str(problem)) from None

    return call


def _is_guarded(guard: Guard, path: str) -> bool:
    """Return whether a guard applies to a file. One that forbids paths applies only to those paths."""
    if isinstance(guard.matcher, Globs) and not guard.matcher.matches_path(path):
        return False
    return is_in_scope(guard, path)


def _summarize_record(entry: RecordEntry) -> Json:
    whole = build_record_json(entry)
    fields: tuple[str, ...] = ("path", "number", "title", "status", "date", "supersedes", "superseded_by", "in_force")
    if entry.source is not None:
        whole["id"] = entry.name
        fields += ("id", "source")
    if entry.amended_by:
        fields += ("amended_by",)
    if entry.has_unreadable_status:
        return {name: whole[name] for name in (*fields, "status_text")}
    return {name: whole[name] for name in fields}
