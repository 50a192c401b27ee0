"""Reading the ways in which people name a repository, and deciding whether they may."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bot.errors import Problem
from bot.repository.addresses_in_prose import links_to_a_page, reads_as_prose
from bot.repository.hosts.catalogue import HOSTS, host_named, main_name
from bot.repository.repo import SCP_FORM, Repo, forge_of
from bot.repository.tree import clean_path, is_within

__all__ = ["Repo", "check_allowed", "is_ref_name", "parse_repo", "split_repo"]

# The text is never quoted back, since what cannot be read as an address may be a secret.
_UNREADABLE = (
    "That is not a repository. Give `owner/name`, a clone URL, a browser URL or a path, with `@ref` if wanted."
)
_SHORT = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+/?(@\S+)?", re.ASCII)
_NO_SCHEME = re.compile(r"(\w[\w-]*(\.[\w-]+)+|localhost)(:\d+)?/.+")
_SEGMENT = re.compile(r"[\w~.+%][\w~.+%-]*")
_LOCAL = re.compile(r"/|~|file://|\.\.?(/|@|$)")
_DISCUSSION = re.compile(r"/(issues|pulls?|merge_requests|pull-requests|discussions)/\d+")


def is_ref_name(name: str) -> bool:
    """Whether git takes this for a branch or tag, and for nothing cleverer."""
    return bool(name) and not re.search(r"^[-/.+]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|//|/\.|@\{|\.lock(/|$)|[/.]$", name)


def parse_repo(text: str) -> Repo:
    text = text.strip().strip("`<>\"'“”‘’")
    if not text or text.startswith("-") or re.search(r"[\x00-\x1f\x7f]", text):
        raise Problem(_UNREADABLE)
    try:
        repo = _parse_local(text) if _LOCAL.match(text) else _parse_remote(text)
    except ValueError:
        raise Problem(_UNREADABLE) from None
    if repo.ref is not None and not is_ref_name(repo.ref):
        raise Problem("What follows `@` is not the name of a branch, a tag or a commit.")
    return repo


def _parse_local(text: str) -> Repo:
    if text.startswith("file://"):
        text = unquote(text.removeprefix("file://").removeprefix("localhost"))
        if not text.startswith("/") or "\0" in text:
            raise Problem(_UNREADABLE)
    path, ref = os.path.expanduser(text), None
    # A folder may have an @ in its name, so the split is the last one that leaves a real folder.
    if "@" in path and not os.path.isdir(path):
        splits = [at.start() for at in re.finditer("(?<!/)@", path)]
        if splits:
            cut = next((at for at in reversed(splits) if os.path.isdir(path[:at])), splits[-1])
            path, ref = path[:cut], path[cut + 1 :]
    if ".." in re.sub(r"^(\.\.?(/|$))+", "", path).split("/"):
        raise Problem("A repository's path cannot have `..` inside it. Give the full path.")
    return Repo(url="/" + os.path.abspath(path).lstrip("/"), ref=ref)


def _parse_remote(text: str) -> Repo:
    if "://" not in text and (scp := SCP_FORM.fullmatch(text)):
        path, at, ref = scp["path"].partition("@")
        _check_segments(path.strip("/").split("/"))
        return Repo(url=f"{scp['user']}@{scp['host'].lower()}:{path.rstrip('/')}", ref=ref if at else None)
    if _SHORT.fullmatch(text):
        text = f"https://github.com/{text}"
    elif _NO_SCHEME.fullmatch(text):
        text = f"https://{text}"
    if "://" not in text:
        raise Problem(_UNREADABLE)
    parts = urlsplit(text)
    if parts.scheme not in ("https", "http", "ssh"):
        raise Problem("Codeplot reads repositories over https and ssh only. Give the https or ssh clone URL.")
    user = parts.username or ""
    if parts.password is not None or (parts.scheme != "ssh" and len(user) >= 20):
        raise Problem(
            "That URL has a password or a token in it. Rotate it, and give the URL without it: "
            "Codeplot asks for a token privately when it needs one."
        )
    host = (parts.hostname or "").removesuffix(".")
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]*|[0-9a-f:]+", host) or not re.fullmatch(r"(\w[\w.-]*)?", user):
        raise Problem(_UNREADABLE)
    if host.startswith("www."):
        host = main_name(host)
    netloc = f"[{host}]" if ":" in host else host
    if parts.port:
        netloc += f":{parts.port}"
    segments = parts.path.strip("/").split("/")
    if ".." in unquote(parts.path).split("/"):
        raise Problem(_UNREADABLE)
    own, page = (segments, []) if parts.scheme == "ssh" else _split_page(host, segments)
    path, at, ref = "/".join(own).partition("@")
    _check_segments(path.split("/"))
    if parts.scheme == "ssh":
        return Repo(url=f"ssh://{user or 'git'}@{netloc}/{path}", ref=ref if at else None)
    if forge_of(host) or page:
        if forge_of(host) and "/" not in path:
            raise Problem("That address names an owner but no repository. Give `owner/name`.")
        # GitLab redirects an address without the suffix, and redirects are not followed.
        path = path.removesuffix(".git") + ".git"
    page_ref, folder = _read_page([unquote(segment) for segment in page])
    return Repo(url=f"{parts.scheme}://{netloc}/{path}", ref=ref if at else page_ref, folder=folder)


def _check_segments(segments: list[str]) -> None:
    for segment in segments:
        plain = unquote(segment)
        if not _SEGMENT.fullmatch(segment) or plain in (".", "..", ".git") or re.search(r"[/\\%\x00-\x1f]", plain):
            raise Problem(_UNREADABLE)


def _split_page(hostname: str, segments: list[str]) -> tuple[list[str], list[str]]:
    """The segments that name the repository, and those that name one of its web pages."""
    if any("@" in segment for segment in segments[:2]):
        return segments, []
    if depth := host_named(hostname).depth:
        return segments[:depth], segments[depth:]
    if "-" in segments:
        return segments[: segments.index("-")], segments[segments.index("-") + 1 :]
    if not segments[-1].endswith(".git"):
        # The server may run any kind of host, and the repository may be in a subgroup.
        for at in range(2, len(segments)):
            if any(re.match(host.page, "/".join(segments[at:])) for host in HOSTS.values()):
                return segments[:at], segments[at:]
    return segments, []


def _read_page(page: list[str]) -> tuple[str | None, str | None]:
    """A page's ref and folder. A branch with slashes looks like a folder until the remote is asked."""
    match page:
        case ["src", "branch" | "tag" | "commit", ref, *folder]:
            return ref, clean_path("/".join(folder)) or None
        case ["tree" | "src", ref, *folder] | ["blob", ref, *folder, _]:
            return ref, clean_path("/".join(folder)) or None
        case ["commit" | "commits" | "branch" | "tags", *ref] | ["releases", "tag", *ref] if ref:
            return "/".join(ref), None
    return None, None


