"""The cases: real decisions, each in a TOML file under cases/SET/."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

FOLDER = Path(__file__).parent / "cases"
WRITE_THIS_DOWN = "write this down"


class TrialError(Exception):
    """Something that stops one case, or the whole trial, with a message for whoever runs it."""


class Remark(BaseModel):
    who: Literal["Ana", "Ben", "Cy"]
    text: str


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    kind: Literal["dev", "pm", "write-down", "survey"] = "dev"
    repository: str
    """Its owner/name on GitHub."""
    commit: str
    """The last commit before the real record was added."""
    source: str
    """Where the real record was added. No model is shown this."""
    neighbour: str | None = None
    """An earlier record, which the maintainer compares with."""
    template: str | None = None
    goal: str = WRITE_THIS_DOWN
    thread: list[Remark] = []
    """The discussion that is to be written down."""
    sheet: str
    """What the team knew. Only the team is shown this."""
    alternatives: list[str]
    """Those that the real team weighed and did not take. Only the audit is shown this."""

    @property
    def opening(self) -> str:
        """What the team has said before a writer begins."""
        remarks = [*self.thread, Remark(who="Ana", text=self.goal)]
        return "\n\n".join(f"{remark.who}: {remark.text}" for remark in remarks)


def read_case(path: Path) -> Case:
    return Case(name=path.stem, **tomllib.loads(path.read_text(encoding="utf-8")))


def find_cases(names: list[str]) -> list[Case]:
    """Read the cases that these names stand for. Each is a set, a case or the path of a case's file."""
    paths: list[Path] = []
    known = sorted(FOLDER.glob("*/*.toml"))
    for name in names:
        found = [path for path in known if name in (path.parent.name, path.stem)]
        if Path(name).is_file():
            found = [Path(name)]
        if not found:
            sets = ", ".join(sorted({path.parent.name for path in known}))
            raise TrialError(f"There is no set, case or file named {name}. The sets are {sets}.")
        paths += found
    return [read_case(path) for path in dict.fromkeys(paths)]
