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
    path = Path(path)
    dotenv = read_dotenv(path)
    entries: list[ImportedEntry] = []
    skipped = [f"Line {line} is not NAME=value." for line in dotenv.unreadable]
    names = [name for name in dotenv.values if name in _KINDS or name.endswith(("_API_KEY", "_TOKEN"))]
    used = {*names, *(scope for name in names for scope in _scope_names(name))}
    # By number, because a pasted token that ends in `=` reads as a name.
    skipped += [
        f"Line {line} is neither a credential (…_TOKEN, …_API_KEY, SSH_KEY_PATH) nor the scope of one in this file."
        for name, line in dotenv.lines.items()
        if name not in used
    ]
    # A scope line that was not understood was meant to narrow a token, which must not get the whole host instead.
    lines = read_text(path).upper().splitlines()
    doubtful = [*dotenv.unreadable, *(line for name, line in dotenv.lines.items() if name not in used)]
    garbled = any(re.search("GITHUB.*SC", text) for line in doubtful for text in lines[line - 1 : line])
    defaults = {} if garbled else _DEFAULT_SCOPES
    for name in names:
        try:
            entries += _entries(name, dotenv.values, path.parent, defaults.get(name, ""))
        except ValueError as error:
            skipped.append(f"{name}: {error}")
    return CredentialFile(entries, skipped)


def _entries(name: str, values: dict[str, str], folder: Path, default: str) -> list[ImportedEntry]:
    kind = _KINDS.get(name, "api_key")
    if kind != "ssh_key" and _SUBSTITUTION.fullmatch(values[name]):
        raise ValueError("It refers to a variable or a command, and this file is not run by a shell. Give the value.")
    value = _private_key(values[name], folder) if kind == "ssh_key" else clean_token(values[name])
    listed = next((values[scope] for scope in _scope_names(name) if values.get(scope)), default)
    parts = re.split(r"[,;\s]+", re.sub(r"^\[(?=[\"'\s]|[\w.-]+\.)(.*)\]$", r"\1", listed))
    scopes = dict.fromkeys(Scope.parse(part) for part in parts if part)
    if not scopes:
        raise ValueError(f"It has no scope. Add {_scope_names(name)[0]} with the host that it is for.")
    return [ImportedEntry(name, kind, scope, value) for scope in scopes]


def _scope_names(name: str) -> list[str]:
    names = [f"{name}_SCOPE", re.sub(r"_(?:PATH|API_KEY|TOKEN)$", "_SCOPE", name)]
    return names[::-1] if name in ("SSH_KEY_PATH", "DOCKER_REGISTRY_TOKEN") else names


def _private_key(location: str, folder: Path) -> str:
    try:
        text = read_text(folder / Path(location).expanduser())
    except (OSError, RuntimeError):
        raise ValueError("The key file could not be read. A relative path starts at this file's folder.") from None
    if not (KEY_BEGIN.search(text) and KEY_END.search(text)):
        raise ValueError("That file is not a private key. Name the one without .pub.")
    # ssh refuses a key with Windows line ends, or without a last one.
    return "\n".join(text.strip().splitlines()) + "\n"
