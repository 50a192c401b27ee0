"""Stand-ins for the project's own packages, for the fetch. Each needs what the real one needs, and holds no code.

Without them an installer would stop at the first package whose source is not in the sandbox, and fetch nothing more.
"""

import base64
import hashlib
import io
import json
import re
import tarfile
import tomllib
import zipfile
from collections.abc import Collection
from contextlib import suppress
from importlib.resources import files
from pathlib import PurePosixPath

from bot.errors import Problem
from bot.repository.clones.checkout_files import Worktree
from bot.sandbox.installs.manifests import MAX_MANIFEST_BYTES, list_named_files
from bot.sandbox.installs.stand_in_backend import WHEEL_FILE

_BACKEND_FOLDER = ".codeplot-backend"


def add_stand_ins(manifests: dict[str, bytes], tree: Worktree, paths: Collection[str], command: str) -> None:
    """Add to the manifests a stand-in for each Python project, and for each package archive that they name."""
    projects = {PurePosixPath(path).parent for path in manifests if path.endswith(("pyproject.toml", "setup.py"))}
    for folder in projects:
        with suppress(ValueError):  # The installer will say what is wrong with the file.
            manifests.update(_build_python_stand_in(folder, manifests, command))
    named = list_named_files(command, manifests)
    for path in paths:
        if path.endswith((".whl", ".tgz")) and named.intersection(PurePosixPath(path).parts[-2:]):
            with suppress(Problem, tarfile.TarError, zipfile.BadZipFile):
                _add_archive_stand_in(manifests, path, tree.load_content(path, 4 * MAX_MANIFEST_BYTES).data)


def _build_python_stand_in(folder: PurePosixPath, manifests: dict[str, bytes], command: str) -> dict[str, bytes]:
    """Build the files that have a project built by `stand_in_backend`, in the environment of its real backend."""
    text = manifests.get(str(folder / "pyproject.toml"), b"").decode("utf-8-sig")
    settings = tomllib.loads(text)
    build_system = settings.get("build-system", {})
    is_built_by_uv = settings.get("tool", {}).get("uv", {}).get("package")
    if not (build_system or is_built_by_uv or str(folder / "setup.py") in manifests or "pip" in command):
        return {}
    requires = build_system.get("requires", [])
    if build_system.get("build-backend") == "uv_build" and not re.search(r"(?<!uv )\bpip", command):
        requires = []  # uv has it built in.
    text = re.sub(r"(?m)^(\s*\[?\s*)build-system\b", r"\1tool.real-build-system", text)
    text += f"\n[build-system]\nrequires = {json.dumps(requires)}\n"
    text += f'build-backend = "stand_in_backend"\nbackend-path = ["{_BACKEND_FOLDER}"]\n'
    backend = folder / _BACKEND_FOLDER
    return {
        str(folder / "pyproject.toml"): text.encode(),
        str(backend / "pyproject.json"): json.dumps(settings, default=str).encode(),
        str(backend / "stand_in_backend.py"): files(__package__).joinpath("stand_in_backend.py").read_bytes(),
    }


def _add_archive_stand_in(manifests: dict[str, bytes], path: str, real: bytes) -> None:
    """Add an archive with nothing but the real one's manifest, and put its hashes into the lock files."""
    stand_in = _empty_wheel(real) if path.endswith(".whl") else _empty_tarball(real)
    for old, new in zip(_list_hashes(real), _list_hashes(stand_in), strict=True):
        manifests.update({name: data.replace(old, new) for name, data in manifests.items()})
    manifests[path] = stand_in


def _list_hashes(data: bytes) -> list[bytes]:
    digests = [hashlib.new(algorithm, data).digest() for algorithm in ("sha1", "sha256", "sha512")]
    return [spelling for digest in digests for spelling in (digest.hex().encode(), base64.b64encode(digest))]


def _empty_wheel(real: bytes) -> bytes:
    emptied = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(real)) as source, zipfile.ZipFile(emptied, "w") as target:
        for name in source.namelist():
            if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
                with source.open(name) as metadata:
                    headers = re.split(rb"\r?\n\r?\n", metadata.read(1 << 20))[0]
                target.writestr(name, headers + b"\n")
                target.writestr(name.replace("METADATA", "WHEEL"), WHEEL_FILE)
                target.writestr(name.replace("METADATA", "RECORD"), "")
    return emptied.getvalue()


def _empty_tarball(real: bytes) -> bytes:
    emptied = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(real)) as source, tarfile.open(fileobj=emptied, mode="w:gz") as target:
        for member in source:
            if member.isfile() and member.size < 1 << 20 and re.fullmatch(r"[^/]+/package\.json", member.name):
                target.addfile(member, source.extractfile(member))
                break
    return emptied.getvalue()
