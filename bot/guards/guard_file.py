"""Making a guard of its file. The file is data from a repository, so nothing in it is trusted."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any, cast

from bot.errors import Problem
from bot.guards.guard import FOLDER, KEYS, SYNTAX_KEYS, BadGuard, Guard, Level, SyntaxRule
from bot.repository.reading.ast_grep import ENDINGS_BY_GRAMMAR
from bot.repository.reading.patterns import Globs, Regex
from bot.repository.reading.versions import FileSet, list_paths_under
from bot.repository.tree import clean_path
from bot.wording import join_with_or

MAX_GUARDS = 500
MAX_EXAMPLES = 50
_PREFIX = f"{FOLDER}/"
_MATCHERS = ("rule", "regex", "forbid_paths")
_LANGUAGE_ALIASES = {"py": "python", "js": "javascript", "jsx": "javascript", "ts": "typescript", "c++": "cpp"}
_LANGUAGE_ALIASES |= {"c#": "csharp", "golang": "go", "rs": "rust", "sh": "bash", "yml": "yaml", "terraform": "hcl"}
_BARE_WORD = re.compile(r"(\(\?i\))?(\\b)?\w+(\\b)?")


def find_guard_paths(version: FileSet) -> list[str]:
    """List a version's guard files. Raises BadGuard if there are too many."""
    found = sorted(path for path in list_paths_under(version, _PREFIX) if _is_yaml(path) and version.has(path))
    if len(found) > MAX_GUARDS:
        raise BadGuard(FOLDER, f"it has {len(found):,} guards, and the most is {MAX_GUARDS}.")
    return found


def _is_yaml(path: str) -> bool:
    return path.lower().endswith((".yml", ".yaml"))


def get_guard_name(path: str) -> str:
    """Get a guard's name from its path. An inherited one keeps its source's name, as in `arch:no-redis`."""
    source = path[: max(path.find(FOLDER), 0)]
    return source + posixpath.splitext(posixpath.basename(path))[0]


def read_guard(path: str, data: bytes) -> Guard:
    """Parse and validate the bytes of a guard's file. Raises BadGuard, which names the cause."""
    from bot.guards.guard_yaml import read_fields

    try:
        return _build_guard(path, read_fields(data))
    except (ValueError, Problem) as error:
        raise BadGuard(path, f"{str(error).rstrip('.')}.") from None


def _build_guard(path: str, fields: Mapping[str, Any]) -> Guard:
    if unknown := [str(key) for key in fields if key not in KEYS]:
        raise ValueError(f"`{unknown[0]}` is no key of a guard. The keys are {', '.join(KEYS)}")
    level = str(fields.get("level", "warning")).strip().lower()
    if level not in ("warning", "error"):
        raise ValueError("`level` must be `warning` or `error`")
    all_files = fields.get("all_files", False)
    if not isinstance(all_files, bool):
        raise ValueError("`all_files` must be `true` or `false`")
    examples = fields.get("examples", {})
    if not isinstance(examples, dict) or not set(examples) <= {"breaks", "fine"}:
        raise ValueError("`examples` must have `breaks` and `fine`, and nothing else")
    guard = Guard(
        name=get_guard_name(path),
        path=path,
        record=clean_path(_read_text(fields, "record").replace("\\", "/").lstrip("/")),
        message=" ".join(_read_text(fields, "message").split()),
        level=cast(Level, level),
        matcher=_read_matcher(fields),
        include=_read_globs(fields, "include"),
        exclude=_read_globs(fields, "exclude"),
        all_files=all_files,
        breaks=_read_texts(examples, "breaks"),
        fine=_read_texts(examples, "fine"),
        repos=_read_globs({"repos": [glob.lower() for glob in _read_texts(fields, "repos")]}, "repos"),
    )
    if not guard.breaks:
        raise ValueError("it needs an example under `examples: breaks`, since a rule that matches nothing says nothing")
    if len(guard.breaks) + len(guard.fine) > MAX_EXAMPLES:
        raise ValueError(f"it has more than {MAX_EXAMPLES} examples")
    return guard


def _read_matcher(fields: Mapping[str, Any]) -> SyntaxRule | Regex | Globs:
    """Read the one matcher that a guard has: a syntax rule, a regular expression or forbidden paths."""
    if sum(key in fields for key in _MATCHERS) != 1:
        raise ValueError("it must have exactly one of `rule`, `regex` and `forbid_paths`")
    if "rule" in fields:
        rule = fields["rule"]
        if not isinstance(rule, dict):
            raise ValueError("`rule` must be a mapping, such as `{pattern: …}`")
        if list(rule) in (["pattern"], ["regex"]):
            _refuse_bare_word(str(*rule.values()))
        return SyntaxRule(_read_grammars(fields), {key: fields[key] for key in SYNTAX_KEYS if key in fields})
    if "regex" in fields:
        source = _read_text(fields, "regex")
        _refuse_bare_word(source)
        try:
            return Regex(source)
        except ValueError as error:
            raise ValueError(f"`regex` cannot be used: {error}") from None
    if forbidden := _read_globs(fields, "forbid_paths"):
        return forbidden
    raise ValueError("`forbid_paths` is empty")


def _refuse_bare_word(source: str) -> None:
    if _BARE_WORD.fullmatch(source.strip()):
        raise ValueError(f"`{source}` is a bare word, which matches each mention. Match an import, a call or a path")


def _read_grammars(fields: Mapping[str, Any]) -> tuple[str, ...]:
    grammars = []
    for written in _read_texts(fields, "language"):
        language = _LANGUAGE_ALIASES.get(written.strip().lower(), written.strip().lower())
        if language not in ENDINGS_BY_GRAMMAR:
            raise ValueError(
                f"there is no grammar for `{written}`. Use `regex`, or one of {join_with_or(ENDINGS_BY_GRAMMAR)}"
            )
        grammars.append(language)
    if not grammars:
        raise ValueError("`rule` needs a `language`")
    if "typescript" in grammars:
        grammars.append("tsx")
    return tuple(dict.fromkeys(grammars))


def _read_text(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"it needs `{key}`, as text")
    if key == "regex":
        return value.strip("\n")
    return value.strip()


def _read_texts(fields: Mapping[str, Any], key: str) -> tuple[str, ...]:
    """Read a field as a list of texts. One text counts as a list of one."""
    values = fields.get(key) or []
    if not isinstance(values, list):
        values = [values]
    if not all(isinstance(item, str) for item in values):
        raise ValueError(f"`{key}` must be a list of texts. Put each one in quotes")
    return tuple(values)


def _read_globs(fields: Mapping[str, Any], key: str) -> Globs | None:
    globs = _read_texts(fields, key)
    if not globs:
        return None
    try:
        return Globs(globs)
    except ValueError as error:
        raise ValueError(f"`{key}` cannot be used: {error}") from None
