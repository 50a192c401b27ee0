"""Reading the ways in which people name a repository, and deciding whether they may."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from bot.errors import Problem
from bot.repository.addresses_in_prose import is_likely_prose, is_page_link
from bot.repository.hosts.catalogue import HOSTS, detect_host, resolve_host_alias
from bot.repository.repo import SCP_FORM, Repo, detect_forge, format_hostname
from bot.repository.tree import clean_path, is_within

# The text is never quoted back, since what cannot be read as an address may be a secret.
_UNREADABLE = (
    "That is not a repository. Give `owner/name`, a clone URL, a browser URL or a path, with `@ref` if wanted."
)
_QUOTES = "`<>\"'“”‘’"
_SHORT_NAME = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+/?(@\S+)?", re.ASCII)
_NO_SCHEME = re.compile(r"(\w[\w-]*(\.[\w-]+)+|localhost)(:\d+)?/.+")
_SEGMENT = re.compile(r"[\w~.+%][\w~.+%-]*")
_LOCAL = re.compile(r"/|~|file://|\.\.?(/|@|$)")
_DISCUSSION = re.compile(r"/(issues|work_items|pulls?|merge_requests|pull-requests|discussions)/\d+")


def is_ref_name(name: str) -> bool:
    """Whether git takes this for a branch or tag, and for nothing cleverer."""
    return bool(name) and not re.search(r"^[-/.+]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|//|/\.|@\{|\.lock(/|$)|[/.]$", name)


def parse_repo(text: str) -> Repo:
    """Reads `owner/name`, a clone URL, a browser URL or a path, each with an optional `@ref`. Raises Problem."""
    text = text.strip().strip(_QUOTES)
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
    path = os.path.expanduser(text)
    ref = None
    # A folder may have an @ in its name, so the split is the last one that leaves a real folder.
    if "@" in path and not os.path.isdir(path):
        splits = [at.start() for at in re.finditer("(?<!/)@", path)]
        if splits:
            cut = next((at for at in reversed(splits) if os.path.isdir(path[:at])), splits[-1])
            ref = path[cut + 1 :]
            path = path[:cut]
    if ".." in re.sub(r"^(\.\.?(/|$))+", "", path).split("/"):
        raise Problem("A repository's path cannot have `..` inside it. Give the full path.")
    return Repo(url="/" + os.path.abspath(path).lstrip("/"), ref=ref)


def _parse_remote(text: str) -> Repo:
    scp = SCP_FORM.fullmatch(text)
    if scp and "://" not in text:
        path, ref = _split_ref(scp["path"])
        _check_segments(path.strip("/").split("/"))
        return Repo(url=f"{scp['user']}@{scp['host'].lower()}:{path.rstrip('/')}", ref=ref)
    parts = urlsplit(_expand_to_url(text))
    _check_scheme_and_login(parts)
    host = _parse_hostname(parts)
    netloc = format_hostname(host)
    if parts.port:
        netloc += f":{parts.port}"
    if ".." in unquote(parts.path).split("/"):
        raise Problem(_UNREADABLE)
    if parts.scheme == "ssh":
        path, ref = _split_ref(parts.path.strip("/"))
        _check_segments(path.split("/"))
        return Repo(url=f"ssh://{parts.username or 'git'}@{netloc}/{path}", ref=ref)
    return _parse_web_path(f"{parts.scheme}://{netloc}", host, parts.path)


def _expand_to_url(text: str) -> str:
    """Turns `owner/name` and `host/path` into https URLs. A URL is returned as it is."""
    if _SHORT_NAME.fullmatch(text):
        return f"https://github.com/{text}"
    if _NO_SCHEME.fullmatch(text):
        return f"https://{text}"
    if "://" not in text:
        raise Problem(_UNREADABLE)
    return text


def _check_scheme_and_login(parts: SplitResult) -> None:
    """Refuses a URL of another protocol, one with a secret in it, and one with a malformed user name."""
    if parts.scheme not in ("https", "http", "ssh"):
        raise Problem("Codeplot reads repositories over https and ssh only. Give the https or ssh clone URL.")
    user = parts.username or ""
    is_user_a_token = parts.scheme != "ssh" and len(user) >= 20
    if parts.password is not None or is_user_a_token:
        raise Problem(
            "That URL has a password or a token in it. Rotate it, and give the URL without it: "
            "Codeplot asks for a token privately when it needs one."
        )
    if not re.fullmatch(r"(\w[\w.-]*)?", user):
        raise Problem(_UNREADABLE)


def _parse_hostname(parts: SplitResult) -> str:
    host = (parts.hostname or "").removesuffix(".")
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]*|[0-9a-f:]+", host):
        raise Problem(_UNREADABLE)
    if host.startswith("www."):
        return resolve_host_alias(host)
    return host


def _parse_web_path(origin: str, host: str, url_path: str) -> Repo:
    """Reads the path of an http or https URL, which names a repository or one of its web pages."""
    own, page = _split_page(host, url_path.strip("/").split("/"))
    path, ref = _split_ref("/".join(own))
    _check_segments(path.split("/"))
    if detect_forge(host) and "/" not in path:
        raise Problem("That address names an owner but no repository. Give `owner/name`.")
    if own[0] == "groups" and page and "/-/" in url_path:
        raise Problem("That page belongs to a GitLab group, and to no repository. Give the repository's address first.")
    if detect_forge(host) or page:
        # GitLab redirects an address without the suffix, which would slow each git command.
        path = path.removesuffix(".git") + ".git"
    page_ref, folder = _parse_page([unquote(segment) for segment in page])
    if ref is None:
        ref = page_ref
    return Repo(url=f"{origin}/{path}", ref=ref, folder=folder)


def _split_ref(text: str) -> tuple[str, str | None]:
    """Splits `path@ref` into the two. The ref is None if there is no `@`."""
    path, at_sign, ref = text.partition("@")
    if not at_sign:
        return path, None
    return path, ref


def _check_segments(segments: list[str]) -> None:
    for segment in segments:
        plain = unquote(segment)
        if not _SEGMENT.fullmatch(segment) or plain in (".", "..", ".git") or re.search(r"[/\\%\x00-\x1f]", plain):
            raise Problem(_UNREADABLE)


def _split_page(hostname: str, segments: list[str]) -> tuple[list[str], list[str]]:
    """Splits a URL's segments into those that name the repository and those that name one of its web pages."""
    if any("@" in segment for segment in segments[:2]):
        return segments, []
    if depth := detect_host(hostname).depth:
        return segments[:depth], segments[depth:]
    if "-" in segments:
        dash = segments.index("-")
        return segments[:dash], segments[dash + 1 :]
    if not segments[-1].endswith(".git"):
        # The server may run any kind of host, and the repository may be in a subgroup.
        for at in range(2, len(segments)):
            if any(re.match(host.page, "/".join(segments[at:])) for host in HOSTS.values()):
                return segments[:at], segments[at:]
    return segments, []


