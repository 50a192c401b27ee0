"""Survey local clones through the real server, with models as the agent, its reader, the team and a judge."""

import argparse
import asyncio
import json
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

from benchmarks.trial.__main__ import add_model_arguments, choose_models
from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.codeplot_server import deploy_codeplot
from benchmarks.trial.codeplot_writer import CodeplotWriter, start_session
from benchmarks.trial.models import PARTS, Models
from benchmarks.trial.results import Results
from benchmarks.trial.survey_judging import Verdict, judge_survey
from benchmarks.trial.work import Work
from bot.workspace.survey.settled import PICKS_PHASE
from tests.fakes.git_repos import git

README_CHARACTERS = 3_000
QUESTIONS = "SELECT data FROM codeplot_events WHERE type = 'asked'"


class SurveyWork(Work):
    questions: dict[str, int]
    """How often the team was asked about each pick, from the session's log."""


def build_case(clone: Path) -> Case:
    """Describe a clone at its HEAD. The team knows the start of its README."""
    readme = [name for name in git(clone, "ls-tree", "--name-only", "HEAD").split("\n") if "readme" in name.lower()]
    sheet = git(clone, "show", f"HEAD:{readme[0]}")[:README_CHARACTERS] if readme else "It has no README."
    return Case(
        name=clone.stem.replace("+", "-"),
        kind="survey",
        repository=clone.stem.replace("+", "/"),
        commit=git(clone, "rev-parse", "HEAD"),
        source="",
        goal="Record this repository's past decisions",
        sheet=sheet,
        alternatives=[],
    )


async def hold_survey(case: Case, clone: Path, models: Models, scratch: Path) -> SurveyWork:
    shutil.rmtree(scratch, ignore_errors=True)
    async with deploy_codeplot(case, clone, models, scratch) as deployment:
        work = await CodeplotWriter(case, models, deployment, await start_session(case, deployment)).write()
        phases = [json.loads(data)["request"].get("phase") for (data,) in deployment.query_database(QUESTIONS)]
    shutil.rmtree(scratch, ignore_errors=True)  # After a failure it stays, with the server's log.
    return SurveyWork(**dict(work), questions=Counter(phase for phase in phases if phase and phase != PICKS_PHASE))


async def survey_and_judge(case: Case, clone: Path, models: Models, output: Path) -> str:
    """Run the stages whose results are not stored, and give the case's line of the report."""
    results = Results(output, case)
    try:
        if not results.has("survey"):
            results.store("survey", await hold_survey(case, clone, models, results.folder / "scratch"))
        models.finish(case.name, [part for part in PARTS if part != "judge"])
        work = results.load("survey", SurveyWork)
        (results.folder / "records.diff").write_text(work.pull_request.diff, encoding="utf-8")
        if not results.has("verdict"):
            results.store("verdict", await judge_survey(case, work, clone, models))
    finally:
        models.finish(case.name, PARTS)
    return format_measures(case, work, results.load("verdict", Verdict))


def format_measures(case: Case, work: SurveyWork, verdict: Verdict) -> str:
    good_picks = sum(pick.is_decision and pick.still_stands for pick in verdict.picks)
    invented = sum(bool(record.invented) for record in verdict.records)
    return (
        f"{case.name}: {good_picks} of {len(verdict.picks)} picks are decisions that stand; "
        f"{invented} of {len(verdict.records)} records have an invented reason; "
        f"questions: {sum(work.questions.values())}, and at most {max(work.questions.values(), default=0)} for a record"
    )


async def run_surveys(arguments: argparse.Namespace) -> bool:
    """Print each clone's measures, or why it failed. Returns whether none failed."""
    # Cancelling ends the servers, which would outlive a process that was simply terminated.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    clones = {clone.resolve(): build_case(clone.resolve()) for clone in arguments.clones}
    models = choose_models(arguments, list(clones.values()))
    surveys = [survey_and_judge(case, clone, models, arguments.output.resolve()) for clone, case in clones.items()]
    lines = await asyncio.gather(*surveys, return_exceptions=True)
    for case, line in zip(clones.values(), lines, strict=True):
        print(line if isinstance(line, str) else f"{case.name}: FAILED. {line!r}")
    return all(isinstance(line, str) for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trial.survey", description=__doc__)
    parser.add_argument("output", type=Path, help="the folder of this round's results; stored stages are skipped")
    parser.add_argument("clones", type=Path, nargs="+", help="full clones of repositories that have no records")
    add_model_arguments(parser)
    arguments = parser.parse_args()
    if missing := [str(clone) for clone in arguments.clones if not clone.is_dir()]:
        parser.error(f"there is no clone at {', '.join(missing)}")
    try:
        sys.exit(0 if asyncio.run(run_surveys(arguments)) else 1)
    except TrialError as error:
        sys.exit(str(error))
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit("Stopped. The same command goes on from the stages that are stored.")


if __name__ == "__main__":
    main()
