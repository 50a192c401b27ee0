"""The little of /etc that programs need. The rest may hold secrets, or tell of the machine and its users."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

ETC = Path("/etc")
SHOWN = ["alternatives", "ld.so.cache", "localtime", "protocols", "services", "ssl/certs"]
# Debian keeps parts of Java and Maven here. Not `management` or `settings.xml`, where passwords go.
SHOWN += ["java-*/*.*", "java-*/security", "maven/m2.conf", "maven/logging"]


def list_installer_settings(toolchains: Sequence[Path]) -> list[Path]:
    """List where npm and pip keep settings among the programs. Those may hold the server's own registry tokens."""
    prefixes = [Path("/usr"), Path("/usr/local"), Path(sys.base_prefix), *map(Path.expanduser, toolchains)]
    return [prefix / name for prefix in prefixes for name in ("etc/npmrc", "pip.conf", "etc/pip.conf")]


def list_shown_etc_paths() -> list[Path]:
    """List the paths in /etc that the sandbox shows."""
    return sorted(path for pattern in SHOWN for path in ETC.glob(pattern))


@contextmanager
def open_substitute_files(more: Mapping[str, str]) -> Iterator[dict[str, int]]:
    """Open a descriptor for each file that the sandbox gets in place of the machine's own, and for `more`.

    Test runners look up `localhost` and the current user, and fail without them.
    """
    texts = {
        "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
        "nsswitch.conf": "hosts: files\n",
        "passwd": f"sandbox:x:{os.getuid()}:{os.getgid()}::/tmp:/bin/sh\n",
        "group": f"sandbox:x:{os.getgid()}:\n",
    }
    with ExitStack() as stack:
        files = {}
        for name, text in {**texts, **more}.items():
            reading, writing = os.pipe()
            stack.callback(os.close, reading)
            with open(writing, "w") as pipe:
                pipe.write(text)
            files[str(ETC / name)] = reading
        yield files
