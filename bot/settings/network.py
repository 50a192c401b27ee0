"""The usual variables for proxies and certificates, written into the environment in the form that every library reads.

Left alone, the libraries disagree: git ignores HTTP_PROXY in capitals, aiohttp needs a scheme, httpx stops at an IPv6
range in NO_PROXY, and each has its own name for a file of certificates.
"""

import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from bot.settings.schema import BadSetting, strip_quotes

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY")
_CERTIFICATE_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CERTIFICATE_FILE_READERS = ("REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
"""The names that the clouds' sign-ins and Node read in place of SSL_CERT_FILE."""


def export_network_variables(files: Sequence[Mapping[str, str]]) -> list[str]:
    """Export the variables that the environment has, or else the last of the settings' files. Returns any warnings."""
    given: dict[str, str] = {}
    for source in (*files, os.environ):
        # Sorted, so that lower case comes last and wins, as it does in curl and Python.
        given |= {name.upper(): strip_quotes(value.strip()) for name, value in sorted(source.items()) if value.strip()}
    _export_certificates(given)
    if given.get("NO_PROXY"):
        _export_in_both_cases("NO_PROXY", _normalize_exceptions(given["NO_PROXY"]))
    warnings = []
    for name in _PROXIES:
        if proxy := given.get(name) or given.get("ALL_PROXY"):
            if "://" not in proxy:
                proxy = f"http://{proxy}"
            if not _is_proxy_address(proxy):
                raise BadSetting(f"{name} must look like http://host:port, with any password percent-encoded")
            if not proxy.lower().startswith(("http://", "https://")):
                warnings.append(f"{name} needs an http:// proxy. Only git can use another kind, such as SOCKS.")
            _export_in_both_cases(name, proxy)
    # The other two now stand for it, and httpx would refuse a SOCKS proxy here even if it never used it.
    os.environ.pop("ALL_PROXY", None)
    os.environ.pop("all_proxy", None)
    return warnings


def _is_proxy_address(text: str) -> bool:
    """Whether an address has a host, a valid port and no stray `@`. A library's error would quote its password."""
    try:
        parts = urlsplit(text)
        return bool(parts.hostname) and parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
    except ValueError:
        return False


def _export_in_both_cases(name: str, value: str) -> None:
    os.environ[name] = value
    os.environ[name.lower()] = value


def _export_certificates(given: Mapping[str, str]) -> None:
    if folder := given.get("SSL_CERT_DIR"):
        os.environ["SSL_CERT_DIR"] = folder
    if file := next(filter(None, map(given.get, _CERTIFICATE_FILES)), None):
        # Absolute, since git runs in other folders.
        os.environ["SSL_CERT_FILE"] = os.path.abspath(os.path.expanduser(file))
        for name in _CERTIFICATE_FILE_READERS:
            os.environ[name] = os.path.abspath(os.path.expanduser(given.get(name) or file))


def _normalize_exceptions(text: str) -> str:
    """Rewrite NO_PROXY as bare names and addresses between commas. `*.corp` and `.corp` become `corp`."""
    entries = re.split(r"[\s,;]+", text)
    if "*" in entries:
        return "*"
    bare = [re.sub(r"^\[(.*)\].*", r"\1", entry).lstrip("*.") for entry in entries]
    return ",".join(entry for entry in bare if entry and not re.fullmatch(r"[\da-fA-F]*:.*/\d+", entry))
