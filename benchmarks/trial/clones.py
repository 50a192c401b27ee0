"""The cases' repositories, as they stood before each decision."""

import re
import subprocess
from pathlib import Path

from benchmarks.trial.case import Case, TrialError
from tests.fakes.git_repos import git, make_repository

PULL_REQUEST_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template\.md", re.IGNORECASE)


def find_clone(case: Case, clones: Path) -> Path:
    return clones.resolve() / f"{case.repository.replace('/', '+')}.git"


def prepare_clone(case: Case, clones: Path) -> None:
    """Clone the case's repository from GitHub, unless the folder has it."""
    clone = find_clone(case, clones)
    if clone.exists():
        return
    clones.mkdir(parents=True, exist_ok=True)
    cloned = subprocess.run(["git", "clone", "--quiet", "--bare", f"https://github.com/{case.repository}.git", clone])
    if cloned.returncode:
        raise TrialError(f"{case.repository} could not be cloned. Put a bare clone of it at {clone}.")


def copy_history(case: Case, clone: Path, target: Path) -> None:
    """Give an empty repository the case's commit as `main`. A push sends its ancestors and no other object or ref."""
    git(clone, "push", "--quiet", target, f"{case.commit}:refs/heads/main")


def make_work_tree(case: Case, clone: Path, folder: Path) -> Path:
    """Check the case's commit out in a new repository, which has no remote."""
    make_repository(folder, branch="unborn")  # git refuses a push to the branch that is checked out.
    copy_history(case, clone, folder)
    git(folder, "switch", "--quiet", "main")
    return folder


def describe_conventions(case: Case, clone: Path) -> str:
    """Give what a maintainer has in mind: the templates, a neighbouring record and the latest commits' subjects."""
    paths = git(clone, "ls-tree", "-r", "--name-only", case.commit).splitlines()
    examples = {
        "An earlier record": case.neighbour,
        "The template for records": case.template,
        "The template for pull requests": next(filter(PULL_REQUEST_TEMPLATE.fullmatch, paths), None),
    }
    parts = []
    for title, path in examples.items():
        if path:
            parts.append(f"## {title}, {path}\n<file>\n{git(clone, 'show', f'{case.commit}:{path}')}\n</file>")
        else:
            parts.append(f"## {title}\nThe repository has none.")
    parts.append(f"## The latest commits\n{git(clone, 'log', '-8', '--no-merges', '--format=%s', case.commit)}")
    return "\n\n".join(parts)
