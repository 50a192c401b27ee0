"""Dividing a plan among the repositories that it changes. Each part is built by a run of its own."""

from collections.abc import Sequence

from bot.documents.kinds.kind import PlannedStep
from bot.documents.mentions import normalise_path
from bot.repository.tree import split_repository_prefix


def divide_plan(steps: Sequence[PlannedStep], checkouts: Sequence[str]) -> dict[str, list[PlannedStep]]:
    """Divide steps among checkouts, whose first is the main one. In a part, paths start at that repository's root.

    A step with files in several repositories goes to each of them. One with no files goes to the first part.
    """
    shares = [_divide_step(step, checkouts) for step in steps]
    changed = list(dict.fromkeys(name for share in shares for name in share)) or [checkouts[0]]
    parts: dict[str, list[PlannedStep]] = {name: [] for name in changed}
    for step, share in zip(steps, shares, strict=True):
        for name, own_step in (share or {changed[0]: step}).items():
            parts[name].append(own_step)
    return parts


def _divide_step(step: PlannedStep, checkouts: Sequence[str]) -> dict[str, PlannedStep]:
    files = _group_paths(step.files, checkouts)
    new_files = _group_paths(step.new_files, checkouts)
    return {
        name: step._replace(files=files.get(name, []), new_files=new_files.get(name, [])) for name in files | new_files
    }


def _group_paths(paths: Sequence[str], checkouts: Sequence[str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for path in paths:
        name, within = split_repository_prefix(normalise_path(path), checkouts)
        grouped.setdefault(name or checkouts[0], []).append(within or ".")
    return grouped
