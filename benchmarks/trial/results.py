"""The output folder: a folder for each case, with a JSON file for each stage that has finished."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from benchmarks.trial.case import Case

Result = TypeVar("Result", bound=BaseModel)


class Results:
    def __init__(self, output: Path, case: Case) -> None:
        self.folder = output / case.name

    def has(self, stage: str) -> bool:
        return self._find_path(stage).exists()

    def load(self, stage: str, kind: type[Result]) -> Result:
        return kind.model_validate_json(self._find_path(stage).read_bytes())

    def store(self, stage: str, result: BaseModel) -> None:
        """Write a stage's result whole or not at all."""
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{stage}.draft"
        draft.write_text(result.model_dump_json(indent=1), encoding="utf-8")
        draft.rename(self._find_path(stage))

    def _find_path(self, stage: str) -> Path:
        return self.folder / f"{stage}.json"
