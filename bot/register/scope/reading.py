"""Work out the scope of each record of a register: from the config file, else its header, else by inference."""

from collections.abc import Sequence
from contextlib import suppress

from bot.errors import Problem
from bot.register.entry import RecordEntry
from bot.register.inheritance.sources import read_config
from bot.register.register import Register
from bot.register.scope.declared import normalize_globs, read_declared_globs
from bot.register.scope.inference.inferring import infer_globs
from bot.register.scope.matching import Scope
from bot.repository.reading.versions import FileSet


def read_record_scopes(entries: Sequence[RecordEntry], register: Register, version: FileSet) -> list[Scope]:
    """Work out the scopes of these records, the declared ones first. A record with no evidence has none."""
    declared = read_declared_scopes(entries, register, version)
    inferred = infer_globs([entry for entry in entries if entry.name not in declared], register, version)
    return [
        *(Scope(name, globs, is_declared=True) for name, globs in declared.items()),
        *(Scope(name, globs, is_declared=False) for name, globs in inferred.items() if globs),
    ]


def read_declared_scopes(entries: Sequence[RecordEntry], register: Register, version: FileSet) -> dict[str, list[str]]:
    """Read the globs of those of these records that have a declared scope, by name. Raises BadConfig."""
    configured = {}
    for name, scope in read_config(version).scopes.items():
        with suppress(Problem):  # `decisions lint` reports a name that fits no record.
            configured[register.find_record(name).name] = normalize_globs(list(scope.globs))
    declared = {}
    for entry in entries:
        if entry.name in configured:
            declared[entry.name] = configured[entry.name]
        elif (globs := read_declared_globs(entry.header or register.read_text(entry), entry.path)) is not None:
            declared[entry.name] = globs
    return declared
