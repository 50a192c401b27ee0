"""A GitHub Enterprise Server. Each request and each answer is checked against GitHub's OpenAPI description.

A handler gives the fields that the fake models. The description supplies the other required ones, as nulls or blanks.
"""

import json
import secrets
import time

import jwt

from tests.fakes.git_http import GitHttpServer
from tests.fakes.hosts.github_description import load_description
from tests.fakes.hosts.github_permissions import Grant
from tests.fakes.hosts.rest import Refused, RestFake, route

REPO = "/repos/acme/shop"
RUN_IDS = 1_000_000
PULL = REPO + r"/pulls/(\d+)"


def _invalid(message):
    errors = [{"code": "custom", "message": message}]
    return Refused(422, {"message": "Validation Failed", "errors": errors, "documentation_url": ""})


def _is_for_the_app_itself(request):
    return request.path.endswith(("/installation", "/access_tokens"))


class LogStorage(GitHttpServer):
    """The other server, to which GitHub redirects a request for a job's log."""

    def __init__(self, github):
        super().__init__()
        self._github = github

    def answer_api(self, method, path, headers, body):
        if "Authorization" in headers:
            self._github.violations.append("The token was sent to the server of the logs")
            return 401, "<Error><Code>InvalidAuthenticationInfo</Code></Error>", {}
        lines = self._github.find_check(path.removeprefix("/logs/")).log.splitlines()
        return 200, "\ufeff" + "".join(f"2026-01-05T10:00:00.1234567Z {line}\n" for line in lines), {}


