"""A build backend (PEP 517 and 660) that makes an empty wheel with a project's dependencies, from its manifests alone.

It is copied into the sandbox, and runs there under whichever Python the installer chose. So it imports only the
standard library, and nothing of Codeplot.
"""

from __future__ import annotations

import ast
import configparser
import importlib
import json
import os
import re
import urllib.request
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

GENERATOR = "codeplot-stand-in"
WHEEL_FILE = f"Wheel-Version: 1.0\nGenerator: {GENERATOR}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
UNKNOWN_VERSION = "999"
"""High, so that it satisfies a plugin that depends on the project."""


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return _list_build_requirements("get_requires_for_build_wheel")


def get_requires_for_build_editable(config_settings: object = None) -> list[str]:
    return _list_build_requirements("get_requires_for_build_editable")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    project = _read_project()
    name = project.get("name") or Path.cwd().name
    version = project.get("version") or UNKNOWN_VERSION
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {line}" for line in _split_lines(project.get("dependencies"))]
    for extra, requirements in project.get("optional-dependencies", {}).items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f"Requires-Dist: {_limit_to_extra(line, extra)}" for line in _split_lines(requirements)]
    stem = f"{re.sub(r'[-_.]+', '_', name)}-{version.replace('-', '_')}"
    file_name = f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, file_name), "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", WHEEL_FILE)
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return file_name


build_editable = build_wheel


def _list_build_requirements(hook: str) -> list[str]:
    """List what the real backend will ask for, besides `build-system.requires`."""
    build_system = _read_pyproject().get("build-system", {})
    backend = build_system.get("build-backend", "setuptools")
    if backend.startswith("setuptools"):
        # Its own hook needs the source. It is the default backend, and its older versions ask for wheel.
        wanted = _split_lines(_read_setup_arguments().get("setup_requires"))
        return [*wanted, *filter(_is_in_index, ["setuptools", "wheel"])]
    with suppress(Exception, SystemExit):
        return list(getattr(importlib.import_module(backend), hook)())
    return []


def _is_in_index(name: str) -> bool:
    try:
        urllib.request.urlopen(f"{os.environ['PIP_INDEX_URL']}/{name}/").close()
    except (KeyError, OSError):
        return False
    return True


def _read_pyproject() -> Any:
    return json.loads(Path(__file__).with_name("pyproject.json").read_text())


def _read_project() -> dict[str, Any]:
    """Read the project's name, version and dependencies from wherever it declares them, as `[project]` has them."""
    pyproject = _read_pyproject()
    tools = pyproject.get("tool", {})
    arguments = _read_setup_arguments()
    project: dict[str, Any] = {
        "name": arguments.get("name"),
        "dependencies": arguments.get("install_requires"),
        "optional-dependencies": arguments.get("extras_require") or {},
    }
    dynamic = tools.get("setuptools", {}).get("dynamic", {})
    if "dependencies" in dynamic:
        project["dependencies"] = _read_files(dynamic["dependencies"]["file"])
    for extra, source in dynamic.get("optional-dependencies", {}).items():
        project["optional-dependencies"][extra] = _read_files(source["file"])
    if "poetry" in tools:
        with suppress(Exception):
            project.update(_read_poetry_project())
    project.update(pyproject.get("project", {}))
    return project


def _read_poetry_project() -> dict[str, Any]:
    package = importlib.import_module("poetry.core.factory").Factory().create_poetry(Path.cwd()).package
    return {
        "name": package.name,
        "version": package.version.text,
        "dependencies": [each.to_pep_508() for each in package.requires],
        "optional-dependencies": {extra: [] for extra in package.extras},
    }


def _read_setup_arguments() -> dict[str, Any]:
    """Read the options in `setup.cfg`, and over them the arguments of `setup()`."""
    config = configparser.ConfigParser(interpolation=None)
    config.read("setup.cfg", encoding="utf-8")
    sections = {name: dict(config[name]) for name in config.sections()}
    arguments: dict[str, Any] = {**sections.get("metadata", {}), **sections.get("options", {})}
    arguments["extras_require"] = sections.get("options.extras_require", {})
    if Path("setup.py").exists():
        arguments.update(_evaluate_setup_call(ast.parse(Path("setup.py").read_bytes())))
    return arguments


def _evaluate_setup_call(script: ast.Module) -> dict[str, Any]:
    """Run `setup.py` piece by piece, and return the arguments of `setup()`. What needs the source is skipped."""
    calls = [node for node in ast.walk(script) if isinstance(node, ast.Call)]
    calls = [call for call in calls if ast.unparse(call.func).rpartition(".")[2] == "setup"]
    keywords = [keyword for call in calls for keyword in call.keywords]
    for call in calls:
        call.func = ast.Name("dict", ast.Load())
    names = {"__file__": str(Path("setup.py").resolve()), "__name__": "__main__"}
    for statement in ast.fix_missing_locations(script).body:
        with suppress(Exception, SystemExit):
            # codeplot: allow evaluate-no-text because this file runs only inside the sandbox
            exec(compile(ast.Module([statement], []), "setup.py", "exec"), names)
    arguments: dict[str, Any] = {}
    for keyword in keywords:
        with suppress(Exception):
            # codeplot: allow evaluate-no-text because this file runs only inside the sandbox
            value = eval(compile(ast.Expression(keyword.value), "setup.py", "eval"), names)
            arguments.update({keyword.arg: value} if keyword.arg else value)
    return arguments


def _read_files(paths: str | list[str]) -> list[str]:
    if isinstance(paths, str):
        paths = paths.split(",")
    return [line for path in paths for line in Path(path.strip()).read_text(encoding="utf-8-sig").splitlines()]


def _split_lines(requirements: Any) -> list[str]:
    """Turn a list of requirements, a text with one on each line, or `file: …` into a list without comments."""
    if isinstance(requirements, str) and requirements.startswith("file:"):
        requirements = _read_files(requirements.removeprefix("file:"))
    elif isinstance(requirements, str):
        requirements = requirements.splitlines()
    lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in requirements or []]
    return [line for line in lines if line and not line.startswith("-")]


def _limit_to_extra(requirement: str, extra: str) -> str:
    requirement, _, marker = requirement.partition(";")
    if marker:
        return f'{requirement} ; ({marker.strip()}) and extra == "{extra}"'
    return f'{requirement} ; extra == "{extra}"'
