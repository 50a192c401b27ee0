"""Where a credential may be sent: one host, and a path prefix by whole segments."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, unquote

_DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22, "git+ssh": 22}
_CASE_BLIND_HOSTS = {"github.com", "gitlab.com", "bitbucket.org"}
_HOST = r"(?P<host>[A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])"
_URL = re.compile(
    rf"(?P<scheme>[A-Za-z+]+)://(?:[^/?#@]*@)?{_HOST}(?::(?P<port>[0-9]{{1,5}}))?(?P<path>/[^?#]*)?(?P<rest>[?#].*)?"
)
_SCP = re.compile(rf"(?:[A-Za-z0-9_.-]+@)?{_HOST}:(?!//)(?P<path>[^:@]*)")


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
        if (place := _locate(text)) is None:
            raise ValueError("A scope is a host with an optional path, such as github.com/acme/*.")
        host, segments = place
        return cls(re.sub(r":(?:443|80|22)$", "", host), segments)

    @classmethod
    def suggest(cls, url: str) -> Self:
        """The scope to offer for a URL: its host, and the owner if it has the form of a repository."""
        if (place := _locate(url.strip())) is None:
            raise ValueError("That is not an https, http or ssh address.")
        host, segments = place
        return cls(host, segments[:1] if len(segments) > 1 or host in _CASE_BLIND_HOSTS else ())

    def covers(self, url: str) -> bool:
        place = _locate(url)
        return place is not None and place[0] == self.host and place[1][: len(self.prefix)] == self.prefix

    @property
    def specificity(self) -> int:
        """Of two scopes that cover a URL, the higher is the closer fit."""
        return len(self.prefix)

    def __str__(self) -> str:
        return "/".join([self.host, *(quote(segment, safe="@~+") for segment in self.prefix), "*"])


def _locate(url: str) -> tuple[str, tuple[str, ...]] | None:
    """The host and path of a URL, or None if a client and a server might disagree about them."""
    if re.search(r"[\s\\\x00-\x1f\x7f]", url):
        return None
    if match := _URL.fullmatch(url):
        default = _DEFAULT_PORTS.get(match["scheme"].lower())
        port = int(match["port"]) if match["port"] else default
        if default is None or port is None or not 0 < port < 65536:
            return None
        # Over ssh, git decodes the whole URL before splitting it, and ? and # belong to the path.
        if default == 22 and (match["rest"] or "%" in url[: match.start("host")] or "[" in url[: match.start("host")]):
            return None
        suffix = "" if port == default else f":{port}"
    elif match := _SCP.fullmatch(url):
        suffix = ""
    else:
        return None
    host = match["host"].lower().removesuffix(".") + suffix
    segments = [unquote(segment) for segment in (match["path"] or "").split("/") if segment]
    if any(re.search(r"^\.+\s*(?:;|$)|[/\\\x00-\x1f]|%(?:2e|2f|5c|25)", part, re.IGNORECASE) for part in segments):
        return None
    if host in _CASE_BLIND_HOSTS:
        segments = [segment.lower() if segment.isascii() else segment for segment in segments]
    # `shop.git/info/refs` is a request about the repository `shop`.
    return host, tuple(re.sub(r"(?<=[^.])\.git$", "", segment) for segment in segments)
