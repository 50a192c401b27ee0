"""Every kind of git host that Codeplot knows."""

import re

from bot.repository.hosts.bitbucket import BITBUCKET
from bot.repository.hosts.gitea import GITEA
from bot.repository.hosts.github import GITHUB
from bot.repository.hosts.gitlab import GITLAB
from bot.repository.hosts.host import Host
from bot.repository.hosts.plain import PLAIN

HOSTS: dict[str, Host] = {host.name: host for host in (GITHUB, GITLAB, GITEA, BITBUCKET)}


def detect_host(hostname: str) -> Host:
    """Finds the kind of host that a server's name gives away, or else plain git."""
    for host in HOSTS.values():
        if re.search(host.hostnames, hostname):
            return host
    return PLAIN


def resolve_host_alias(hostname: str) -> str:
    """Returns a public server's usual name if this is another name of it, and else the name as it is."""
    return detect_host(hostname).aliases.get(hostname, hostname)
