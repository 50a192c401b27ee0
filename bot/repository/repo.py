"""The address of a repository, and the other addresses that follow from it."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import SplitResult, quote, urlsplit

from pydantic import BaseModel, ConfigDict, Field

from bot.repository.hosts.catalogue import HOSTS, detect_host, resolve_host_alias
from bot.repository.hosts.host import Host
from bot.repository.hosts.plain import PLAIN
from bot.repository.tree import is_within

SCP_FORM = re.compile(r"(?P<user>\w[\w.-]*)@(?P<host>\w[\w.-]*):(?P<path>.+)")
_DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22}
_MARKUP_ENDINGS = (".md", ".rst", ".adoc")


def detect_forge(host: str) -> str | None:
    """Names the kind of git host, such as `github`, that a server's name gives away. Returns None for plain git."""
    kind = detect_host(host)
    if kind is PLAIN:
        return None
    return kind.name


def format_hostname(hostname: str) -> str:
    """Writes a host name as a URL has it: an IPv6 address goes between brackets."""
    if ":" in hostname:
        return f"[{hostname}]"
    return hostname


class RedirectLimits(NamedTuple):
    """Where a host may lead Codeplot when it says that a repository has moved."""

    allowed_repos: tuple[str, ...]
    default_url: str | None
    scope: str | None
    """That of the credential in use, such as `github.com/acme/*`."""


class Repo(BaseModel):
    """The address of a repository, perhaps with a ref and a folder in it.

    `url` is a clone URL or an absolute path. `guessed` marks one that may have been prose, or a link to a page.
    """

    model_config = ConfigDict(frozen=True)

    url: str
    ref: str | None = None
    folder: str | None = None
    guessed: bool = Field(default=False, exclude=True)
    stated_forge: str | None = Field(default=None, exclude=True)
    server_path: str = Field(default="", exclude=True)
    """The path that the host itself is served under, such as `/gitlab`."""
    redirect_limits: RedirectLimits | None = Field(default=None, exclude=True)
    """Set by the server together with the credential. A person's own command has none."""

    def apply_host_settings(self, servers: Mapping[str, Collection[str]]) -> "Repo":
        """Returns a copy that knows which kind of host the operator says its server is.

        That counts for more than the server's name. `servers` has, for each kind of host, entries of the form
        `host[:port][/path]`.
        """
        for forge, entries in servers.items():
            for entry in entries:
                host, _, path = entry.partition("/")
                if host in (self.host, self.hostname) and (self.is_ssh or is_within(self.path, path)):
                    return self.model_copy(update={"stated_forge": forge, "server_path": f"/{path}".rstrip("/")})
        return self

    @property
    def _parts(self) -> SplitResult:
        scp = SCP_FORM.fullmatch(self.url)
        if scp:
            return urlsplit(f"ssh://{scp['user']}@{scp['host']}/{scp['path']}")
        return urlsplit(self.url)

    @property
    def is_local(self) -> bool:
        return self.url.startswith("/")

    @property
    def scheme(self) -> str:
        if self.is_local:
            return "file"
        return self._parts.scheme

    @property
    def is_ssh(self) -> bool:
        return self.scheme == "ssh"

    @property
    def hostname(self) -> str:
        if self.is_local:
            return ""
        return self._parts.hostname or ""

    @property
    def port(self) -> int | None:
        """The port, unless it is the protocol's own."""
        if self.is_local or self._parts.port == _DEFAULT_PORTS.get(self.scheme):
            return None
        return self._parts.port

    @property
    def _bare_host(self) -> str:
        return format_hostname(self.hostname)

    @property
    def host(self) -> str:
        """The host name, with the port if that is unusual."""
        if self.port:
            return f"{self._bare_host}:{self.port}"
        return self._bare_host

    @property
    def _web_host(self) -> str:
        # An SSH port says nothing about where the host's web server listens.
        if self.is_ssh:
            return resolve_host_alias(self._bare_host)
        return self.host

    @property
    def path(self) -> str:
        if self.is_local:
            return self.url
        return self._parts.path.strip("/").removesuffix(".git")

    @property
    def name(self) -> str:
        """What people call it: `owner/name`, or the name of its folder."""
        if self.is_local:
            return PurePosixPath(self.url.removesuffix("/.git")).name.removesuffix(".git")
        return self.path

    @property
    def forge(self) -> str | None:
        """The name of the kind of host that it is on, such as `github`. None for plain git."""
        return self.stated_forge or detect_forge(self.hostname)

    @property
    def kind(self) -> Host:
        """The description of the kind of host that it is on."""
        return HOSTS.get(self.forge or "", PLAIN)

    @property
    def key(self) -> str:
        """One identity for the https and ssh forms. The forges ignore letter case; other hosts may not."""
        if self.is_local:
            return self.url
        path = self.path
        if re.search(detect_host(self.hostname).lower_case_keys, self.hostname):
            path = path.lower()
        return f"{self._web_host}/{path}"

    @property
    def origin(self) -> str:
        """Where the host's web pages and API are."""
        if self.scheme == "http":
            return f"http://{self._web_host}"
        return f"https://{self._web_host}"

    @property
    def server_url(self) -> str:
        return self.origin + self.server_path

    @property
    def project(self) -> str:
        """The path by which the host's API knows it."""
        if self.is_ssh:
            return self.path
        return f"/{self.path}".removeprefix(self.server_path).lstrip("/")

    @property
    def web_url(self) -> str | None:
        if not self.forge:
            return None
        return f"{self.server_url}/{self.project}"

    @property
    def ssh_url(self) -> str:
        if self.is_local or self.is_ssh:
            return self.url
        return f"git@{self._bare_host}:{self.project}.git"

    @property
    def https_url(self) -> str:
        if self.is_ssh:
            return f"{self.server_url}/{self.project}.git"
        return self.url

    def build_file_link(self, commit: str, path: str, first: int | None = None, last: int | None = None) -> str | None:
        """Builds a lasting link to a file, or to lines of it. Returns None on a host whose links are not known."""
        pages = self.kind.pages
        if pages is None or not commit:
            return None
        url = f"{self.web_url}/{pages.file.format(commit=commit, path=quote(path))}"
        if first is None:
            return url
        if path.lower().endswith(_MARKUP_ENDINGS):
            url += pages.as_source
        anchor = pages.line
        if last and last != first:
            anchor = pages.lines
        return url + anchor.format(first=first, last=last)

    def build_commit_link(self, commit: str) -> str | None:
        pages = self.kind.pages
        if pages is None:
            return None
        return f"{self.web_url}/{pages.commit.format(commit=commit)}"

    def build_compare_link(self, base: str, branch: str) -> str | None:
        """Builds a link to the page on which a person can open a pull request, if the host has one."""
        pages = self.kind.pages
        if pages is None:
            return None
        return f"{self.web_url}/{pages.compare.format(base=quote(base), branch=quote(branch))}"
