"""One rulebook of a repository's own guards and of those that it inherits."""

from collections.abc import Sequence
from dataclasses import replace

from bot.errors import Problem
from bot.guards.guard import BadGuard, Guard, UnreadGuards
from bot.guards.rulebook import Rulebook, build_rulebook, read_guards, read_rulebook
from bot.guards.running import run_guards
from bot.register.inheritance.config import CONFIG_PATH, BadConfig
from bot.register.inheritance.joining import JoinedRegister, mark_as_inherited
from bot.register.inheritance.sources import Inheritance, OpenSource, describe_missing_source, open_inheritance
from bot.register.register import Register
from bot.repository.reading.versions import Change, FileSet
from bot.wording import join_with_or


def read_joined_rulebook(version: FileSet, open_source: OpenSource, repo_names: Sequence[str]) -> Rulebook:
    """Read the guards that a version is held to. A bad config and a missing source are among the failures.

    `repo_names` has the repository's `owner/name`, or several if it has several remotes.
    """
    guards, failures = read_guards(version)
    inheritance = Inheritance()
    try:
        inheritance = open_inheritance(version, open_source)
    except BadConfig as error:
        failures.append(UnreadGuards(f"{CONFIG_PATH}, line {error.line}", error.cause))
    if inheritance.config.governs:
        guards = [replace(guard, needs_file_in_scope=False) for guard in guards]
    prefixes = tuple(f"{source.name}:" for source in inheritance.config.inherits)
    rulebook = build_rulebook([guard for guard in guards if not guard.record.startswith(prefixes)], version)
    rulebook.failures[:0] = failures
    rulebook.inheritance = inheritance
    _add_guards_of_inherited_records(rulebook, [guard for guard in guards if guard.record.startswith(prefixes)])
    _add_sources(rulebook, inheritance)
    _set_aside_for_others(rulebook, repo_names)
    return rulebook


def read_central_rulebook(central: FileSet, name: str, repo_names: Sequence[str]) -> Rulebook:
    """Read the guards that a central repository holds a governed one to, whatever that one's config says."""
    rulebook = Rulebook({})
    _add_inherited(rulebook, read_rulebook(central), name)
    _set_aside_for_others(rulebook, repo_names)
    return rulebook


def _set_aside_for_others(rulebook: Rulebook, repo_names: Sequence[str]) -> None:
    rulebook.for_others = [guard for guard in rulebook.in_force if not guard.applies_to_repo(repo_names)]
    rulebook.in_force = [guard for guard in rulebook.in_force if guard.applies_to_repo(repo_names)]


def prove_guards_for_others(rulebook: Rulebook, version: FileSet) -> list[BadGuard]:
    """Try the examples of a repository's own guards that run only elsewhere, so that a bad one is found at home."""
    guards = [replace(guard, needs_file_in_scope=False) for guard in rulebook.for_others if guard.source is None]
    if not guards:
        return []
    return list(run_guards(guards, version, Change(version, [])).failures.values())


def describe_limited_guards(rulebook: Rulebook, repo_names: Sequence[str]) -> list[str]:
    """Say what a guard's `repos` did to a check, where that might surprise."""
    if rulebook.for_others and not rulebook.in_force:
        return [f"No guard is run: the `repos` of each leaves out {join_with_or(repo_names)}."]
    if not repo_names and any(guard.repos for guard in rulebook.in_force):
        return ["This clone has no remote to tell its name, so the guards that have `repos` are all run."]
    return []


def _add_guards_of_inherited_records(rulebook: Rulebook, guards: Sequence[Guard]) -> None:
    """Add the repository's own guards whose record is an inherited one, such as `arch:17`."""
    if not guards:
        return
    inheritance = rulebook.inheritance
    sources = {name: Register.read(files) for name, files in inheritance.opened.items()}
    register = JoinedRegister(Register([], {}), inheritance.config, sources, inheritance.missing)
    for guard in guards:
        try:
            record = register.find_record(guard.record)
        except Problem as problem:
            rulebook.failures.append(BadGuard(guard.path, f"its record, {guard.record}, was not found. {problem}"))
        else:
            rulebook.add_guard(replace(guard, record=record.name), record)


def _add_sources(rulebook: Rulebook, inheritance: Inheritance) -> None:
    for source in inheritance.config.inherits:
        cause = inheritance.missing.get(source.name)
        if cause is None:
            try:
                _add_inherited(rulebook, read_rulebook(inheritance.opened[source.name]), source.name)
                continue
            except Problem as problem:
                cause = str(problem)
        place = f"{CONFIG_PATH}, line {source.line}"
        rulebook.failures.append(UnreadGuards(place, describe_missing_source(source.name, cause), source.name))


def _add_inherited(rulebook: Rulebook, inherited: Rulebook, source: str) -> None:
    """Add a source's guards. Their names start with the source's, so no local guard or record takes their place."""
    rulebook.records |= {
        f"{source}:{name}": mark_as_inherited(entry, source) for name, entry in inherited.records.items()
    }
    rulebook.in_force += [mark_guard_as_inherited(guard, source) for guard in inherited.in_force]
    rulebook.skipped += [mark_guard_as_inherited(guard, source) for guard in inherited.skipped]
    rulebook.failures += [BadGuard(f"{source}:{failure.path}", failure.cause, source) for failure in inherited.failures]


def mark_guard_as_inherited(guard: Guard, source: str) -> Guard:
    return replace(
        guard,
        source=source,
        name=f"{source}:{guard.name}",
        path=f"{source}:{guard.path}",
        record=f"{source}:{guard.record}",
        needs_file_in_scope=False,
    )
