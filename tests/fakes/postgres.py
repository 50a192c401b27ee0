"""A real PostgreSQL in a temporary folder, tuned for speed over durability unless it is `durable`."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.fakes.loopback import free_port

OPTIONS = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=200"


def find_binaries():
    """The folder with PostgreSQL's server programs, or None."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in installed), key=lambda path: float(path.parent.name), default=None)


def unprivileged_account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


class Postgres:
    def __init__(self, binaries, *, durable=False):
        self.port = free_port()
        self._options = f"-p {self.port} {OPTIONS} -c fsync={'on' if durable else 'off'}"
        self.running = False
        self._binaries, self._account = binaries, unprivileged_account()
        self._databases = 0

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="codeplot-postgres-"))
        if self._account:
            os.chown(self._folder, self._account["user"], self._account["group"])
        self._run("initdb", "-D", "data", "-U", "codeplot", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        if not self.running:
            self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", self._options)
            self.running = True

    def stop(self, mode="fast"):
        if self.running:
            self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", mode)
            self.running = False

    def restart(self):
        self.stop()
        self.start()

    def new_database(self):
        """The URL of an empty database."""
        import psycopg

        self.start()
        self._databases += 1
        server = f"postgresql://codeplot@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            # Dropped late, not at its test's end, when a bot may still be shutting down on it.
            connection.execute(f"DROP DATABASE IF EXISTS test_{max(self._databases - 5, 0)} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE test_{self._databases}")
        return f"{server}/test_{self._databases}"

    def dump(self, url):
        """A database as SQL."""
        self.start()
        return self._run("pg_dump", url)

    def _run(self, program, *arguments):
        command = [self._binaries / program, *arguments]
        options = {"cwd": self._folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}, **self._account}
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
        if done.returncode:
            log = self._folder / "log"
            raise RuntimeError(f"{program} failed: {done.stderr}{log.read_text() if log.exists() else ''}")
        return done.stdout
