"""A real sshd on loopback that serves git and nothing else. Entering it skips the test where there is no sshd.

with SshServer() as server:
    url = server.add("acme/shop", {"README.md": "Shop"})
    server.authorize(public_key)
"""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.fakes.git_repos import make_repository

# As on a forge, a repository's path is taken from the server's own root.
_SERVE = r"""
name=$(printf %s "$SSH_ORIGINAL_COMMAND" | sed -n "s|^git-[a-z-]* '/*\([A-Za-z0-9_/-]*\.git\)'$|\1|p")
case "$1 $SSH_ORIGINAL_COMMAND" in
  *" git-upload-pack "*) exec git upload-pack "$name" ;;
  "write git-receive-pack "*) exec git receive-pack "$name" ;;
esac
echo "ERROR: This key is marked as read only." >&2
exit 1
"""


class SshServer:
    def __enter__(self):
        self._program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
        if not self._program or not shutil.which("ssh"):
            pytest.skip("OpenSSH's sshd and ssh are not installed")
        if os.getuid() == 0:
            with suppress(OSError):
                os.makedirs("/run/sshd", mode=0o755, exist_ok=True)  # Run as root, sshd insists on it.
        self._folder = tempfile.TemporaryDirectory(prefix="sshd-")
        self.root = Path(self._folder.name)
        (self.root / "authorized_keys").touch()
        (self.root / "serve").write_text(f"PATH={shlex.quote(os.environ['PATH'])}\ncd {self.root}\n{_SERVE}")
        (self.root / "config").write_text(
            f"HostKey {self.root}/host_key\nAuthorizedKeysFile {self.root}/authorized_keys\nStrictModes no\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nUsePAM no\nAcceptEnv GIT_PROTOCOL\n"
        )
        self.change_host_key()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.02)
        self.port = self._listener.getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"
        self._children = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        self._listener.close()
        for child in self._children:
            child.kill()
            child.wait()
        self._folder.cleanup()

    def _accept(self):
        """One sshd for each connection, as under inetd, so that there is no port to race for and no start to await."""
        command = [self._program, "-i", "-f", self.root / "config", "-E", self.root / "log"]
        while not self._stopping.is_set():
            with suppress(TimeoutError), self._listener.accept()[0] as connection:
                self._children.append(subprocess.Popen(command, stdin=connection, stdout=connection))

    def add(self, name, files=None, *, branch="main"):
        """Serves a new repository, and gives its URL."""
        make_repository(self.path(name), files, branch=branch, bare=True)
        return self.url(name)

    def url(self, name):
        return f"ssh://{getpass.getuser()}@{self.host}/{name}.git"

    def path(self, name):
        return self.root / f"{name}.git"

    def authorize(self, public_key, *, read_only=False):
        with (self.root / "authorized_keys").open("a") as keys:
            keys.write(f'restrict,command="sh {self.root}/serve {"read" if read_only else "write"}" {public_key}\n')

    def change_host_key(self):
        key = self.root / "host_key"
        key.unlink(missing_ok=True)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)

    @property
    def known_hosts_line(self):
        return " ".join([f"[127.0.0.1]:{self.port}", *(self.root / "host_key.pub").read_text().split()[:2]])

    @property
    def fingerprint(self):
        return subprocess.check_output(["ssh-keygen", "-l", "-f", self.root / "host_key.pub"], text=True).split()[1]