class FakeGitHub(RestFake):
    addresses = (REPO, "/repositories/1")
    api_root = "/api/v3"
    default_page_size = 30
    app = None  # (id, public key), once an App is installed.

    def __enter__(self):
        super().__enter__()
        self.description = load_description()
        self.storage = LogStorage(self).__enter__()
        self.denials = []  # The permission that each refused request needed.
        self._grant = Grant("classic", scopes=frozenset({"repo", "workflow"}))
        return self

    def __exit__(self, *_):
        self.storage.__exit__()
        super().__exit__()

    def grant(self, grant):
        """Sets what every token may do. At first they are classic ones, with the scopes `repo` and `workflow`."""
        self._grant = grant
        hook = self.bare / "hooks" / "pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(grant.build_workflow_hook())
        hook.chmod(0o644 if grant.allows("Workflows: write") else 0o755)

    def answer_api(self, method, path, headers, body):
        needs = "Contents: write" if "git-receive-pack" in path else "Contents: read"
        if ".git/" in path and "Authorization" in headers and not self._grant.allows(needs):
            self.denials.append(needs)
            return 403, "Write access to repository not granted.", {}
        return super().answer_api(method, path, headers, body)

    def run_handler(self, handler, request, path, groups):
        if not _is_for_the_app_itself(request) and not self._grant.allows(handler.needs):
            self.denials.append(handler.needs)
            raise Refused(*self._grant.build_refusal())
        if not self.description:
            return handler(self, request, *groups)
        operation = self.description.find_operation(request.method, path)
        if not operation:
            self.violations.append(f"GitHub has no {request.method} {path}")
            raise self.not_found()
        faults = operation.check_request(request.query, request.fields)
        try:
            status, content, headers = handler(self, request, *groups)
            content = operation.complete_answer(status, content)
            faults += operation.check_answer(status, content)
        except Refused as refused:
            faults += operation.check_answer(refused.answer[0], json.loads(refused.answer[1]))
            raise
        finally:
            self.violations += [f"{operation.name}: {fault}" for fault in faults]
        return status, content, headers

    def refuse_old_name(self, request, url):
        return Refused(301 if request.method == "GET" else 307, {"message": "Moved", "url": url}, {"Location": url})

    @property
    def settings(self):
        return {"CODEPLOT_ALLOWED_REPOS": self.origin, "CODEPLOT_GITHUB_HOSTS": self.host}

    def not_found(self):
        return Refused(404, {"message": "Not Found"})

    def authenticate(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not request.headers.get("User-Agent"):
            raise Refused(403, {"message": "Please make sure your request has a User-Agent header."})
        if _is_for_the_app_itself(request):
            self._check_app(token)
        elif not token:
            raise self.not_found()
        elif token not in self.tokens:
            raise Refused(401, {"message": "Bad credentials"})

    def _check_app(self, proof):
        app_id, key = self.app
        try:
            claims = jwt.decode(proof, key, ["RS256"], issuer=app_id, options={"require": ["iat", "exp"]})
        except jwt.PyJWTError:
            raise Refused(401, {"message": "A JSON web token could not be decoded"}) from None
        if claims["exp"] > time.time() + 600:
            raise Refused(401, {"message": "'Expiration time' claim ('exp') is too far in the future"})

    def _simple(self, pull):
        return {
            "number": pull.number,
            "html_url": f"{self.web_url}/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "title": pull.title,
            "body": pull.body or None,
            "merged_at": self.updated_at(pull) if pull.state == "merged" else None,
            "user": {"login": pull.author},
            "draft": pull.is_draft,
            "created_at": "2026-01-05T10:00:00Z",
            "updated_at": self.updated_at(pull),
            "head": {"ref": pull.branch, "sha": self.head_of(pull), "repo": {"id": 1}},
            "base": {"ref": pull.base, "repo": {"id": 1}},
        }

    def _whole(self, pull):
        counts = {"comments": len(_general(pull)), "review_comments": len(_on_lines(pull))}
        return self._simple(pull) | counts | {"merged": pull.state == "merged"}

    def _post(self, note):
        fields = {"id": note.id, "user": {"login": note.author}, "body": note.text}
        return fields | {"html_url": f"{self.web_url}#issuecomment-{note.id}"}

    def _line_post(self, note):
        fields = self._post(note) | {"path": note.path, "line": note.line, "original_line": note.line}
        return fields | ({"in_reply_to_id": note.parent} if note.parent else {})

    @route("GET", REPO, needs="Metadata: read")
    def _repository(self, request):
        return 200, {"id": 1, "full_name": self.current_project, "private": True}, {}

    @route("GET", REPO + "/pulls", needs="Pull requests: read")
    def _list(self, request):
        state, head = request.query.get("state", "open"), request.query.get("head")
        found = [self._simple(pull) for pull in reversed(self.pulls) if head in (None, f"acme:{pull.branch}")]
        return self.page(request, [each for each in found if state in ("all", each["state"])])

    @route("POST", REPO + "/pulls", needs="Pull requests: write")
    def _create(self, request):
        fields = request.fields
        if not (self.tip_of(fields["head"]) and self.tip_of(fields["base"])):
            raise _invalid("The head or the base is invalid.")
        if any(pull.branch == fields["head"] and pull.state == "open" for pull in self.pulls):
            raise _invalid(f"A pull request already exists for acme:{fields['head']}.")
        return 201, self._whole(self.open_pull(fields["head"], fields["base"], fields["title"], fields["body"])), {}

    @route("GET", PULL, needs="Pull requests: read, Contents: read")
    def _get(self, request, number):
        pull = self.numbered(number)
        if request.headers["Accept"] == "application/vnd.github.diff":
            if len(self.changed_paths(pull)) > 300:
                raise Refused(406, {"message": "Sorry, the diff exceeded the maximum number of files (300)."})
            return 200, self.git("diff", f"{pull.base}...{self.head_of(pull)}"), {}
        return 200, self._whole(pull), {}

    @route("PATCH", PULL, needs="Pull requests: write")
    def _update(self, request, number):
        pull = self.numbered(number)
        pull.title, pull.body = request.fields.get("title", pull.title), request.fields.get("body", pull.body)
        pull.edits += 1
        return 200, self._whole(pull), {}

    @route("GET", PULL + "/files", needs="Pull requests: read")
    def _files_of(self, request, number):
        return self.page(
            request, [{"filename": path, "patch": hunks} for path, hunks in self.split_diff(self.numbered(number))]
        )

    @route("GET", PULL + "/reviews", needs="Pull requests: read")
    def _reviews(self, request, number):
        notes = [note for note in self.numbered(number).notes if note.requests_changes]
        return self.page(request, [self._post(note) | {"state": "CHANGES_REQUESTED"} for note in notes])

    @route("GET", PULL + "/comments", needs="Pull requests: read")
    def _line_comments(self, request, number):
        return self.page(request, [self._line_post(note) for note in _on_lines(self.numbered(number))])

    @route("POST", PULL + r"/comments/(\d+)/replies", needs="Pull requests: write")
    def _reply(self, request, number, comment):
        pull = self.numbered(number)
        first = next((note for note in _on_lines(pull) if note.id == int(comment) and not note.parent), None)
        if first is None:
            raise self.not_found()
        reply = self.add_note(pull, request.fields["body"], first.id)
        reply.path, reply.line = first.path, first.line
        return 201, self._line_post(reply), {}

    @route("GET", REPO + r"/issues/(\d+)", needs="Issues: read")
    def _issue(self, request, number):
        return 200, self._describe_issue(self.issues[int(number)]), {}

    @route("GET", REPO + "/issues", needs="Issues: read")
    def _list_issues(self, request):
        wanted = request.query.get("state", "open")
        found = [issue for issue in reversed(self.list_issues()) if wanted in ("all", issue.state)]
        return self.page(request, [self._describe_issue(issue) for issue in found])

    @route("POST", REPO + "/issues", needs="Issues: write")
    def _create_issue(self, request):
        return 201, self._describe_issue(self.open_issue(request.fields["title"], request.fields["body"])), {}

    @route("PATCH", REPO + r"/issues/(\d+)", needs="Issues: write, Pull requests: write")
    def _update_issue(self, request, number):
        issue = self.issues[int(number)]
        issue.title = request.fields.get("title", issue.title)
        issue.body = request.fields.get("body", issue.body)
        issue.state = request.fields.get("state", issue.state)
        return 200, self._describe_issue(issue), {}

    def _describe_issue(self, issue):
        fields = {"number": issue.number, "state": issue.state, "title": issue.title, "body": issue.body}
        return fields | {"html_url": f"{self.web_url}/issues/{issue.number}"}

    @route("GET", REPO + r"/issues/(\d+)/comments", needs="Issues: read, Pull requests: read")
    def _comments(self, request, number):
        subject = self.issues.get(int(number)) or self.numbered(number)
        return self.page(request, [self._post(note) for note in _general(subject)])

    @route("POST", REPO + r"/issues/(\d+)/comments", needs="Issues: write, Pull requests: write")
    def _comment(self, request, number):
        return 201, self._post(self.add_note(self.numbered(number), request.fields["body"])), {}

    @route("PATCH", REPO + r"/issues/comments/(\d+)", needs="Issues: write, Pull requests: write")
    def _edit_comment(self, request, comment):
        _, note = self.find_note(comment)
        note.text = request.fields["body"]
        return 200, self._post(note), {}

    @route("DELETE", REPO + r"/issues/comments/(\d+)", needs="Issues: write, Pull requests: write")
    def _delete_comment(self, request, comment):
        pull, note = self.find_note(comment)
        pull.notes.remove(note)
        return 204, "", {}

    @route("POST", REPO + r"/statuses/(\w+)", needs="Commit statuses: write")
    def _set_status(self, request, commit):
        fields = request.fields
        if len(fields["description"]) > 140 or max(fields["description"]) > "\uffff":
            raise _invalid("The description is too long, or has a character of four bytes.")
        self.statuses.append((commit, fields["context"], fields["state"], fields["description"]))
        return 201, {"id": len(self.statuses), **fields}, {}

    @route("GET", REPO + r"/commits/(\w+)/check-runs", needs="Checks: read")
    def _check_runs(self, request, commit):
        runs = [
            _describe_job(check)
            | {
                "app": {"slug": "linter" if check.summary else "github-actions", "owner": {"login": "github"}},
                "output": {"summary": check.summary or None, "annotations_count": len(check.annotations)},
            }
            for check in self.checks.get(commit, {}).values()
        ]
        return self._page_within(request, "check_runs", runs)

    @route("GET", REPO + r"/check-runs/(\d+)/annotations", needs="Checks: read")
    def _annotations(self, request, check_id):
        annotations = [
            {"path": path, "start_line": line, "annotation_level": "failure", "message": message}
            for path, line, message in self.find_check(check_id).annotations
        ]
        return self.page(request, annotations)

    @route("GET", REPO + "/actions/runs", needs="Actions: read")
    def _workflow_runs(self, request):
        """Each job is in a workflow of its own."""
        jobs = [check for check in self.checks.get(request.query["head_sha"], {}).values() if not check.summary]
        runs = [_describe_job(job) | {"id": job.id + RUN_IDS, "workflow_id": job.id, "event": "push"} for job in jobs]
        return self._page_within(request, "workflow_runs", runs)

    @route("GET", REPO + r"/actions/runs/(\d+)/jobs", needs="Actions: read")
    def _jobs(self, request, run_id):
        return self._page_within(request, "jobs", [_describe_job(self.find_check(int(run_id) - RUN_IDS))])

    @route("GET", REPO + r"/actions/jobs/(\d+)/logs", needs="Actions: read")
    def _log(self, request, job_id):
        if self.find_check(job_id).summary:
            raise self.not_found()
        return 302, "", {"Location": f"{self.storage.origin}/logs/{job_id}"}

    def _page_within(self, request, name, items):
        return self.page(request, items, lambda page: {"total_count": len(items), name: page})

    @route("GET", REPO + r"/commits/(\w+)/status", needs="Commit statuses: read")
    def _status(self, request, commit):
        return 200, {"state": "pending", "sha": commit, "total_count": 0, "statuses": []}, {}

    @route("GET", REPO + r"/collaborators/([^/]+)/permission", needs="Metadata: read")
    def _permission(self, request, login):
        return 200, {"permission": "write" if login == "ben" else "read"}, {}

    @route("GET", REPO + r"/git/ref/heads/(.+)", needs="Contents: read")
    def _ref(self, request, branch):
        if not (tip := self.tip_of(branch)):
            raise self.not_found()
        return 200, {"ref": f"refs/heads/{branch}", "object": {"type": "commit", "sha": tip}}, {}

    @route("GET", REPO + "/installation")
    def _installation(self, request):
        return 200, {"id": 7}, {}

    @route("POST", "/app/installations/7/access_tokens")
    def _access_token(self, request):
        if self.is_renamed and "shop" in request.fields.get("repositories", []):
            raise _invalid("There is at least one repository that does not exist or is not accessible.")
        self.tokens.add(token := f"installed{secrets.token_hex(8)}")
        return 201, {"token": token, "expires_at": "2099-01-01T00:00:00Z"}, {}


def _describe_job(check):
    conclusion = "success" if check.passes else "failure"
    return {"id": check.id, "name": check.name, "status": "completed", "conclusion": conclusion}


def _general(pull):
    return [note for note in pull.notes if not note.path and not note.requests_changes]


def _on_lines(pull):
    return [note for note in pull.notes if note.path]
