"""Find the guards that a change removes, narrows or switches off."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.guards.guard import FOLDER, Guard, UnreadGuards
from bot.guards.guard_file import get_guard_name
from bot.guards.narrowing import Narrowing
from bot.guards.rulebook import Rulebook, read_guarded_records
from bot.register.inheritance.config import CONFIG_PATH, Config
from bot.register.markups import SUFFIXES
from bot.register.reading import build_reader
from bot.register.status_meaning import RETIRED
from bot.repository.reading.versions import Change, FileSet
from bot.repository.tree import is_within


class Edit(NamedTuple):
    """What a change does to one guard of its base."""

    guard: Guard
    successor: Guard | None
    """Its version after the change, perhaps under another name."""
    weakening: str | None
    """How it is weakened, in words that follow "the change"."""
    retires_record: bool = False


def find_edits(
    guards: Sequence[Guard], before: Rulebook, after: Rulebook, version: FileSet, change: Change
) -> Iterator[Edit]:
    """Yield what a change does to each of these guards of its base. One that it leaves unusable is left out."""
    narrowing = Narrowing(version, change)
    broken = {get_guard_name(failure.path) for failure in after.failures}
    successors = {guard.name: guard for guard in [*after.in_force, *after.skipped]}
    old_names = {guard.name for guard in guards}
    added = [guard for guard in after.in_force if guard.name not in old_names]
    records = after.records
    if any(guard.record not in records for guard in guards):
        records = records | read_guarded_records(guards, version)
    unread = {failure.source for failure in after.failures if isinstance(failure, UnreadGuards)}
    dropped = _describe_dropped_sources(before.inheritance.config, after.inheritance.config)
    for guard in guards:
        if guard.name in broken or (guard.source and unread & {guard.source, None}):
            continue
        if guard.source in dropped:
            yield Edit(guard, None, f"removes it, by {dropped[guard.source]}")
            continue
        record = records.get(guard.record)
        is_retired = record is not None and record.status in RETIRED
        successor = successors.get(guard.name)
        if successor is None:
            successor = next((each for each in added if not narrowing.describe(guard, each)), None)
        if successor is None:
            weakening: str | None = "removes it"
            if any(each.name == guard.name for each in after.for_others):
                weakening = "takes this repository out of its `repos`"
        elif successor in after.skipped:
            weakening = f"switches it off, since {successor.record} is not in force"
        else:
            weakening = narrowing.describe(guard, successor)
        yield Edit(guard, successor, weakening, is_retired)


def _describe_dropped_sources(before: Config, after: Config) -> dict[str, str]:
    """Describe, by its name, what became of each source that is no longer inherited."""
    kept = {source.address for source in after.inherits}
    names = {source.name for source in after.inherits}
    dropped = {}
    for source in before.inherits:
        if source.address in kept:
            continue
        if source.name in names:
            dropped[source.name] = f"pointing `{source.name}` elsewhere"
        else:
            dropped[source.name] = f"dropping `{source.name}`"
    return dropped


def touches_only_guards_and_records(before: Rulebook, version: FileSet, change: Change) -> bool:
    """Whether a change leaves the code alone. A page in a folder of records, such as its index, counts as a record."""
    not_code = [FOLDER, CONFIG_PATH, ".gitmodules"]
    not_code += [source.folder for source in before.inheritance.config.inherits if source.folder]
    changed = {*change.touched, *change.before.paths}
    others = [path for path in changed if not any(is_within(path, place) for place in not_code)]
    if not all(path.endswith(SUFFIXES) or _is_unaltered(path, version, change) for path in others):
        return False
    others = [path for path in others if path.endswith(SUFFIXES) and not _is_unaltered(path, version, change)]
    from bot.register.listing import find_records

    folders = {record.folder for record in before.records.values() if record.source is None}
    folders.update(find_records(list(version.paths), build_reader(version)).values())
    return all(any(is_within(path, folder) for folder in folders) for path in others)


def _is_unaltered(path: str, version: FileSet, change: Change) -> bool:
    """Whether a file is as it was. git lists one on disk as changed if it was only saved again, or copied."""
    old = change.before.read(path)
    new = version.read(path)
    return old is not None and new is not None and old.splitlines() == new.splitlines()
