"""The real pnpm, Yarn, Poetry and Python build backends, which `.ci/run` downloads. A test skips without them."""

import hashlib
import os
import tempfile
from pathlib import Path

import pytest

FOLDER = Path(tempfile.gettempdir(), "codeplot-installers")
_TARBALLS = {"pnpm": "pnpm-*.tgz", "yarn 1": "yarn-1*.tgz", "yarn 4": "yarnpkg-cli-dist-4*.tgz"}


def find_files(pattern):
    return sorted(FOLDER.glob(pattern)) or pytest.skip(f"{pattern} is not in {FOLDER}")


def serve_package_manager(registry, name):
    """Returns what `packageManager` says for it."""
    data = find_files(_TARBALLS[name])[-1].read_bytes()
    manifest = registry.add_npm_tarball(data)
    if name == "yarn 4":
        return f"yarn@{manifest['version']}"
    return f"{manifest['name']}@{manifest['version']}+sha512.{hashlib.sha512(data).hexdigest()}"


def serve_build_backends(registry):
    registry.files |= {wheel.name: wheel.read_bytes() for wheel in find_files("*.whl")}


def put_poetry_on_path(monkeypatch, folder):
    """As pipx does it: a link to the script in Poetry's own environment."""
    folder.mkdir()
    (folder / "poetry").symlink_to(find_files("poetry/bin/poetry")[0])
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
