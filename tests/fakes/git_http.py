"""A real `git http-backend` on loopback, behind Basic authentication.

with GitHttpServer() as server:
    url = server.add("acme/shop", {"README.md": "Shop"}, private=True)
    server.tokens.add("a-token")
"""

import base64
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.fakes.git_repos import ENVIRONMENT, make_repository


class GitHttpServer:
    def __init__(self):
        self.tokens = set()  # These read and push.
        self.read_only_tokens = set()
        self.private = set()
        self.hide_private = False  # Answer 404 to a token without access, as GitHub does.
        self.rate_limited = False
        self.redirect_to = None  # Another origin.
        self.renamed = {}  # The new name of a repository, by its old one.
        self.echo_authorization = False  # Fail, and quote the header in the error.
        self.on_request = None  # Called with the path, while the client waits.
        self.requests = []  # (method, path)
        self.authorizations = []  # Each Authorization header that was sent.

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="git-http-")
        self.root = Path(self._folder.name)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.origin = f"http://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._folder.cleanup()

    def add(self, name, files=None, *, private=False, branch="main"):
        """Serves a new repository, and gives its URL."""
        make_repository(self.path(name), files, branch=branch, bare=True)
        if private:
            self.private.add(name)
        return self.url(name)

    def answer_api(self, method, path, headers, body):
        """(status, content, headers) for a request that is not git's. A plain git server has none."""
        return

    def url(self, name):
        return f"{self.origin}/{name}.git"

    def path(self, name):
        """The bare repository, for `git_repos.commit` and `git_repos.git`."""
        return self.root / f"{name}.git"

    @property
    def credentials(self):
        """The `user:token` of each Authorization header."""
        return [_credential(header) for header in self.authorizations]


def _credential(header):
    return base64.b64decode(header.removeprefix("Basic ")).decode()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        owner, header = self.server.owner, self.headers.get("Authorization")
        body = self._body()
        if len(body) < int(self.headers.get("Content-Length", 0)):
            self.close_connection = True  # The client died between its headers and its body.
            return
        owner.requests.append((self.command, self.path))
        if header:
            owner.authorizations.append(header)
        if owner.on_request:
            owner.on_request(self.path)
        try:
            from_api = owner.answer_api(self.command, self.path, self.headers, body)
            self._answer(*(from_api or self._refusal(owner, header) or self._backend(owner, body)))
        except ConnectionError:
            self.close_connection = True  # The client was cancelled.

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

    def _refusal(self, owner, header):
        name, suffix, rest = self.path.lstrip("/").partition(".git/")
        token = _credential(header).partition(":")[2] if header else None
        pushing = "git-receive-pack" in rest
        if owner.rate_limited:
            return 429, "Too many requests", {"Retry-After": "7"}
        if owner.redirect_to:
            return 301, "Moved", {"Location": owner.redirect_to + self.path}
        if not suffix:
            return 301, "Moved", {"Location": self.path.replace("/info/refs", ".git/info/refs")}  # As GitLab does.
        if name in owner.renamed and (token in owner.tokens or name not in owner.private):
            return 301, "Moved", {"Location": f"{owner.origin}/{owner.renamed[name]}.git/{rest}"}
        name = next((old for old, new in owner.renamed.items() if new == name), name)
        if owner.echo_authorization:
            return 500, f"Could not handle {header}, which is {token}", {}
        if token in owner.tokens or not (pushing or name in owner.private):
            return None
        if token in owner.read_only_tokens:
            return (403, "Write access to repository not granted.", {}) if pushing else None
        if token and owner.hide_private:
            return 404, "Repository not found.", {}
        return 401, "Invalid username or token.", {"WWW-Authenticate": 'Basic realm="git"'}

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _backend(self, owner, body):
        path, _, query = self.path.partition("?")
        for old, new in reversed(owner.renamed.items()):
            path = path.replace(f"/{new}.git/", f"/{old}.git/")
        request = {
            "GIT_PROJECT_ROOT": str(owner.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "someone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=ENVIRONMENT | request, capture_output=True)
        head, _, content = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), content, headers

    def _answer(self, status, content, headers):
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in ({"Content-Type": "text/plain"} | headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
