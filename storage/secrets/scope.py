"""Where a credential may be sent: one host, and a path prefix by whole segments."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

_DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22, "git+ssh": 22}
_CASE_BLIND_HOSTS = {"github.com", "gitlab.com", "bitbucket.org"}
_HOST = r"(?P<host>[A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])"
_URL = re.compile(
    rf"(?P<scheme>[A-Za-z+]+)://(?:[^/?#@]*@)?{_HOST}(?::(?P<port>[0-9]{{1,5}}))?(?P<path>/[^?#]*)?(?P<rest>[?#].*)?"
)
_SCP = re.compile(rf"(?:[A-Za-z0-9_.-]+@)?{_HOST}:(?!//)(?P<path>[^:@]*)")
_AMBIGUOUS_SEGMENT = re.compile(r"^\.+\s*(?:;|$)|[/\\\x00-\x1f]|%(?:2e|2f|5c|25)", re.IGNORECASE)
"""A decoded segment that a server may take for a step up, for several segments, or decode once more."""


@dataclass(frozen=True)
class Scope:
    host: str
    """In lower case, with `:port` unless the port is a default one."""
    prefix: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `github.com/acme/*`, `host:port`, or a URL of any form that git takes."""
        text = re.sub(r"(?:/\*{0,2})+$|(?<=:)\*$", "", text.strip().strip("`'\"<>“”‘’"))
        if "*" in text:
            raise ValueError("A scope names one exact host, and * may only end it, as in github.com/acme/*.")
        if "://" not in text and not re.match(r"[^/:\[]+:(?![0-9]+(?:/|$))|[^/:]+@[^/:]+:", text):
            text = f"https://{text}"
        place = _parse_place(text)
        if place is None:
            raise ValueError("A scope is a host with an optional path, such as github.com/acme/*.")
        return cls(re.sub(r":(?:443|80|22)$", "", place.host), place.segments)

    @classmethod
    def suggest(cls, url: str) -> Self:
        """Choose the scope to offer for a URL: its host, and the owner if it has the form of a repository."""
        place = _parse_place(url.strip())
        if place is None:
            raise ValueError("That is not an https, http or ssh address.")
        if len(place.segments) > 1 or place.host in _CASE_BLIND_HOSTS:
            return cls(place.host, place.segments[:1])
        return cls(place.host)

    def covers(self, url: str) -> bool:
        """Whether a credential with this scope may be sent to the URL."""
        place = _parse_place(url)
        return place is not None and place.host == self.host and place.segments[: len(self.prefix)] == self.prefix

    @property
    def specificity(self) -> int:
        """How narrow the scope is. Of two that cover a URL, the higher is the closer fit."""
        return len(self.prefix)

    def __str__(self) -> str:
        return "/".join([self.host, *(quote(segment, safe="@~+") for segment in self.prefix), "*"])


class _Place(NamedTuple):
    host: str
    segments: tuple[str, ...]


def _parse_place(url: str) -> _Place | None:
    """Read the host and path of a URL. Return None if a client and a server might disagree about them."""
    if re.search(r"[\s\\\x00-\x1f\x7f]", url):
        return None
    if match := _URL.fullmatch(url):
        host = _read_host_with_port(match)
    elif match := _SCP.fullmatch(url):
        host = _read_host(match)
    else:
        return None
    segments = [unquote(segment) for segment in (match["path"] or "").split("/") if segment]
    if host is None or any(_AMBIGUOUS_SEGMENT.search(segment) for segment in segments):
        return None
    return _Place(host, tuple(_normalize_segment(segment, host) for segment in segments))


def _read_host(url: re.Match[str]) -> str:
    return url["host"].lower().removesuffix(".")


def _read_host_with_port(url: re.Match[str]) -> str | None:
    """Read a URL's host, with its port unless that is the default. Return None if the URL cannot be trusted."""
    default_port = _DEFAULT_PORTS.get(url["scheme"].lower())
    if default_port is None:
        return None
    port = int(url["port"] or default_port)
    if not 0 < port < 65536:
        return None
    # Over ssh, git decodes the whole URL before splitting it, and ? and # belong to the path.
    before_host = url.string[: url.start("host")]
    if default_port == _DEFAULT_PORTS["ssh"] and (url["rest"] or "%" in before_host or "[" in before_host):
        return None
    if port == default_port:
        return _read_host(url)
    return f"{_read_host(url)}:{port}"


def _normalize_segment(segment: str, host: str) -> str:
    if host in _CASE_BLIND_HOSTS and segment.isascii():
        segment = segment.lower()
    # `shop.git/info/refs` is an HTTP request about the repository `shop`.
    return re.sub(r"(?<=[^.])\.git$", "", segment)
