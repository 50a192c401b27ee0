"""A GitLab that is served under a path, with the paths, parameters and fields of GitLab's REST API reference."""

from urllib.parse import unquote

from tests.fakes.hosts.rest import Refused, RestFake, route

PROJECT = "/projects/acme%2Fweb%2Fshop"
MERGE = PROJECT + r"/merge_requests/(\d+)"
USERS = {"bot": 1, "ben": 2, "olga": 3}


class FakeGitLab(RestFake):
    name = "gitlab/acme/web/shop"
    api_root = "/gitlab/api/v4"
    addresses = (PROJECT, "/projects/3")
    default_page_size = 20

    @property
    def settings(self):
        return {"CODEPLOT_ALLOWED_REPOS": self.origin, "CODEPLOT_GITLAB_HOSTS": f"{self.origin}/gitlab"}

    def not_found(self):
        return Refused(404, {"message": "404 Not found"})

    def refuse_old_name(self, request, url):
        if request.method == "GET":
            return Refused(301, f"This resource has been moved permanently to {url}.", {"Location": url})
        return Refused(405, {"message": "Non GET methods are not allowed for moved projects"})

    def authenticate(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not token:
            raise Refused(404, {"message": "404 Project Not Found"})
        if token not in self.tokens:
            raise Refused(401, {"message": "401 Unauthorized"})

    def _merge_request(self, pull):
        return {
            "iid": pull.number,
            "web_url": f"{self.web_url}/-/merge_requests/{pull.number}",
            "state": "opened" if pull.state == "open" else pull.state,
            "title": pull.title,
            "description": pull.body,
            "author": _user(pull.author),
            "draft": pull.is_draft,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": 3,
            "target_project_id": 3,
            "sha": self.head_of(pull),
            "updated_at": self.updated_at(pull),
            "user_notes_count": len(pull.notes),
        }

    def _obey(self, text):
        if any(line.startswith("/") for line in text.splitlines()):
            self.violations.append(f"GitLab would have run a quick action in: {text}")
        return text

    @route("GET", PROJECT)
    def _project(self, request):
        return 200, {"id": 3, "path_with_namespace": self.current_project, "visibility": "private"}, {}

    @route("GET", PROJECT + "/merge_requests", query=["state", "order_by", "sort", "source_branch", "target_branch"])
    def _list(self, request):
        state, branch = request.query.get("state", "all"), request.query.get("source_branch")
        found = [self._merge_request(pull) for pull in reversed(self.pulls) if branch in (None, pull.branch)]
        return self.page(request, [each for each in found if state in ("all", each["state"])])

    @route(
        "POST",
        PROJECT + "/merge_requests",
        required=["source_branch", "target_branch", "title"],
        optional=["description"],
    )
    def _create(self, request):
        fields = request.fields
        if any(pull.branch == fields["source_branch"] and pull.state == "open" for pull in self.pulls):
            raise Refused(409, {"message": ["Another open merge request already exists for this source branch: !1"]})
        description = self._obey(fields["description"])
        pull = self.open_pull(fields["source_branch"], fields["target_branch"], fields["title"], description)
        return 201, self._merge_request(pull), {}

    @route("GET", MERGE)
    def _get(self, request, number):
        return 200, self._merge_request(self.numbered(number)) | {"head_pipeline": None}, {}

    @route("PUT", MERGE, optional=["title", "description", "state_event"])
    def _update(self, request, number):
        pull = self.numbered(number)
        pull.title = request.fields.get("title", pull.title)
        pull.body = self._obey(request.fields.get("description", pull.body))
        pull.edits += 1
        return 200, self._merge_request(pull), {}

    @route("GET", MERGE + "/diffs")
    def _diffs(self, request, number):
        if int(request.query.get("per_page", 0)) > 30:  # Not in the reference, but reported against GitLab 16 and 17.
            raise Refused(500, {"message": "500 Internal Server Error"})
        files = self.split_diff(self.numbered(number))
        diffs = [{"old_path": path, "new_path": path, "diff": hunks} for path, hunks in files]
        return self.page(request, diffs)

    @route("GET", MERGE + "/reviewers")
    def _reviewers(self, request, number):
        authors = {note.author for note in self.numbered(number).notes if note.requests_changes}
        return self.page(request, [{"user": _user(name), "state": "requested_changes"} for name in sorted(authors)])

    @route("GET", PROJECT + r"/(merge_requests|issues)/(\d+)/discussions")
    def _discussions(self, request, kind, number):
        notes = (self.issues[int(number)] if kind == "issues" else self.numbered(number)).notes
        pushed = {"id": 1, "body": "added 1 commit", "author": _user("ben"), "system": True}
        threads = [{"id": "d1", "individual_note": True, "notes": [pushed]}]
        internal = {"id": 2, "body": "Only for the project's members", "author": _user("ben"), "system": False}
        threads.append({"id": "d2", "individual_note": True, "notes": [internal | {"internal": True}]})
        for first in (note for note in notes if not note.parent):
            thread = [_note(note) for note in notes if first.id in (note.id, note.parent)]
            threads.append({"id": f"d{first.id}", "individual_note": len(thread) == 1, "notes": thread})
        return self.page(request, threads)

    @route("POST", MERGE + r"/discussions/d(\d+)/notes", required=["body"])
    def _reply(self, request, number, first):
        return 201, _note(self.add_note(self.numbered(number), self._obey(request.fields["body"]), int(first))), {}

    @route("POST", MERGE + "/notes", required=["body"])
    def _comment(self, request, number):
        return 201, _note(self.add_note(self.numbered(number), self._obey(request.fields["body"]))), {}

    @route("PUT", MERGE + r"/notes/(\d+)", required=["body"])
    def _edit_comment(self, request, number, note_id):
        _, note = self.find_note(note_id)
        note.text = self._obey(request.fields["body"])
        return 200, _note(note), {}

    @route("DELETE", MERGE + r"/notes/(\d+)")
    def _delete_comment(self, request, number, note_id):
        pull, note = self.find_note(note_id)
        pull.notes.remove(note)
        return 204, "", {}

    @route("POST", PROJECT + r"/statuses/(\w+)", required=["state"], optional=["name", "ref", "description"])
    def _set_status(self, request, commit):
        fields = request.fields
        if fields["state"] not in ("pending", "running", "success", "failed", "canceled", "skipped"):
            raise Refused(400, {"error": "state does not have a valid value"})
        self.statuses.append((commit, fields["name"], fields["state"], fields["description"]))
        return 201, {"id": len(self.statuses), "sha": commit, "name": fields["name"], "status": fields["state"]}, {}

    @route("GET", PROJECT + r"/issues/(\d+)")
    def _issue(self, request, number):
        return 200, self._describe_issue(self.issues[int(number)]), {}

    @route("GET", PROJECT + "/issues", query=["scope", "state", "created_after", "updated_after"])
    def _list_issues(self, request):
        return self.page(request, [self._describe_issue(issue) for issue in reversed(self.list_issues())])

    @route("POST", PROJECT + "/issues", required=["title"], optional=["description"])
    def _create_issue(self, request):
        issue = self.open_issue(request.fields["title"], self._obey(request.fields["description"]))
        return 201, self._describe_issue(issue), {}

    @route("PUT", PROJECT + r"/issues/(\d+)", optional=["title", "description", "state_event"])
    def _update_issue(self, request, number):
        issue = self.issues[int(number)]
        issue.title = request.fields.get("title", issue.title)
        issue.body = self._obey(request.fields.get("description", issue.body))
        if request.fields.get("state_event") == "close":
            issue.state = "closed"
        return 200, self._describe_issue(issue), {}

    def _describe_issue(self, issue):
        state = "opened" if issue.state == "open" else issue.state
        fields = {"iid": issue.number, "state": state, "title": issue.title, "description": issue.body}
        return fields | {"web_url": f"{self.web_url}/-/issues/{issue.number}"}

    @route("GET", PROJECT + r"/repository/commits/(\w+)/statuses", query=["ref", "stage", "name", "all"])
    def _statuses(self, request, commit):
        statuses = [
            {
                "id": check.id,
                "name": check.name,
                "status": "success" if check.passes else "failed",
                "description": check.summary or None,
                "allow_failure": False,
                "target_url": None,
            }
            for check in self.checks.get(commit, {}).values()
        ]
        return self.page(request, statuses)

    @route("GET", PROJECT + r"/jobs/(\d+)/trace")
    def _trace(self, request, job_id):
        check = self.find_check(job_id)
        if check.summary:
            raise self.not_found()
        section = "section_{}:1767607200:step_script\r\x1b[0K"
        return 200, f"{section.format('start')}{check.log}\n{section.format('end')}\n", {}

    @route("GET", PROJECT + r"/members/all/(\d+)")
    def _member(self, request, user_id):
        if int(user_id) != USERS["ben"]:
            raise self.not_found()
        return 200, _user("ben") | {"access_level": 30}, {}

    @route("GET", PROJECT + r"/repository/branches/([^/]+)")
    def _branch(self, request, branch):
        if not (tip := self.tip_of(unquote(branch))):
            raise self.not_found()
        return 200, {"name": unquote(branch), "commit": {"id": tip}}, {}


def _user(name):
    return {"id": USERS[name], "username": name}


def _note(note):
    fields = {"id": note.id, "body": note.text, "author": _user(note.author), "system": False}
    return fields | (
        {"type": "DiffNote", "position": {"new_path": note.path, "new_line": note.line}} if note.path else {}
    )
