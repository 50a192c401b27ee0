"""The address of a repository, and the other addresses that follow from it."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath
from urllib.parse import SplitResult, quote, urlsplit

from pydantic import BaseModel, ConfigDict, Field

SCP_FORM = re.compile(r"(?P<user>\w[\w.-]*)@(?P<host>\w[\w.-]*):(?P<path>.+)")
_DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22}
# Where the forges take SSH on port 443, for networks that block 22.
_SSH_ALIASES = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}


def forge_of(host: str) -> str | None:
    """Which of "github", "gitlab" and "bitbucket" a host runs, going by its name."""
    if _SSH_ALIASES.get(host, host) == "bitbucket.org":
        return "bitbucket"
    named = re.search("github|gitlab", host)
    return named[0] if named else None


class Repo(BaseModel):
    """`url` is a clone URL or an absolute path. `guessed` marks one that may have been prose, or a link to a page."""

    model_config = ConfigDict(frozen=True)

    url: str
    ref: str | None = None
    folder: str | None = None
    guessed: bool = Field(default=False, exclude=True)
    stated_forge: str | None = Field(default=None, exclude=True)

    def among(self, github_hosts: Collection[str], gitlab_hosts: Collection[str]) -> "Repo":
        """With what the operator says that its host runs, which counts for more than the host's name."""
        for forge, hosts in (("github", github_hosts), ("gitlab", gitlab_hosts)):
            if self.host in hosts or self.hostname in hosts:
                return self.model_copy(update={"stated_forge": forge})
        return self

    @property
    def _parts(self) -> SplitResult:
        scp = SCP_FORM.fullmatch(self.url)
        return urlsplit(f"ssh://{scp['user']}@{scp['host']}/{scp['path']}" if scp else self.url)

    @property
    def is_local(self) -> bool:
        return self.url.startswith("/")

    @property
    def scheme(self) -> str:
        return "file" if self.is_local else self._parts.scheme

    @property
    def is_ssh(self) -> bool:
        return self.scheme == "ssh"

    @property
    def hostname(self) -> str:
        return "" if self.is_local else self._parts.hostname or ""

    @property
    def port(self) -> int | None:
        """The port, unless it is the protocol's own."""
        port = None if self.is_local else self._parts.port
        return None if port == _DEFAULT_PORTS.get(self.scheme) else port

    @property
    def _bare_host(self) -> str:
        return f"[{self.hostname}]" if ":" in self.hostname else self.hostname

    @property
    def host(self) -> str:
        return f"{self._bare_host}:{self.port}" if self.port else self._bare_host

    @property
    def _web_host(self) -> str:
        # An SSH port says nothing about where the host's web server listens.
        return _SSH_ALIASES.get(self.hostname, self._bare_host) if self.is_ssh else self.host

    @property
    def path(self) -> str:
        return self.url if self.is_local else self._parts.path.strip("/").removesuffix(".git")

    @property
    def name(self) -> str:
        return PurePosixPath(self.url.removesuffix("/.git")).name.removesuffix(".git") if self.is_local else self.path

    @property
    def forge(self) -> str | None:
        return self.stated_forge or forge_of(self.hostname)

    @property
    def key(self) -> str:
        """One identity for the https and ssh forms. The forges ignore letter case; other hosts may not."""
        if self.is_local:
            return self.url
        return f"{self._web_host}/{self.path.lower() if forge_of(self.hostname) else self.path}"

    @property
    def origin(self) -> str:
        """Where the host's web pages and API are."""
        return f"{'http' if self.scheme == 'http' else 'https'}://{self._web_host}"

    @property
    def web_url(self) -> str | None:
        return f"{self.origin}/{self.path}" if self.forge else None

    @property
    def ssh_url(self) -> str:
        return self.url if self.is_local or self.is_ssh else f"git@{self._bare_host}:{self.path}.git"

    @property
    def https_url(self) -> str:
        return f"{self.origin}/{self.path}.git" if self.is_ssh else self.url

    def link(self, commit: str, path: str, first: int | None = None, last: int | None = None) -> str | None:
        """A lasting link to a file, or to lines of it, on hosts whose links are known."""
        if self.forge is None or not commit:
            return None
        view, start, end = {
            "github": ("blob", "#L", "-L"),
            "gitlab": ("-/blob", "#L", "-"),
            "bitbucket": ("src", "#lines-", ":"),
        }[self.forge]
        url = f"{self.web_url}/{view}/{commit}/{quote(path)}"
        if first is None:
            return url
        # Rendered Markdown has no line anchors.
        plain = "?plain=1" if self.forge != "bitbucket" and path.lower().endswith((".md", ".rst", ".adoc")) else ""
        return f"{url}{plain}{start}{first}" + (f"{end}{last}" if last and last != first else "")