def _parse_page(page: list[str]) -> tuple[str | None, str | None]:
    """Reads a page's ref and folder. A branch with slashes looks like a folder until the remote is asked."""
    match page:
        case ["src", "branch" | "tag" | "commit", ref, *folder]:
            return ref, clean_path("/".join(folder)) or None
        case ["tree" | "src", ref, *folder] | ["blob", ref, *folder, _]:
            return ref, clean_path("/".join(folder)) or None
        case ["commit" | "commits" | "branch" | "tags", *ref] | ["releases", "tag", *ref] if ref:
            return "/".join(ref), None
    return None, None


def split_leading_repo(text: str) -> tuple[Repo | None, str]:
    """Takes a leading repository, if there is one, off a command's text. Returns it and the text that is left."""
    text = text.strip()
    if not text:
        return None, text
    first = text.split(maxsplit=1)[0]
    rest = text.removeprefix(first).lstrip()
    word = first.rstrip(",:;").strip(_QUOTES)
    if _LOCAL.match(word):
        repo = _parse_leading_path(word, is_alone=not rest)
    elif _SHORT_NAME.fullmatch(word):
        repo = _parse_leading_short_name(word, is_alone=not rest)
    else:
        repo = _parse_leading_url(word, is_alone=not rest)
        if _DISCUSSION.search(word):
            # A link to an issue names the repository, and is also what the person wants to talk about.
            rest = text
    if repo is None:
        return None, text
    return repo, rest


def _parse_leading_path(word: str, *, is_alone: bool) -> Repo | None:
    """Reads a word that looks like a path on this machine, unless it seems to be part of a sentence."""
    try:
        repo = parse_repo(word)
    except Problem:
        return None
    is_repository = any(os.path.exists(os.path.join(repo.url, name)) for name in (".git", "HEAD"))
    if is_repository or word.startswith("file://") or (is_alone and "/" in word):
        return repo
    return None


def _parse_leading_short_name(word: str, *, is_alone: bool) -> Repo | None:
    """Reads a word of the form `owner/name`, unless it is more likely prose, such as `read/write`."""
    has_ref = "@" in word
    left, right, *_ = word.split("/")
    if not has_ref and is_likely_prose(left, right):
        return None
    return parse_repo(word).model_copy(update={"guessed": not is_alone and not has_ref})


def _parse_leading_url(word: str, *, is_alone: bool) -> Repo | None:
    """Reads a word as the URL of a repository, unless it is no URL or links to a ticket or a document."""
    if is_page_link(word):
        return None
    is_url = re.match(r"[\w+]+://[^/]+/.", word) or SCP_FORM.fullmatch(word)
    is_url_without_scheme = _NO_SCHEME.fullmatch(word) and (detect_forge(word.split("/")[0]) or word.count("/") > 1)
    if not (is_url or is_url_without_scheme):
        return None
    repo = parse_repo(word)
    is_certain = is_alone or repo.forge or repo.url.endswith(".git")
    return repo.model_copy(update={"guessed": not is_certain})


def check_repo_allowed(repo: Repo, allowed: Sequence[str], default: Repo | None) -> None:
    """Raises Problem unless the repository is the default one or is covered by an entry of `allowed`."""
    if any(_is_covered_by(entry.strip(), repo) for entry in allowed if entry.strip()):
        return
    # The default admits itself, in either form, and not the repositories that lie under it.
    if default and _is_covered_by(default.url, repo) and _count_path_depth(repo) == _count_path_depth(default):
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


def _count_path_depth(repo: Repo) -> int:
    if repo.is_local:
        return os.path.realpath(repo.url).count("/")
    return repo.path.count("/")


def _is_covered_by(entry: str, repo: Repo) -> bool:
    """Whether an entry of CODEPLOT_ALLOWED_REPOS, which is a folder, a host or a path on one, covers a repository."""
    if _LOCAL.match(entry):
        folder = os.path.realpath(os.path.expanduser(entry.removeprefix("file://")))
        return repo.is_local and Path(os.path.realpath(repo.url)).is_relative_to(folder)
    if "://" not in entry and not SCP_FORM.fullmatch(entry):
        entry = f"https://{entry}"
    listed = Repo(url=entry)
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
