"""Python: requirements files, pyproject.toml, Pipfile, setup.cfg and setup.py."""

import ast
import re
import warnings
from collections.abc import Iterable
from functools import lru_cache

from bot.history.ecosystems.ecosystem import Declared, Ecosystem
from bot.history.ecosystems.formats import get_table, list_strings, parse_toml

_MAX_BRACES = 2_000
_DEVELOPMENT_EXTRA = re.compile(r"dev|test|lint|doc|typ|check|ci$", re.IGNORECASE)
_COMMENT_OR_OPTION = re.compile(r"(?:^|\s)(?:#|--|\\$)")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_VERSION_OR_MARKER = re.compile(r"[<>=!~;(@]")
_DIRECT_SOURCE = re.compile(r"-r |\.in\b|pyproject\.toml|setup\.(?:py|cfg)")


def _read_requirements(text: str) -> Declared:
    """Reads a requirements file. Of a compiled one, it leaves out the packages that only others need."""
    notes: dict[str, list[str]] = {}
    comments: list[str] = []
    for line in text.splitlines():
        if egg := _EGG.search(line):
            line = egg[1]
        if requirement := _COMMENT_OR_OPTION.split(line, maxsplit=1)[0].strip():
            comments = notes.setdefault(requirement, [])
        if "#" in line and line[0] != "#":
            comments.append(line.partition("#")[2].strip())
    return Declared(_parse_names(line for line, said in notes.items() if not _is_indirect(said)))


def _is_indirect(comments: list[str]) -> bool:
    return bool(comments) and comments[0].startswith("via") and not any(map(_DIRECT_SOURCE.search, comments))


def _read_pyproject(text: str) -> Declared:
    document = parse_toml(text)
    project = get_table(document, "project")
    poetry = get_table(document, "tool", "poetry")
    runtime, development = _split_extras(get_table(project, "optional-dependencies"))
    runtime += [*list_strings(project.get("dependencies")), *get_table(poetry, "dependencies")]
    development += list_strings(
        *get_table(document, "dependency-groups").values(),
        *get_table(document, "tool", "pdm", "dev-dependencies").values(),
        get_table(document, "tool", "uv").get("dev-dependencies"),
    )
    development += get_table(poetry, "dev-dependencies")
    for group in get_table(poetry, "group").values():
        development += get_table(group, "dependencies")
    own = _parse_names(list_strings(project.get("name"), poetry.get("name")))
    # An extra may name the project itself, to include its other extras.
    return Declared(set(_parse_names(runtime)) - set(own), set(_parse_names(development)) - set(own), own)


def _split_extras(extras: dict[str, object]) -> tuple[list[str], list[str]]:
    """Splits the requirements of extras into those for users and those for development."""
    runtime = []
    development = []
    for extra, requirements in extras.items():
        if _DEVELOPMENT_EXTRA.search(extra):
            development += list_strings(requirements)
        else:
            runtime += list_strings(requirements)
    return runtime, development


def _read_pipfile(text: str) -> Declared:
    document = parse_toml(text)
    return Declared(_parse_names(get_table(document, "packages")), _parse_names(get_table(document, "dev-packages")))


def _read_setup_cfg(text: str) -> Declared:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True, default_section="")
    try:
        # The parser needs quadratic time for a long run of spaces, and for many lines that have a value but no key.
        lines = re.sub(r"[^\S\n]{40,}", " " * 40, text).split("\n")
        parser.read_file(line for line in lines if not line.lstrip().startswith(("=", ":")))
    except (configparser.Error, AttributeError) as error:  # The latter is for a continued line that has no value.
        raise ValueError(str(error)) from None
    extras: dict[str, object] = {}
    if parser.has_section("options.extras_require"):
        extras = {name: (value or "").splitlines() for name, value in parser["options.extras_require"].items()}
    runtime, development = _split_extras(extras)
    runtime += (parser.get("options", "install_requires", fallback="") or "").splitlines()
    return Declared(_parse_names(runtime), _parse_names(development))


def _read_setup_py(text: str) -> Declared:
    """Reads the lists that are written out in a setup script, in the call itself or in a variable that it names."""
    if text.count("{") > _MAX_BRACES:
        raise ValueError("too many braces")  # Python 3.11 needs quadratic time for the fields of an f-string.
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, MemoryError) as error:  # The latter is how the parser says that nesting is too deep.
        raise ValueError(str(error)) from None
    variables: dict[str, ast.expr] = {}
    arguments: dict[str | None, ast.expr] = {}
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            variables[node.targets[0].id] = node.value
        elif isinstance(node, ast.keyword):
            arguments[node.arg] = node.value

    def list_requirements(argument: str) -> list[str]:
        value = arguments.get(argument)
        if isinstance(value, ast.Name):
            value = variables.get(value.id)
        if value is None:
            return []
        items = [item for each in ast.walk(value) if isinstance(each, ast.List | ast.Tuple) for item in each.elts]
        return _parse_names(list_strings(*(item.value for item in items if isinstance(item, ast.Constant))))

    development = list_requirements("tests_require") + list_requirements("extras_require")
    return Declared(list_requirements("install_requires"), development)


def _parse_names(requirements: Iterable[str]) -> list[str]:
    # Without its version, a requirement is the same through the whole history, and is parsed once.
    names = (_parse_name(_VERSION_OR_MARKER.split(each, maxsplit=1)[0][:200]) for each in requirements)
    return [name for name in names if name and name != "python"]


@lru_cache(maxsize=4096)
def _parse_name(requirement: str) -> str | None:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    try:
        return canonicalize_name(Requirement(requirement).name)
    except InvalidRequirement:
        return None


PYTHON = Ecosystem(
    "Python",
    {
        r"(?:[\w.-]{0,40}requirements[\w.-]{0,40}|requirements/[\w.-]+)\.(?:txt|in)": _read_requirements,
        r"pyproject\.toml": _read_pyproject,
        r"Pipfile": _read_pipfile,
        r"setup\.cfg": _read_setup_cfg,
        r"setup\.py": _read_setup_py,
    },
)
