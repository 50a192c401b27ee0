"""Give an agent the decisions that it has not seen: at the start, after a read, and before an edit."""

import json
import os
from collections.abc import Sequence

from bot.coding_agents.delivery import BRIEF, TITLE_ONLY, Decision, format_delivery, select_fitting
from bot.coding_agents.hook.answer import Answer, describe_failure
from bot.coding_agents.hook.event import Event
from bot.coding_agents.hook.index import Index, load_index
from bot.coding_agents.hook.session import Session, StartingPoint
from bot.coding_agents.hook.work_trees import WorkTree, find_work_trees
from bot.register.scope.matching import Governing

_AT_THE_START = "Codeplot: the team has recorded these decisions for the whole repository."
_AFTER_A_READ = "Codeplot: the team has recorded these decisions for what you just read."
_BEFORE_AN_EDIT = (
    "Codeplot held this edit once, to show the team's decisions for it. If it keeps to them, make it again as it is."
)
_IN_THE_SAME_BATCH = (
    "Codeplot held this edit once, since it was sent before you could read the team's decisions for it. They came with "
    "the result of an earlier call. If it keeps to them, make it again as it is."
)
_NEW_CONTEXT_SOURCES = ("compact", "clear")
_MAX_PATH_BYTES = 80


def answer_start(event: Event, trees: list[WorkTree]) -> Answer:
    """Save the starting point, unless the session has one, and list the decisions for the whole repository."""
    from bot.coding_agents.hook.starting_point import save_starting_point

    sessions = [Session(tree, event) for tree in trees]
    for session in sessions:
        if not session.has_start:
            save_starting_point(session)
        session.remove_old_sessions()
    if event.fields.get("source") in _NEW_CONTEXT_SOURCES:
        sessions[-1].context.clear()
    is_new = event.fields.get("source") == "startup"
    # Inferred scopes follow the code, whose edits the index does not watch.
    indexes = [load_index(tree, _name_repo(tree, event), rebuild=is_new) for tree in trees]
    decisions = []
    for index in indexes:
        everywhere = [scope for scope in index.scopes if scope.is_whole_repository]
        everywhere.sort(key=lambda scope: not scope.is_declared)
        decisions += [index.get_decision(scope.record, scope.is_declared) for scope in everywhere]
    text = _deliver(sessions[-1], _AT_THE_START, decisions, "codeplot decisions for .", TITLE_ONLY)
    return Answer(text, _describe_new_failures(sessions[-1], event, indexes))


def answer_tool(event: Event, files: list[tuple[WorkTree, str]]) -> Answer:
    """Give the decisions that govern some files, each of which comes with a work tree that holds it."""
    indexes = {tree: load_index(tree, _name_repo(tree, event)) for tree in dict.fromkeys(tree for tree, _ in files)}
    home = Session((find_work_trees(event.folder) or [files[0][0]])[-1], event)
    for tree, index in indexes.items():
        session = Session(tree, event)
        if not session.has_start:
            session.save_start(StartingPoint(index.head, {}))
        if event.is_edit:
            home.add_edited_root(tree.root)

    found: list[tuple[Governing, Index, str]] = []
    for tree, file in files:
        found += [(each, indexes[tree], file) for each in indexes[tree].find_governing(tree.format_path(file))]
    found.sort(key=lambda each: -each[0].specificity)
    text = ""
    if found:
        decisions = [index.get_decision(each.record, each.is_declared) for each, index, _ in found]
        opening = _BEFORE_AN_EDIT if event.is_edit else _AFTER_A_READ
        command = _format_listing_command({file for _, _, file in found}, event.folder)
        text = _deliver(home, opening, decisions, command, BRIEF)
        if event.is_edit and home.reports_batches and any(home.unread.has(*_identify(each)) for each in decisions):
            # The same edit is never held twice, even if the end of the batch is not reported.
            is_first_try = home.unread.add(json.dumps(event.fields["tool_input"], sort_keys=True))
            if is_first_try and not text:
                text = _IN_THE_SAME_BATCH
    return Answer(text, _describe_new_failures(home, event, list(indexes.values())))


def _name_repo(tree: WorkTree, event: Event) -> str:
    """Name a work tree as `--repo` takes it, such as a submodule by its folder. The agent's own has no name."""
    if tree in find_work_trees(event.folder)[:1]:
        return ""
    return os.path.relpath(tree.root, os.path.realpath(event.folder))


def _deliver(session: Session, opening: str, decisions: Sequence[Decision], command: str, shortest: int) -> str:
    """Format those of the decisions that are new to the agent, and mark them as seen.

    Only the ones that fit into a first delivery call for one. Else a file with many would be refused time after time.
    """
    distinct: dict[tuple[str, ...], Decision] = {}
    for decision in decisions:
        distinct.setdefault(_identify(decision), decision)
    foremost = select_fitting(list(distinct.values()), shortest)
    if all(session.context.has(*_identify(decision)) for decision in foremost):
        return ""
    unseen = [decision for key, decision in distinct.items() if not session.context.has(*key)]
    fitting = select_fitting(unseen, shortest)
    shown = [decision for decision in fitting if session.context.add(*_identify(decision))]
    if not shown:
        return ""
    if opening != _AT_THE_START:
        for decision in shown:
            session.unread.add(*_identify(decision))
    return format_delivery(opening, shown, len(unseen) - len(fitting), command)


def _identify(decision: Decision) -> tuple[str, ...]:
    """Give what a decision is known by. One whose words have changed is new."""
    return decision.name, decision.title, decision.gist, decision.guards


def _format_listing_command(files: set[str], folder: str) -> str:
    """Format the command that lists a file's decisions. A path is the repository's text, so only a plain one shows."""
    path = os.path.relpath(min(files), os.path.realpath(folder))
    is_plain = all(character.isalnum() or character in "/._-" for character in path) and not path.startswith("-")
    if len(files) > 1 or len(path.encode(errors="replace")) > _MAX_PATH_BYTES or not is_plain:
        path = "PATH"
    return f"codeplot decisions for {path}"


def _describe_new_failures(session: Session, event: Event, indexes: list[Index]) -> str:
    """Say what could not be read, once for each kind of event."""
    failures = " ".join(failure for index in indexes for failure in index.failures)
    if failures and session.told.add(event.name, failures):
        return describe_failure(failures[:1_000])
    return ""
