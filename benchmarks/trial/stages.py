"""Takes the cases through the trial's stages, side by side, and skips each stage whose result is stored."""

import asyncio
import functools
import shutil
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.clones import find_clone
from benchmarks.trial.codeplot_writer import write_with_codeplot
from benchmarks.trial.general_writer import write_with_general_agent
from benchmarks.trial.judging import Audit, audit_work, judge_as_later_reader, judge_as_maintainer
from benchmarks.trial.models import Models
from benchmarks.trial.results import Results
from benchmarks.trial.work import WRITERS, Work

WRITE = {"codeplot": write_with_codeplot, "general": write_with_general_agent}
PARTS_OF_WRITER = {"codeplot": ["codeplot", "second-reader"], "general": ["general"]}


def reuse_general_agent(cases: list[Case], earlier_output: Path, output: Path) -> None:
    """Copy the general agent's work and its audit from an earlier round, for the cases that have none yet."""
    for case in cases:
        earlier = Results(earlier_output, case)
        results = Results(output, case)
        if results.has("general"):
            continue
        if not earlier.has("general"):
            print(f"{case.name}: {earlier_output} has no work of the general agent, so it writes anew", flush=True)
            continue
        results.store("general", earlier.load("general", Work))
        if earlier.has("audit-general"):
            results.store("audit-general", earlier.load("audit-general", Audit))


@dataclass
class Trial:
    models: Models
    clones: Path
    output: Path
    seed: int = 1
    writers: tuple[str, ...] = WRITERS
    failures: list[str] = field(default_factory=list)

    async def run(self, cases: list[Case]) -> None:
        await asyncio.gather(*map(self._write_and_judge, cases))
        # A conversation shows who wrote what, so a player who judges sees none until every preference is in.
        await asyncio.gather(*map(self._audit, cases))

    async def _write_and_judge(self, case: Case) -> None:
        await asyncio.gather(*(self._write(case, writer) for writer in WRITERS))
        self.models.finish(case.name, ["team"])
        if works := self._load_works(case):
            clone = find_clone(case, self.clones)
            # The later reader goes first, so that one player can be both judges and still read the record alone.
            await self._run_stage(
                case, "later-reader", lambda: judge_as_later_reader(case, works, self.models, self.seed)
            )
            await self._run_stage(
                case, "maintainer", lambda: judge_as_maintainer(case, works, clone, self.models, self.seed)
            )

    async def _write(self, case: Case, writer: str) -> None:
        async def write_in_scratch() -> Work:
            scratch = Results(self.output.resolve(), case).folder / f"scratch-{writer}"
            await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
            work = await WRITE[writer](case, find_clone(case, self.clones), self.models, scratch)
            await asyncio.to_thread(
                shutil.rmtree, scratch, ignore_errors=True
            )  # After a failure it stays, with the log.
            return work

        if writer in self.writers:
            await self._run_stage(case, writer, write_in_scratch)
        self.models.finish(case.name, PARTS_OF_WRITER[writer])

    async def _audit(self, case: Case) -> None:
        for writer, work in self._load_works(case).items():
            await self._run_stage(case, f"audit-{writer}", functools.partial(audit_work, case, work, self.models))
        self.models.finish(case.name, ["judge"])

    def _load_works(self, case: Case) -> dict[str, Work]:
        """Give both writers' work, or nothing while either is missing."""
        results = Results(self.output, case)
        if not all(map(results.has, WRITERS)):
            return {}
        return {writer: results.load(writer, Work) for writer in WRITERS}

    async def _run_stage(self, case: Case, stage: str, produce: Callable[[], Awaitable[BaseModel]]) -> None:
        """Store what a stage produces, unless it is stored. A failure is noted, and stops no other stage."""
        results = Results(self.output, case)
        if results.has(stage):
            return
        try:
            results.store(stage, await produce())
        except Exception as error:
            self.failures.append(f"{case.name}: {stage}")
            detail = error if isinstance(error, TrialError) else traceback.format_exc()
            print(f"{case.name}: {stage} FAILED. {detail}", flush=True)
        else:
            print(f"{case.name}: {stage} is done", flush=True)
