"""What the fakes of GitHub and GitLab share: a real git server, the state of its pull requests, and REST's manners."""

import hashlib
import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from bot.repository.address import parse_repo
from tests.fakes.git_http import GitHttpServer
from tests.fakes.git_repos import commit, git

FIRST_ISSUE = 10_000
"""Far above the pull requests, since no issue on GitHub has the number of one."""


class Refused(Exception):
    def __init__(self, status, content, headers=None):
        self.answer = status, json.dumps(content), headers or {}


@dataclass
class Note:
    id: int
    author: str
    text: str
    path: str | None = None
    line: int | None = None
    parent: int | None = None
    requests_changes: bool = False


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    title: str
    body: str
    state: str = "open"
    head: str = ""
    edits: int = 0
    notes: list = field(default_factory=list)
    author: str = "ben"
    is_draft: bool = False


@dataclass
class Check:
    """A job of the host's own CI. With a summary it is another service's check, which has no log on the host."""

    id: int
    name: str
    passes: bool
    summary: str
    log: str
    annotations: tuple  # (path, line, message)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict
    headers: object
    fields: dict


def route(method, pattern, *, query=(), required=(), optional=(), needs=None):
    """Marks a method as the handler of a path. A parameter that the service does not document is a violation.

    GitHub's parameters are checked against its description instead. `needs` is the permission that it takes there.
    """

    def mark(handler):
        handler.route = method, re.compile(pattern), {*query, "page", "per_page"}, set(required), set(optional)
        handler.needs = needs
        return handler

    return mark


