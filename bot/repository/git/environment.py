"""The environment that makes git obey Codeplot alone: no configuration, hooks, helpers or prompts of anyone else."""

import os
from collections.abc import Mapping

_NETWORK_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir")

AUTHOR_EMAIL = "codeplot@noreply.invalid"

# These outrank the configuration of a repository that is not ours, wherever it could name a program.
SAFE_SETTINGS = {
    "safe.directory": "*",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.alternateRefsCommand": "true",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "receive.autogc": "false",
    "receive.denyCurrentBranch": "refuse",
}
_SETTINGS = SAFE_SETTINGS | {
    "core.quotePath": "false",
    "credential.helper": "",
    "fetch.unpackLimit": "1",
    "http.followRedirects": "false",
}
_ENVIRONMENT = {
    "HOME": os.devnull,  # curl would read .netrc there.
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_AUTHOR_NAME": "Codeplot",
    "GIT_AUTHOR_EMAIL": AUTHOR_EMAIL,
    "GIT_COMMITTER_NAME": "Codeplot",
    "GIT_COMMITTER_EMAIL": AUTHOR_EMAIL,
}


def inherit_environment(*names: str) -> dict[str, str]:
    """Copies the part of this process's environment that a child needs to find programs and reach the network."""
    wanted = {"path", *_NETWORK_VARIABLES, *(name.lower() for name in names)}
    return {name: value for name, value in os.environ.items() if name.lower() in wanted}


def build_git_environment(settings: Mapping[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """Builds the whole environment of one git command.

    Its settings travel here, so that no process list shows them.
    """
    environment = inherit_environment("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "TMPDIR") | _ENVIRONMENT | dict(variables)
    if "SSL_CERT_FILE" in environment:
        environment.setdefault("GIT_SSL_CAINFO", environment["SSL_CERT_FILE"])
    if "SSL_CERT_DIR" in environment:
        environment.setdefault("GIT_SSL_CAPATH", environment["SSL_CERT_DIR"])
    pairs = _SETTINGS | dict(settings)
    environment["GIT_CONFIG_COUNT"] = str(len(pairs))
    for number, (key, value) in enumerate(pairs.items()):
        environment[f"GIT_CONFIG_KEY_{number}"] = key
        environment[f"GIT_CONFIG_VALUE_{number}"] = value
    return environment
