"""A real Gitea in a temporary folder: on loopback, offline, and run as an ordinary user."""

import itertools
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import httpx

from tests.fakes.git_repos import commit, git, make_repository
from tests.fakes.hosts.rest import Pull
from tests.fakes.loopback import free_port
from tests.fakes.postgres import unprivileged_account

PASSWORD = "a-password-for-tests"
CONFIGURATION = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$8
[oauth2]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Error
"""


def find_gitea():
    """The program, or None. `.ci/run` installs it in the temporary folder."""
    return shutil.which("gitea") or shutil.which("gitea", path=Path(tempfile.gettempdir()) / "codeplot-gitea" / "bin")


class GiteaServer:
    """Its people are `ana`, who owns the organisation `acme`, `ben` and `olga`. `tokens` has one for each."""

    def __init__(self, program):
        self._program, self._account = program, unprivileged_account()
        self._port = free_port()
        self.host = f"127.0.0.1:{self._port}"
        self.origin = f"http://{self.host}"
        self.tokens = {}
        self.numbers = itertools.count(1)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="codeplot-gitea-"))
        (self.folder / "app.ini").write_text(CONFIGURATION.format(folder=self.folder, port=self._port))
        if self._account:
            for path in (self.folder, self.folder / "app.ini"):
                os.chown(path, self._account["user"], self._account["group"])
        with (self.folder / "output").open("wb") as output:
            self._process = self._launch("web", output=output)
        self._client = httpx.Client(base_url=f"{self.origin}/api/v1", trust_env=False, timeout=60)
        try:
            self._wait_until_up()
            self._add_people()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._client.close()
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def request(self, person, method, path, **fields):
        headers = {"Authorization": f"token {self.tokens[person]}"}
        return self._client.request(method, path, headers=headers, json=fields or None)

    def call(self, person, method, path, **fields):
        response = self.request(person, method, path, **fields)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def _launch(self, *arguments, output):
        command = [self._program, "--config", str(self.folder / "app.ini"), *arguments]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        return subprocess.Popen(command, env=env, cwd=self.folder, stdout=output, stderr=output, **self._account)

    def _wait_until_up(self):
        deadline = time.monotonic() + 90
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                if self._client.get("/version").is_success:
                    return
            except httpx.TransportError:
                time.sleep(0.05)
        raise AssertionError(f"Gitea did not start:\n{(self.folder / 'output').read_text()}")

    def _add_people(self):
        first = ["--username=root", f"--password={PASSWORD}", "--email=root@example.org", "--admin"]
        assert self._launch("admin", "user", "create", *first, output=subprocess.DEVNULL).wait() == 0
        for name in ("ana", "ben", "olga"):
            person = {"username": name, "password": PASSWORD, "email": f"{name}@example.org"}
            person["must_change_password"] = False
            self._client.post("/admin/users", auth=("root", PASSWORD), json=person).raise_for_status()
            token = {"name": "tests", "scopes": ["all"]}
            made = self._client.post(f"/users/{name}/tokens", auth=(name, PASSWORD), json=token)
            self.tokens[name] = made.raise_for_status().json()["sha1"]
        self.call("ana", "POST", "/orgs", username="acme")


class GiteaRepository:
    """A new private repository on the server."""

    violations = ()

    def __init__(self, server, files, folder):
        self._server, self._clone = server, folder
        self.name, self.token = f"acme/shop{next(server.numbers)}", server.tokens["ana"]
        self._api, self.web_url = f"/repos/{self.name}", f"{server.origin}/{self.name}"
        self.clone_url = f"{self.web_url}.git"
        self.settings = {"CODEPLOT_ALLOWED_REPOS": server.origin, "CODEPLOT_GITEA_HOSTS": server.host}
        server.call("ana", "POST", "/orgs/acme/repos", name=self.name.partition("/")[2], private=True)
        server.call("ana", "PUT", f"{self._api}/collaborators/ben", permission="write")
        server.call("ana", "PUT", f"{self._api}/collaborators/olga", permission="read")
        make_repository(folder, files)
        git(folder, "remote", "add", "origin", self.clone_url.replace("//", f"//ben:{server.tokens['ben']}@"))
        git(folder, "push", "--quiet", "origin", "main")

    def rename(self):
        renamed = f"{self._api}-renamed"
        self._server.call("ana", "PATCH", self._api, name=renamed.rpartition("/")[2])
        self._api = renamed

    def make_public(self):
        self._server.call("ana", "PATCH", self._api, private=False)

    def propose(self, branch, files, *, author="ben", is_draft=False):
        """Opens a pull request from a new branch, and returns its number."""
        self.git("branch", branch, "main")
        git(self._clone, "push", "--quiet", "origin", branch)
        self.commit(files, branch)
        title = f"Change {branch}"
        if is_draft:
            title = f"WIP: {title}"
        return self._server.call(author, "POST", f"{self._api}/pulls", head=branch, base="main", title=title)["number"]

    def propose_from_fork(self, branch, files):
        """Has olga open a pull request from her fork. Returns its number and its head, which no branch here has."""
        fork = self._server.call("olga", "POST", f"{self._api}/forks", name=self.name.partition("/")[2])
        self.git("switch", "--quiet", "--detach", "main")
        head = commit(self._clone, files)
        address = fork["clone_url"].replace("//", f"//olga:{self._server.tokens['olga']}@")
        git(self._clone, "push", "--quiet", address, f"HEAD:refs/heads/{branch}")
        fields = {"head": f"olga:{branch}", "base": "main", "title": f"Change {branch}"}
        return self._server.call("olga", "POST", f"{self._api}/pulls", **fields)["number"], head

    def mark_ready(self, number):
        title = self.pull(number).title.removeprefix("WIP: ")
        self._server.call("ben", "PATCH", f"{self._api}/pulls/{number}", title=title)

    def list_statuses(self, commit):
        """The name, state and description of each status that was set on a commit, the oldest first."""
        found = self._server.call("ben", "GET", f"{self._api}/commits/{commit}/statuses")
        found.sort(key=lambda each: each["id"])
        return [(each["context"], each["status"], each["description"]) for each in found]

    def commit(self, files, branch="main", message="Change some files"):
        self.git("switch", "--quiet", branch)
        commit(self._clone, files, message=message)
        git(self._clone, "push", "--quiet", "origin", branch)

    def git(self, *arguments):
        git(self._clone, "switch", "--quiet", "--detach")
        git(self._clone, "fetch", "--quiet", "--prune", "origin", "+refs/heads/*:refs/heads/*")
        return git(self._clone, *arguments)

    @property
    def pulls(self):
        found = reversed(self._server.call("ben", "GET", f"{self._api}/pulls?state=all"))
        return [
            Pull(each["number"], each["head"]["ref"], each["base"]["ref"], each["title"], each["body"])
            for each in found
        ]

    def list_issues(self):
        found = reversed(self._server.call("ben", "GET", f"{self._api}/issues?state=all&type=issues"))
        return [Pull(each["number"], "", "", each["title"], each["body"]) for each in found]

    def edit_issue(self, number, body):
        self._server.call("ben", "PATCH", f"{self._api}/issues/{number}", body=body)

    def pull(self, number=1):
        return self.pulls[number - 1]

    def comment(self, author, text, path=None, line=None, *, requests_changes=False, number=1):
        reviews = f"{self._api}/pulls/{number}/reviews"
        if path:
            on_line = {"path": path, "new_position": line, "body": text}
            self._server.call(author, "POST", reviews, event="COMMENT", comments=[on_line])
        elif requests_changes:
            self._server.call(author, "POST", reviews, event="REQUEST_CHANGES", body=text)
        else:
            self._server.call(author, "POST", f"{self._api}/issues/{number}/comments", body=text)

    def said(self, number=1):
        return [each["body"] for each in self._server.call("ben", "GET", f"{self._api}/issues/{number}/comments")]

    def check(self, name, passes, summary="", number=1):
        path, state = (
            f"{self._api}/statuses/{self.git('rev-parse', self.pull(number).branch)}",
            "success" if passes else "failure",
        )
        self._server.call("ben", "POST", path, context=name, state=state, description=summary)

    def protect(self, pattern, **rules):
        protections = f"{self._api}/branch_protections"
        self._server.request("ana", "DELETE", f"{protections}/{quote(pattern, safe='')}")
        self._server.call("ana", "POST", protections, rule_name=pattern, **rules)

    def merge(self, number=1):
        """Squashes it, and deletes the branch. False while Gitea has yet to find that it can be merged."""
        fields = {"Do": "squash", "delete_branch_after_merge": True}
        return self._server.request("ben", "POST", f"{self._api}/pulls/{number}/merge", **fields).is_success
