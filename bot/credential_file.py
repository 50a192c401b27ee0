"""The dotenv file that `codeplot credentials import` reads."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bot.decoding import read_text
from bot.dotenv_file import read_dotenv
from storage.secrets.patterns import KEY_BEGIN, KEY_END
from storage.secrets.redaction import clean_token
from storage.secrets.scope import Scope

Kind = Literal["git_token", "ssh_key", "docker", "npm", "api_key"]

_KINDS: dict[str, Kind] = {
    "GITHUB_TOKEN": "git_token",
    "GH_TOKEN": "git_token",
    "GITLAB_TOKEN": "git_token",
    "BITBUCKET_TOKEN": "git_token",
    "GIT_TOKEN": "git_token",
    "SSH_KEY_PATH": "ssh_key",
    "DOCKER_REGISTRY_TOKEN": "docker",
    "NPM_TOKEN": "npm",
}
_SUBSTITUTION = re.compile(r"\$(?:\{.*\}|\(.*\)|[A-Z][A-Z_]*)")
_DEFAULT_SCOPES = {"GITHUB_TOKEN": "github.com/*"}


@dataclass(frozen=True)
class ImportedEntry:
    name: str
    kind: Kind
    scope: Scope
    value: str = field(repr=False)


@dataclass(frozen=True)
class CredentialFile:
    entries: list[ImportedEntry]
    skipped: list[str]
    """A sentence for each thing left out. None of them holds a value."""


def read_credential_file(path: Path | str) -> CredentialFile:
    """Read the credentials in a dotenv file, one entry for each scope, and say which lines were left out."""
    path = Path(path)
    dotenv = read_dotenv(path)
    names = [name for name in dotenv.values if name in _KINDS or name.endswith(("_API_KEY", "_TOKEN"))]
    used = {*names, *(scope for name in names for scope in _list_scope_names(name))}
    unused_lines = [line for name, line in dotenv.lines.items() if name not in used]
    skipped = [f"Line {line} is not NAME=value." for line in dotenv.unreadable]
    # By number, because a pasted token that ends in `=` reads as a name.
    skipped += [
        f"Line {line} is neither a credential (…_TOKEN, …_API_KEY, SSH_KEY_PATH) nor the scope of one in this file."
        for line in unused_lines
    ]
    default_scopes = _choose_default_scopes(path, [*dotenv.unreadable, *unused_lines])
    entries: list[ImportedEntry] = []
    for name in names:
        try:
            entries += _build_entries(name, dotenv.values, path.parent, default_scopes.get(name, ""))
        except ValueError as error:
            skipped.append(f"{name}: {error}")
    return CredentialFile(entries, skipped)


def _choose_default_scopes(path: Path, skipped_lines: list[int]) -> dict[str, str]:
    """Return the default scopes, or none if a skipped line seems to be a mistyped scope.

    Such a line was meant to narrow a token, which must not get the whole host instead.
    """
    for number, text in enumerate(read_text(path).upper().splitlines(), start=1):
        if re.search("GITHUB.*SC", text) and number in skipped_lines:
            return {}
    return _DEFAULT_SCOPES


def _build_entries(name: str, values: dict[str, str], folder: Path, default_scope: str) -> list[ImportedEntry]:
    """Build an entry for each scope of one credential. Raise ValueError if its value or a scope cannot be used."""
    kind = _KINDS.get(name, "api_key")
    if kind == "ssh_key":
        value = _read_private_key(values[name], folder)
    elif _SUBSTITUTION.fullmatch(values[name]):
        raise ValueError("It refers to a variable or a command, and this file is not run by a shell. Give the value.")
    else:
        value = clean_token(values[name])
    scope_names = _list_scope_names(name)
    scopes = _parse_scopes(next((values[each] for each in scope_names if values.get(each)), default_scope))
    if not scopes:
        raise ValueError(f"It has no scope. Add {scope_names[0]} with the host that it is for.")
    return [ImportedEntry(name, kind, scope, value) for scope in scopes]


def _parse_scopes(listed: str) -> list[Scope]:
    """Parse a list of scopes, each once. It may be in square brackets, which are not those of an IPv6 address."""
    without_brackets = re.sub(r"^\[(?=[\"'\s]|[\w.-]+\.)(.*)\]$", r"\1", listed)
    parts = re.split(r"[,;\s]+", without_brackets)
    return list(dict.fromkeys(Scope.parse(part) for part in parts if part))


def _list_scope_names(name: str) -> list[str]:
    """List the names under which a credential's scope may be given, the preferred one first."""
    long_name = f"{name}_SCOPE"
    short_name = re.sub(r"_(?:PATH|API_KEY|TOKEN)$", "_SCOPE", name)
    if name in ("SSH_KEY_PATH", "DOCKER_REGISTRY_TOKEN"):
        return [short_name, long_name]
    return [long_name, short_name]


def _read_private_key(location: str, folder: Path) -> str:
    try:
        text = read_text(folder / Path(location).expanduser())
    except (OSError, RuntimeError):
        raise ValueError("The key file could not be read. A relative path starts at this file's folder.") from None
    if not (KEY_BEGIN.search(text) and KEY_END.search(text)):
        raise ValueError("That file is not a private key. Name the one without .pub.")
    # ssh refuses a key with Windows line ends, or without a last one.
    return "\n".join(text.strip().splitlines()) + "\n"
