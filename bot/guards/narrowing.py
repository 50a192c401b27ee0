"""Find how a change makes a guard weaker. What cannot be shown to be at least as wide counts as narrower."""

import re
from collections.abc import Iterable, Iterator

from bot.guards.comparing import Renames
from bot.guards.guard import Guard, SyntaxRule
from bot.guards.scope import is_covered_by_globs, is_in_scope
from bot.repository.reading.patterns import Globs, Regex
from bot.repository.reading.versions import Change, FileSet
from bot.repository.tree import decode_path


class Narrowing:
    """Compares two versions of a guard, on the files of one change."""

    def __init__(self, version: FileSet, change: Change) -> None:
        self._version = version
        renames = Renames(change, version)
        self._old_paths = {path: old for path in change.touched if (old := renames.find_old_path(path)) != path}

    def describe(self, old: Guard, new: Guard) -> str | None:
        """Say how the new version is weaker than the old, in words that follow "the change". None if it is not."""
        if old.level == "error" and new.level != "error":
            return "lowers it to a warning"
        if old.all_files and not new.all_files:
            return "turns off its `all_files`"
        if old.source is None and not _covers_same_repos(old.repos, new.repos):
            return "narrows its `repos`"
        if not _is_as_wide(old.matcher, new.matcher):
            return "rewrites what it matches, which may narrow it"
        if lost := next(self._find_lost_paths(old, new), None):
            return f"takes {decode_path(lost)} out of its scope"
        return None

    def _find_lost_paths(self, old: Guard, new: Guard) -> Iterator[str]:
        """Yield the files that leave the scope, then the globs that would let a later file escape it."""
        if (_list_globs(old.include), _list_globs(old.exclude)) == (_list_globs(new.include), _list_globs(new.exclude)):
            return
        for path in self._version.paths:
            was_in_scope = is_in_scope(old, self._old_paths.get(path, path))
            if was_in_scope and not is_in_scope(new, path) and self._version.has(path):
                yield path
        edited = set(_list_globs(old.include) or ["**"]) ^ set(_list_globs(new.include) or ["**"])
        edited |= set(_list_globs(old.exclude)) ^ set(_list_globs(new.exclude))
        for glob in sorted(glob.removeprefix("!") for glob in edited):
            if self._follows_rename(glob):
                continue
            if any(
                is_covered_by_globs(old, path) and not is_covered_by_globs(new, path) for path in _invent_paths(glob)
            ):
                yield glob

    def _follows_rename(self, glob: str) -> bool:
        """Whether a glob names just one of the two places of a file that the change moves."""
        globs = Globs([glob])
        return any(globs.matches_path(new) != globs.matches_path(old) for new, old in self._old_paths.items())


def _covers_same_repos(old: Globs | None, new: Globs | None) -> bool:
    if new is None:
        return True
    return old is not None and _is_as_wide(old, new)


def _list_globs(globs: Globs | None) -> list[str]:
    if globs is None:
        return []
    return globs.globs


def _invent_paths(glob: str) -> list[str]:
    """Make up paths that a glob may match: as a file, as a folder and further down."""
    path = re.sub(r"\[(.)[^\]]*\]", r"\1", glob).replace("**", "any/any").replace("*", "any").replace("?", "a")
    path = path.strip("/")
    return [each for each in (path, f"{path}/any", f"any/{path}") if Globs([glob]).matches_path(each)]


def _is_as_wide(old: SyntaxRule | Regex | Globs, new: SyntaxRule | Regex | Globs) -> bool:
    """Whether the new matcher is the old one, or the old one with more choices."""
    if isinstance(old, SyntaxRule) and isinstance(new, SyntaxRule):
        has_same_helpers = {**old.config, "rule": None} == {**new.config, "rule": None}
        has_each_choice = all(choice in _list_choices(new) for choice in _list_choices(old))
        return has_same_helpers and has_each_choice and set(old.grammars) <= set(new.grammars)
    if isinstance(old, Regex) and isinstance(new, Regex):
        return _only_adds_choices(old.source, new.source)
    if isinstance(old, Globs) and isinstance(new, Globs):
        edited = set(old.globs) ^ set(new.globs)
        paths = (path for glob in edited for path in _invent_paths(glob.removeprefix("!")))
        return all(new.matches_path(path) for path in paths if old.matches_path(path))
    return False


def _list_choices(rule: SyntaxRule) -> Iterable[object]:
    body = rule.config["rule"]
    if list(body) == ["any"] and isinstance(body["any"], list):
        return body["any"]
    return [body]


def _only_adds_choices(old: str, new: str) -> bool:
    """Whether a regular expression is another with `|more` put in, at its end or at the end of a choice."""
    kept = next((at for at, sign in enumerate(old) if sign != new[at : at + 1]), len(old))
    added = new[kept : kept + len(new) - len(old)]
    if new != old[:kept] + added + old[kept:]:
        return False
    if old[kept : kept + 1] in ("", ")", "|") and added.startswith("|"):
        return not old[:kept].endswith("\\")
    return not added or (added.endswith("|") and old[kept - 1 : kept] in ("", "(", "|"))
