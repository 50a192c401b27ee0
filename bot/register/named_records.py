"""Read a few records by name, without the rest of the register, and as a rule without opening their neighbours."""

from collections.abc import Collection

from bot.register.entry import RecordEntry
from bot.register.entry_json import dump_entry, load_entry
from bot.register.filenames import get_record_folder
from bot.register.markups import SUFFIXES
from bot.register.names import find_by_name, get_record_file
from bot.register.parse_cache import build_key, load_result, store_result
from bot.register.reading import build_reader
from bot.repository.reading.versions import FileSet, list_paths_under, stamp_files


def read_named_records(names: Collection[str], version: FileSet) -> dict[str, RecordEntry]:
    """Read the records that these paths, or `path#anchor`, mean. A name that fits none is left out.

    A newer record may be alone in saying that it supersedes one. So the answer is kept only for as long as no file of
    their folders changes.
    """
    files = {name for name in names if name.endswith(SUFFIXES) and version.has(name)}
    in_logs = {name for name in names if get_record_file(name) != name and version.has(get_record_file(name))}
    if not files and not in_logs:
        return {}
    folders = {get_record_folder(path) for path in files}
    prefixes = {f"{folder}/" for folder in folders if folder} | {get_record_file(name) for name in in_logs}
    if "" in folders:
        prefixes |= {path for path in version.paths if "/" not in path and path.endswith(SUFFIXES)}
        prefixes |= {path.partition("/")[0] for path in files}
    stamps = [stamp_files(version, prefix) for prefix in sorted(prefixes)]
    if None in stamps:
        return _read_with_neighbours(files, in_logs, version)
    key = build_key("named records", *sorted(files | in_logs), *filter(None, stamps))
    if kept := load_result(key):
        return {name: load_entry(fields) for name, fields in kept.items()}
    records = _read_with_neighbours(files, in_logs, version)
    if not any(entry.problem for entry in records.values()):  # It may be readable the next time.
        store_result(key, {name: dump_entry(entry) for name, entry in records.items()})
    return records


def _read_with_neighbours(files: set[str], in_logs: set[str], version: FileSet) -> dict[str, RecordEntry]:
    from bot.register.listing import read_records
    from bot.register.neighbours import list_neighbours

    read = build_reader(version)
    records: dict[str, str] = {}
    for folder in sorted({get_record_folder(path) for path in files}):
        paths = list_paths_under(version, f"{folder}/")
        if not folder:
            paths = [path for path in version.paths if "/" not in path]
        neighbours = list_neighbours(files, folder, paths, read)
        records |= {path: folder for path in neighbours if version.has(path)}
    records |= {path: get_record_folder(path) for path in files}
    records |= {path: path for path in map(get_record_file, in_logs)}
    entries = read_records(records, [], read, known_records=files)
    found = {entry.name: entry for entry in entries if entry.name in files}
    return found | {name: entry for name in in_logs if (entry := find_by_name(entries, name))}
