"""Parse and validate the config file. It is imported only where there is one, since PyYAML is slow to load."""

import re
from typing import TYPE_CHECKING

import yaml

from bot.decoding import SETTINGS_ENCODINGS, decode
from bot.errors import Problem
from bot.plain_yaml import LOADER, CostlyYaml, refuse_costly_yaml
from bot.register.inheritance.config import BadConfig, Config, DeclaredScope, GovernedRepo, Source
from bot.repository.reading.patterns import Globs
from bot.repository.tree import clean_path
from bot.wording import clip_to_line

if TYPE_CHECKING:
    from bot.repository.repo import Repo

MAX_INHERITED = 20
MAX_GOVERNED = 500
_MAX_BYTES = 1_000_000
_MAX_SCOPES = 10_000
_KEYS = ("inherits", "governs", "scopes")
_SOURCE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")
_NULL = "tag:yaml.org,2002:null"


def parse_config(data: bytes) -> Config:
    """Read the bytes of a config file. Raises BadConfig, which names the line and the cause."""
    values = {}
    for key, value in _list_pairs(_parse_yaml(data), "it must be a mapping, with `inherits`, `governs` or `scopes`"):
        name = _read_text(key, "a key")
        if name not in _KEYS:
            cause = f"`{clip_to_line(name, 60)}` is no key of this file. The keys are {', '.join(_KEYS)}"
            raise BadConfig(_get_line(key), cause)
        values[name] = value
    return Config(
        _read_sources(values.get("inherits")), _read_governed(values.get("governs")), _read_scopes(values.get("scopes"))
    )


def _parse_yaml(data: bytes) -> yaml.Node | None:
    if len(data) > _MAX_BYTES:
        raise BadConfig(1, "it is larger than 1 MB")
    text = decode(data, SETTINGS_ENCODINGS)
    if text is None:
        raise BadConfig(1, "it is not a text file")
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # Text that is copied from a web page has these.
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        raise BadConfig(len(text[: control.end()].splitlines()), "it holds a control character")
    try:
        refuse_costly_yaml(text, _MAX_SCOPES)
        root: yaml.Node | None = yaml.compose(text, LOADER)
    except CostlyYaml as error:
        raise BadConfig(error.line, str(error)) from None
    except yaml.MarkedYAMLError as error:
        line = 1
        if error.problem_mark:
            line = min(error.problem_mark.line + 1, len(text.splitlines()))
        if re.match(r" *\t", text.splitlines()[line - 1]):
            raise BadConfig(line, "it is indented with a tab, and YAML takes only spaces") from None
        raise BadConfig(line, f"it is not valid YAML: {error.problem}") from None
    return root


def _read_sources(node: yaml.Node | None) -> tuple[Source, ...]:
    sources: dict[str, Source] = {}
    for key, value in _list_pairs(node, "`inherits` needs a name for each repository, as in `arch: URL`"):
        if len(sources) == MAX_INHERITED:
            raise BadConfig(_get_line(key), f"a repository may inherit from {MAX_INHERITED} others at most")
        source = _read_source(key, value)
        if twin := sources.get(source.address):
            raise BadConfig(source.line, f"`{source.name}` is the same repository as `{twin.name}`")
        sources[source.address] = source
    return tuple(sources.values())


def _read_source(key: yaml.Node, value: yaml.Node) -> Source:
    name = _read_text(key, "a name")
    if not _SOURCE_NAME.fullmatch(name):
        raise BadConfig(_get_line(key), "a name starts with a letter, and has up to 40 letters, digits, `-` and `_`")
    text = _read_text(value, f"a URL or a folder for `{name}`")
    line = _get_line(value)
    if _is_url(text):
        return Source(name, line, repo=_parse_url(text, line))
    try:
        if text.startswith("~") or ":" in text:
            raise Problem("Give an https or ssh URL, or a folder of this repository.")
        folder = clean_path(text.replace("\\", "/"))
    except Problem as problem:
        raise BadConfig(line, f"`{name}` is no folder of this repository. {problem}") from None
    if not folder:
        raise BadConfig(line, f"`{name}` is this repository, which cannot inherit from itself")
    return Source(name, line, folder=folder)


def _read_governed(node: yaml.Node | None) -> tuple[GovernedRepo, ...]:
    governed: dict[str, GovernedRepo] = {}
    for count, item in enumerate(_list_items(node, "`governs` must be a list of URLs"), 1):
        line = _get_line(item)
        if count > MAX_GOVERNED:
            raise BadConfig(line, f"a repository may govern {MAX_GOVERNED} others at most")
        text = _read_text(item, "a URL")
        if not _is_url(text):
            raise BadConfig(line, "a governed repository is named by its https or ssh URL")
        repo = _parse_url(text, line)
        governed.setdefault(f"{repo.key}@{repo.ref}", GovernedRepo(repo, line))
    return tuple(governed.values())


def _read_scopes(node: yaml.Node | None) -> dict[str, DeclaredScope]:
    scopes = {}
    for key, value in _list_pairs(node, '`scopes` needs a list of globs for each record, as in `17: ["src/**"]`'):
        line = _get_line(key)
        if value.tag == _NULL:
            raise BadConfig(line, "a scope needs a list of globs. `[]` means no code")
        globs = tuple(_read_text(item, "a glob") for item in _list_items(value, "a scope must be a list of globs"))
        try:
            Globs(globs)
        except ValueError as error:
            raise BadConfig(line, str(error)) from None
        scopes[_read_text(key, "a record's name")] = DeclaredScope(globs, line)
    return scopes


def _is_url(text: str) -> bool:
    """Whether a value is meant as a URL. So is one that git would take for an option, so that it is refused."""
    return text.startswith("-") or "://" in text or bool(re.match(r"[^/@]+@[^/]+:", text))


def _parse_url(text: str, line: int) -> "Repo":
    from bot.repository.address import parse_repo

    if re.match(r"-|\w+://-", text):
        raise BadConfig(line, "a URL cannot start with `-`, which git would take for an option")
    try:
        repo = parse_repo(text)
    except Problem as problem:
        raise BadConfig(line, str(problem)) from None
    if repo.folder:
        raise BadConfig(line, "that is the URL of a page. Give the repository's URL, with `@ref` if wanted")
    return repo


def _list_pairs(node: yaml.Node | None, otherwise: str) -> list[tuple[yaml.Node, yaml.Node]]:
    """List a mapping's keys and values. Raises BadConfig, with the cause `otherwise`, for another kind of node."""
    if node is None or node.tag == _NULL:
        return []
    if not isinstance(node, yaml.MappingNode):
        raise BadConfig(_get_line(node), otherwise)
    return list(node.value)


def _list_items(node: yaml.Node | None, otherwise: str) -> list[yaml.Node]:
    """List a sequence's items. One text counts as a list of one."""
    if node is None or node.tag == _NULL:
        return []
    if isinstance(node, yaml.MappingNode):
        raise BadConfig(_get_line(node), otherwise)
    if isinstance(node, yaml.ScalarNode):
        return [node]
    return list(node.value)


def _read_text(node: yaml.Node, expected: str) -> str:
    if not isinstance(node, yaml.ScalarNode) or node.tag == _NULL or not node.value.strip():
        raise BadConfig(_get_line(node), f"it needs {expected} here, as text")
    text = str(node.value).strip()
    if text.startswith(("“", "‘", "„")):
        raise BadConfig(_get_line(node), "it has typographic quotes. Use straight ones")
    return text


def _get_line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