def split_repo(text: str) -> tuple[Repo | None, str]:
    """Take a leading repository, if there is one, off a command's text."""
    text = text.strip()
    first, rest = [*text.split(maxsplit=1), "", ""][:2]
    word = first.rstrip(",:;").strip("`<>\"'“”‘’")
    if _LOCAL.match(word):
        try:
            repo = parse_repo(word)
        except Problem:
            return None, text
        is_repository = any(os.path.exists(os.path.join(repo.url, name)) for name in (".git", "HEAD"))
        is_meant = is_repository or word.startswith("file://") or (not rest and "/" in word)
        return (repo, rest) if is_meant else (None, text)
    if _SHORT.fullmatch(word):
        if "@" not in word and reads_as_prose(*word.split("/")[:2]):
            return None, text
        return parse_repo(word).model_copy(update={"guessed": bool(rest) and "@" not in word}), rest
    if links_to_a_page(word):
        return None, text
    is_url = re.match(r"[\w+]+://[^/]+/.", word) or SCP_FORM.fullmatch(word)
    if is_url or (_NO_SCHEME.fullmatch(word) and (forge_of(word.split("/")[0]) or word.count("/") > 1)):
        # A link to an issue names the repository, and is also what the person wants to talk about.
        repo = parse_repo(word)
        repo = repo.model_copy(update={"guessed": bool(rest) and not repo.forge and not repo.url.endswith(".git")})
        return repo, text if _DISCUSSION.search(word) else rest
    return None, text


def check_allowed(repo: Repo, allowed: Sequence[str], default: Repo | None) -> None:
    if any(_admits(entry.strip(), repo) for entry in allowed if entry.strip()):
        return
    # The default admits itself, in either form, and not the repositories that lie under it.
    if default and _admits(default.url, repo) and _depth(repo) == _depth(default):
        return
    needed = repo.host
    if repo.is_local:
        needed = repo.url
    elif repo.scheme == "http":
        needed = repo.origin
    raise Problem(
        f"`{repo.url}` is not among the repositories that this server may read. "
        f"Its operator can add `{needed}` to CODEPLOT_ALLOWED_REPOS."
    )


def _depth(repo: Repo) -> int:
    return (os.path.realpath(repo.url) if repo.is_local else repo.path).count("/")


def _admits(entry: str, repo: Repo) -> bool:
    if _LOCAL.match(entry):
        folder = os.path.realpath(os.path.expanduser(entry.removeprefix("file://")))
        return repo.is_local and Path(os.path.realpath(repo.url)).is_relative_to(folder)
    listed = Repo(url=entry if "://" in entry or SCP_FORM.fullmatch(entry) else f"https://{entry}")
    try:
        if repo.is_local or listed.hostname != repo.hostname or (repo.scheme == "http" and listed.scheme != "http"):
            return False
        # Across protocols a port cannot be compared; the other protocol's own port is then the only one admitted.
        same_port = listed.port == repo.port or (listed.is_ssh != repo.is_ssh and repo.port is None)
    except ValueError:
        return False
    prefix = listed.path.removesuffix("*").rstrip("/")
    if repo.kind.ignores_case:
        return same_port and is_within(repo.path.lower(), prefix.lower())
    return same_port and is_within(repo.path, prefix)