class RestFake(GitHttpServer):
    name = "acme/shop"
    token = "the/Bots+token=4821"
    api_root = ""
    addresses = ("", "")  # Of the repository in the API: by its name, and by its id.
    default_page_size = 0

    def __init__(self, files):
        super().__init__()
        self._files, self._ids, self._lock = files, itertools.count(100), threading.RLock()
        self.tokens.add(self.token)
        self.pulls, self.issues, self.checks = [], {}, {}
        self.statuses = []  # (commit, name, state, description)
        self.api_requests = []  # (Request, status)
        self.violations = []
        self.refuse = None  # Called with each Request. It may raise Refused.
        self.largest_page = 100
        self.is_renamed = False

    def __enter__(self):
        super().__enter__()
        self.clone_url = self.add(self.name, self._files, private=True)
        self.web_url, self.bare = f"{self.origin}/{self.name}", self.path(self.name)
        return self

    @property
    def repo(self):
        """The repository as Codeplot knows it."""
        kind = type(self).__name__.removeprefix("Fake").lower()
        server = self.host + self.api_root.partition("/api/")[0]
        return parse_repo(self.clone_url).apply_host_settings({kind: [server]})

    # What people do

    def open_change(self, files):
        self.git("branch", "change", "main")
        self.commit(files, "change")
        return self.open_pull("change", "main", "A change", "")

    def propose(self, branch, files, *, author="ben", is_draft=False):
        """Opens a pull request from a new branch, and returns its number."""
        self.git("branch", branch, "main")
        self.commit(files, branch)
        with self._lock:
            pull = self.open_pull(branch, "main", f"Change {branch}", "")
            pull.author = author
            pull.is_draft = is_draft
        return pull.number

    def mark_ready(self, number):
        self.pull(number).is_draft = False

    def list_statuses(self, commit):
        """The name, state and description of each status that was set on a commit, the oldest first."""
        return [tuple(status) for on, *status in self.statuses if on == commit]

    def commit(self, files, branch="main", message="Change some files"):
        commit(self.bare, files, branch=branch, message=message)

    def git(self, *arguments):
        return git(self.bare, *arguments)

    def pull(self, number=1):
        return self.pulls[number - 1]

    def comment(self, author, text, path=None, line=None, *, requests_changes=False):
        self.pull().notes.append(Note(next(self._ids), author, text, path, line, requests_changes=requests_changes))

    def edit_comment(self, text, *, is_announced=True):
        """Edits the last comment. Hosts do not promise that this changes when the pull request was last updated."""
        self.pull().notes[-1].text = text
        self.pull().edits += is_announced

    def said(self, number=1):
        return [note.text for note in self.pull(number).notes]

    def check(self, name, passes, summary="", *, log="", annotations=()):
        check = Check(next(self._ids), name, passes, summary, log, annotations)
        self.checks.setdefault(self.head_of(self.pull()), {})[name] = check

    @property
    def current_project(self):
        if self.is_renamed:
            return self.repo.project.replace("shop", "store")
        return self.repo.project

    def rename(self):
        """From now on the old name is redirected, by the API and by git."""
        self.is_renamed = True
        name = self.clone_url.removeprefix(f"{self.origin}/").removesuffix(".git")
        self.renamed[name] = name.replace("shop", "store")

    def merge(self, number=1):
        """Squashes it, and deletes the branch."""
        with self._lock:
            pull = self.pull(number)
            tree = self.git("merge-tree", "--write-tree", pull.base, self.head_of(pull))
            self.git(
                "update-ref",
                f"refs/heads/{pull.base}",
                self.git("commit-tree", "-p", pull.base, "-m", pull.title, tree),
            )
            pull.state = "merged"
            self.git("branch", "--delete", "--force", pull.branch)
        return True

    # What the dialects use

    def tip_of(self, branch):
        ref = self.bare / "refs" / "heads" / branch
        if ref.is_file():
            return ref.read_text().strip()
        if not (self.bare / "packed-refs").exists():  # git packs them by itself after many pushes.
            return None
        tips = dict(
            line.split()[::-1] for line in self.git("for-each-ref", "--format=%(objectname) %(refname)").splitlines()
        )
        return tips.get(f"refs/heads/{branch}")

    def head_of(self, pull):
        if pull.state == "open":
            pull.head = self.tip_of(pull.branch) or pull.head
        return pull.head

    def updated_at(self, pull):
        seconds = pull.edits + len(pull.notes)
        return f"2026-01-05T10:{seconds // 60:02}:{seconds % 60:02}Z"

    def open_pull(self, branch, base, title, body):
        self.pulls.append(Pull(len(self.pulls) + 1, branch, base, title, body))
        return self.pulls[-1]

    def open_issue(self, title, body):
        number = FIRST_ISSUE + len(self.issues)
        self.issues[number] = Pull(number, "", "", title, body)
        return self.issues[number]

    def list_issues(self):
        return list(self.issues.values())

    def edit_issue(self, number, body):
        self.issues[number].body = body

    def numbered(self, number):
        if not 0 < int(number) <= len(self.pulls):
            raise self.not_found()
        return self.pull(int(number))

    def find_check(self, check_id):
        for checks in self.checks.values():
            for check in checks.values():
                if check.id == int(check_id):
                    return check
        raise self.not_found()

    def split_diff(self, pull):
        """Each changed path, with its hunks."""
        files = self.git("diff", f"{pull.base}...{self.head_of(pull)}").split("diff --git ")[1:]
        return [(file.partition("\n")[0].partition(" b/")[2], "".join(file.partition("@@")[1:])) for file in files]

    def add_note(self, pull, text, parent=None):
        pull.notes.append(Note(next(self._ids), "bot", text, parent=parent))
        return pull.notes[-1]

    def find_note(self, note_id):
        """A comment, after its pull request."""
        for pull in self.pulls:
            for note in pull.notes:
                if note.id == int(note_id):
                    return pull, note
        raise self.not_found()

    def changed_paths(self, pull):
        return self.git("diff", "--name-only", f"{pull.base}...{self.head_of(pull)}").splitlines()

    def page(self, request, items, wrap=lambda items: items):
        size = min(int(request.query.get("per_page", self.default_page_size)), self.largest_page)
        number, headers = int(request.query.get("page", 1)), {}
        if number * size < len(items):
            following = urlencode(request.query | {"page": number + 1})
            headers["Link"] = f'<{self.origin}{request.path}?{following}>; rel="next"'
        return 200, wrap(items[(number - 1) * size : number * size]), headers

    def answer_api(self, method, path, headers, body):
        parts = urlsplit(path)
        if not parts.path.startswith(self.api_root):
            return None
        request = Request(method, parts.path, dict(parse_qsl(parts.query)), headers, json.loads(body or "{}"))
        try:
            with self._lock:
                answer = self._answer(request)
        except Refused as refused:
            answer = refused.answer
        self.api_requests.append((request, answer[0]))
        return answer

    def _answer(self, request):
        if self.refuse:
            self.refuse(request)
        status, content, headers = self.respond(request)
        if isinstance(content, str):
            return status, content, headers
        text = json.dumps(content)
        headers |= {"Content-Type": "application/json", "ETag": f'W/"{hashlib.sha256(text.encode()).hexdigest()}"'}
        if request.method == "GET" and request.headers.get("If-None-Match") == headers["ETag"]:
            return 304, "", headers
        return status, text, headers

    def respond(self, request):
        """(status, content, headers). Raises Refused."""
        self.authenticate(request)
        path = self.resolve_path(request)
        for handler in vars(type(self)).values():
            if not hasattr(handler, "route"):
                continue
            method, pattern, *_ = handler.route
            if method == request.method and (found := pattern.fullmatch(path)):
                return self.run_handler(handler, request, path, found.groups())
        self.violations.append(f"There is no {request.method} {request.path}")
        raise self.not_found()

    def run_handler(self, handler, request, path, groups):
        _, _, query, required, optional = handler.route
        if set(request.query) - query or not required <= set(request.fields) <= required | optional:
            self.violations.append(f"{request.method} {path} with {request.query} and {list(request.fields)}")
        return handler(self, request, *groups)

    def resolve_path(self, request):
        """The path below the API's root, with the repository by its first name. Redirects that name after a rename."""
        path = request.path.removeprefix(self.api_root)
        by_name, by_id = self.addresses
        if self.is_renamed and path.startswith(by_name):
            url = f"{self.origin}{self.api_root}{path.replace(by_name, by_id)}?{urlencode(request.query)}"
            raise self.refuse_old_name(request, url.removesuffix("?"))
        return path.replace(by_id, by_name)
