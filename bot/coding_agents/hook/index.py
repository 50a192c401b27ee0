"""A work tree's scopes and decisions, kept in a file so that a hook need not read the records."""

from itertools import accumulate
from typing import Any

from bot.coding_agents.delivery import Decision
from bot.coding_agents.hook.state_files import list_watched_names, load_json, read_stamp, save_json
from bot.coding_agents.hook.work_trees import WorkTree
from bot.register.scope.matching import Governing, Scope, find_governing


class Index:
    def __init__(self, repo: str, saved: dict[str, Any]) -> None:
        self._repo = repo
        self.head: str = saved["head"]
        self.scopes = list(map(Scope._make, saved["scopes"]))
        self.failures: list[str] = saved["failures"]
        self._decisions = saved["decisions"]
        self._is_literal: list[bool] = saved["is_literal"]

    def find_governing(self, path: str) -> list[Governing]:
        """Find the records that govern a file. Most scopes only list places, and are ruled out without matching."""
        places = set(accumulate(f"/{name}" for name in path.split("/")))
        candidates = [
            scope
            for scope, is_literal in zip(self.scopes, self._is_literal, strict=True)
            if not is_literal or not places.isdisjoint(scope.globs)
        ]
        return find_governing(candidates, path)

    def get_decision(self, name: str, is_declared: bool) -> Decision:
        return Decision._make(self._decisions[name])._replace(is_inferred=not is_declared, repo=self._repo)


def load_index(tree: WorkTree, repo: str, *, rebuild: bool = False) -> Index:
    """Load the index, whose decisions are to name `repo`. It is built again if what it was made from has changed."""
    saved = load_json(tree.index_file)
    made_by = [tree.root, read_stamp(__file__)]  # An upgrade of Codeplot writes this file anew.
    if rebuild or not isinstance(saved, dict) or saved.get("made_by") != made_by or not _is_current(tree, saved):
        from bot.coding_agents.hook.indexing import build_index

        saved = build_index(tree) | {"made_by": made_by}
        save_json(tree.index_file, saved)
    return Index(repo, saved)


def _is_current(tree: WorkTree, saved: dict[str, Any]) -> bool:
    if any(read_stamp(file) != stamp for file, stamp in saved["files"].items()):
        return False
    for folder, (stamp, names) in saved["folders"].items():
        if read_stamp(folder) != stamp and list_watched_names(folder, tuple(saved["endings"])) != names:
            return False
    return True
