"""Compare Codeplot's pull requests with a general coding agent's, blind, on real decisions."""

import argparse
import asyncio
import os
import signal
import sys
from pathlib import Path

from anthropic import AsyncAnthropic

from benchmarks.trial.case import Case, TrialError, find_cases
from benchmarks.trial.clones import prepare_clone
from benchmarks.trial.models import Api, Models, Relay
from benchmarks.trial.report import write_report
from benchmarks.trial.stages import Trial, reuse_general_agent
from benchmarks.trial.work import WRITERS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trial", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run each stage whose result is not in the output folder, and report")
    report = commands.add_parser("report", help="print the table, and write report.md and reasons.md")
    for command in (run, report):
        command.add_argument("output", type=Path, help="the folder of this round's results")
        command.add_argument("cases", nargs="+", help="sets such as fresh, cases or cases' files")
    add_model_arguments(run)
    run.add_argument(
        "--clones", type=Path, metavar="DIR", help="holds or gets OWNER+NAME.git; by default OUTPUT/clones"
    )
    run.add_argument("--general-from", type=Path, metavar="DIR", help="reuse the general agent's work of that round")
    run.add_argument("--only", choices=WRITERS, help="run just this writer")
    run.add_argument("--seed", type=int, default=1, help="fixes the order in which the judges see the writers")
    return parser.parse_args()


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--relay", type=Path, metavar="DIR", help="hand the model's requests to players, through files")
    parser.add_argument("--model", default="claude-sonnet-5-6", help="plays every part, with ANTHROPIC_API_KEY")


def choose_models(arguments: argparse.Namespace, cases: list[Case]) -> Models:
    if arguments.relay:
        return Relay(arguments.relay, [case.name for case in cases])
    if not os.environ.get("ANTHROPIC_API_KEY"):
        raise TrialError("Set ANTHROPIC_API_KEY, or give --relay a folder.")
    return Api(AsyncAnthropic(max_retries=8), arguments.model)


async def run_trial(arguments: argparse.Namespace, cases: list[Case]) -> list[str]:
    """Run the stages that are missing, and name those that failed."""
    # Cancelling ends the servers, which would outlive a process that was simply terminated.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    trial = Trial(
        models=choose_models(arguments, cases),
        clones=arguments.clones or arguments.output / "clones",
        output=arguments.output,
        seed=arguments.seed,
        writers=(arguments.only,) if arguments.only else WRITERS,
    )
    for case in cases:
        prepare_clone(case, trial.clones)
    if arguments.general_from:
        reuse_general_agent(cases, arguments.general_from, arguments.output)
    await trial.run(cases)
    return trial.failures


def main() -> None:
    arguments = parse_arguments()
    cases = find_cases(arguments.cases)
    if arguments.command == "run":
        if failures := asyncio.run(run_trial(arguments, cases)):
            raise TrialError(f"These failed, and the same command tries them again: {', '.join(failures)}.")
        if arguments.only:
            return
    print(write_report(cases, arguments.output))


if __name__ == "__main__":
    try:
        main()
    except TrialError as error:
        sys.exit(str(error))
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit("Stopped. The same command goes on from the stages that are stored.")
