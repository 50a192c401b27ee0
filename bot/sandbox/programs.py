"""Finding the installers on the server's path, so that the sandbox can show them without the home folder around them.

A version manager's shim cannot run in the sandbox. So it is run once outside, to ask the program where it is.
"""

import asyncio
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from bot.errors import Problem
from bot.repository.disk import make_scratch_folder
from bot.repository.processes import run_program

NODE_PROGRAMS = ("npm", "npx", "corepack", "pnpm", "yarn")
_UV_PRINTS_ITSELF = ("run", "--no-project", "--no-config", "--offline", "--python", sys.executable, "printenv", "UV")
_NODE_PRINTS_ITS_SCRIPT = '--import="data:text/javascript,console.log(process.argv[1]);process.exit()"'
_PYTHON_PRINTS_ITS_SCRIPT = "import os, sys; print(sys.argv[0], flush=True); os._exit(0)"


@dataclass(frozen=True)
class Program:
    """A program's real file, and the files and folders that it needs in order to run."""

    name: str
    file: Path
    needs: tuple[Path, ...]


async def find_installer_programs() -> tuple[Program, ...]:
    """Find uv, Poetry, Node and Node's installers, as far as the server's path has them."""
    found = await asyncio.gather(_find_uv(), _find_node(), _find_poetry(), *map(_find_node_program, NODE_PROGRAMS))
    return tuple(program for program in found if program)


async def _find_uv() -> Program | None:
    file = _locate_on_path("uv")
    if file and not _is_binary_named(file, "uv"):
        file = await _ask_for_file("uv", *_UV_PRINTS_ITSELF)
    if file is None:
        return None
    return Program("uv", file, (file,))


async def _find_node() -> Program | None:
    file = _locate_on_path("node")
    if file and not _is_binary_named(file, "node"):
        file = await _ask_for_file("node", "--print", "process.execPath")
    if file is None:
        return None
    headers = file.parent.parent / "include" / "node"
    return Program("node", file, (file, *filter(Path.is_dir, [headers])))


async def _find_node_program(name: str) -> Program | None:
    file = _locate_on_path(name)
    if file and _is_binary_named(file, name):
        return Program(name, file, (file,))
    if file and b"node" not in _read_first_line(file):
        file = await _ask_for_file(name, "--version", NODE_OPTIONS=_NODE_PRINTS_ITS_SCRIPT)
    if file is None:
        return None
    # Not any further up: a home folder may have a package.json too.
    package = [folder for folder in file.parents[:2] if (folder / "package.json").exists() and folder != Path.home()]
    return Program(name, file, (file, *package[:1]))


async def _find_poetry() -> Program | None:
    file = _locate_on_path("poetry")
    if file and b"python" not in _read_first_line(file) and not (file.parent / "python").exists():
        async with make_scratch_folder() as folder:
            (folder / "sitecustomize.py").write_text(_PYTHON_PRINTS_ITS_SCRIPT)
            file = await _ask_for_file("poetry", "--version", PYTHONPATH=str(folder))
    if file is None or not (python := file.parent / "python").exists():
        return None
    # Its environment, and the Python that this was made from. Either may lie in a folder that holds much else.
    prefixes = dict.fromkeys([file.parent.parent, python.resolve().parent.parent])
    parts = ("bin/python*", "lib/python*", "lib/libpython*", "lib64", "pyvenv.cfg")
    needs = [path for prefix in prefixes for part in parts for path in prefix.glob(part)]
    return Program("poetry", file, (file, *needs))


def _locate_on_path(name: str) -> Path | None:
    found = shutil.which(name)
    if found is None:
        return None
    return Path(found).resolve()


def _read_first_line(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.readline(200)


def _is_binary_named(file: Path, name: str) -> bool:
    """Return whether a file is the program itself. A shim is a script, or a link to the version manager."""
    return file.name == name and not _read_first_line(file).startswith(b"#!")


async def _ask_for_file(*command: str, **variables: str) -> Path | None:
    """Run a command that prints a file's path, and return that file. Returns None if it does not."""
    try:
        finished = await run_program(command, env={**os.environ, **variables}, timeout=20)
    except (Problem, OSError):
        return None
    file = Path(os.fsdecode(finished.output).strip().rpartition("\n")[2])
    if file.is_absolute() and file.is_file():
        return file.resolve()
    return None
