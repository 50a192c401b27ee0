"""What coding agents are told of a repository: which decision governs which paths, and in what words."""

from collections import defaultdict
from typing import NamedTuple

from bot.coding_agents.delivery import Decision
from bot.guards.governing import read_scopes
from bot.guards.rulebook import Rulebook
from bot.register.register import Register
from bot.register.scope.matching import Scope
from bot.repository.reading.versions import FileSet


class Governance(NamedTuple):
    scopes: list[Scope]
    decisions: dict[str, Decision]
    """By the name of each record that has a scope, in the order of `scopes`."""


def read_governance(version: FileSet, register: Register, rulebook: Rulebook) -> Governance:
    """Work out the scopes of the records in force. Raises Problem for a bad config."""
    scopes = read_scopes(version, register, rulebook)
    declared = {scope.record for scope in scopes if scope.is_declared}
    messages: dict[str, dict[str, None]] = defaultdict(dict)
    for guard in rulebook.in_force:
        messages[guard.record][guard.message] = None
    decisions = {}
    for name in dict.fromkeys(scope.record for scope in scopes):
        # A guard may name a record that lies outside the folders in which the register looks.
        entry = register.by_name.get(name) or rulebook.records[name]
        guards = " ".join(messages[name])
        decisions[name] = Decision(name, entry.title, entry.gist, guards, name not in declared)
    return Governance(scopes, decisions)
