"""The five tools of `codeplot mcp`. Each call reads the files as they are then, and none changes anything."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from bot.errors import Problem
from bot.guards import reports
from bot.guards.guard import Guard
from bot.guards.rulebook import read_rulebook
from bot.guards.scope import is_in_scope
from bot.guards.working_tree import check_folder
from bot.register.entry import RecordEntry
from bot.register.local import LocalRepository
from bot.register.register import Register, build_record_json
from bot.repository.reading.patterns import Globs
from bot.repository.tree import clean_path

Json = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")

RECORDS_PER_PAGE = 200
MAX_FOUND_RECORDS = 10
INSTRUCTIONS = (
    "This repository keeps its design decisions as records. Before you change a file, call decisions_for with its "
    "path. Before you choose a library, a pattern or an architecture, call search_decisions: the team may have decided "
    "it, or rejected it. Only a record that is `in_force` binds you. Before you finish, call check_changes, and mend "
    "what it reports or tell the user why the decision no longer fits."
)


class Tools:
    """The tools that the server offers. Each public method's name and docstring are what a coding agent sees."""

    def __init__(self, repo: str | None) -> None:
        self._repo = repo

    def list_decisions(self, status: str | None = None, page: Annotated[int, Field(ge=1)] = 1) -> Json:
        """List the decision records, 200 to a page, or those of one status such as `accepted` or `rejected`."""
        entries = self._read_register().list_records(status=status)
        shown = entries[(page - 1) * RECORDS_PER_PAGE : page * RECORDS_PER_PAGE]
        return {"total": len(entries), "page": page, "decisions": [_summarize_record(entry) for entry in shown]}

    def search_decisions(self, query: str) -> Json:
        """Find the records that bear on a plain question, such as "why do we use Redis?", the best first."""
        return {
            "decisions": [
                _summarize_record(entry) | {"gist": entry.gist}
                for entry in self._read_register().list_records(query)[:MAX_FOUND_RECORDS]
            ]
        }

    def read_decision(self, id: str | int) -> Json:
        """Read one record whole, by its number or its path."""
        register = self._read_register()
        entry = register.find_record(str(id))
        return build_record_json(entry) | {"text": register.read_text(entry)}

    def decisions_for(self, path: str) -> Json:
        """The records in force that cite or guard a file or folder, and the guards on it. The file may be new."""
        place = LocalRepository.locate(self._repo)
        if os.path.isabs(path) and Path(path).resolve().is_relative_to(place.folder):
            path = str(Path(path).resolve().relative_to(place.folder))
        path = clean_path(path)
        with place.open_files() as version:
            register = Register.read(version)
            rulebook = read_rulebook(version)
            files = [path, *(file for file in version.paths if not path or file.startswith(f"{path}/"))]
        citing = register.find_records_citing(path)
        entries = {entry.path: entry for entry in citing if entry.in_force}
        applying = []
        for guard in rulebook.in_force:
            if any(_is_guarded(guard, file) for file in files):
                applying.append({"guard": guard.name, "record": guard.record, "message": guard.message})
                entries[guard.record] = register.by_path.get(guard.record, rulebook.records[guard.record])
        answer: Json = {
            "decisions": [_summarize_record(entry) | {"gist": entry.gist} for entry in entries.values()],
            "guards": applying,
            "bad_guards": [str(failure) for failure in rulebook.failures],
        }
        if unreadable := [_summarize_record(entry) for entry in citing if entry.has_unreadable_status]:
            answer["unreadable_statuses"] = unreadable
        return answer

    def check_changes(self, base: str | None = None) -> Json:
        """Check the working tree against the guards. Reports what is new since `base`, by default HEAD."""
        place = LocalRepository.locate(self._repo)
        if place.commit is not None:
            raise Problem("This server reads a remote repository, which has no working tree to check.")
        report = check_folder(place.folder, base or "HEAD")
        return {
            "summary": reports.summarize_report(report),
            "breaches": reports.build_json_report(report),
            "guards_checked": len(report.checked),
            "bad_guards": [str(failure) for failure in report.failures],
            "notes": report.notes,
        }

    def _read_register(self) -> Register:
        with LocalRepository.locate(self._repo).open_files() as version:
            return Register.read(version)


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
    fields = ("path", "number", "title", "status", "date", "supersedes", "superseded_by", "in_force")
    if entry.has_unreadable_status:
        return {name: whole[name] for name in (*fields, "status_text")}
    return {name: whole[name] for name in fields}
