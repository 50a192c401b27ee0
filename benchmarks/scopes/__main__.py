"""Measure which records are returned for labelled files: with nothing declared, or with Warden's proposed scopes."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from anthropic import AsyncAnthropic

from benchmarks.scopes.scoring import Score, score_commit
from benchmarks.scopes.warden import score_proposal
from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.clones import find_clone, prepare_clone
from benchmarks.trial.models import Api, Models, Relay

LABELS = sorted((Path(__file__).parent / "labels").glob("*.json"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scopes", description=__doc__)
    parser.add_argument("clones", type=Path, help="holds or gets OWNER+NAME.git")
    parser.add_argument("labels", type=Path, nargs="*", default=LABELS, help="files of labels; by default those here")
    parser.add_argument("--warden", type=Path, metavar="OUTPUT", help="have Warden propose, and keep its files here")
    parser.add_argument("--relay", action="store_true", help="hand the model's requests to a player, in OUTPUT/relay")
    parser.add_argument("--model", default="claude-sonnet-5-6", help="plays Warden, with ANTHROPIC_API_KEY")
    return parser.parse_args()


def build_case(repository: str, commit: str) -> Case:
    name = repository.partition("/")[2].replace(".", "-")
    return Case(name=name, repository=repository, commit=commit, source="", sheet="", alternatives=[])


async def measure(arguments: argparse.Namespace) -> None:
    sets = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in arguments.labels}
    labels = {repository: each for labelled in sets.values() for repository, each in labelled.items()}
    cases = [build_case(repository, each["commit"]) for repository, each in labels.items()]
    for case in cases:
        prepare_clone(case, arguments.clones)
    models: Models | None = None
    if arguments.warden:
        arguments.warden.mkdir(parents=True, exist_ok=True)
        if arguments.relay:
            models = Relay(arguments.warden / "relay", [case.name for case in cases])
        else:
            models = Api(AsyncAnthropic(max_retries=8), arguments.model)

    async def score(case: Case) -> tuple[Score, Score]:
        clone = find_clone(case, arguments.clones)
        if models:
            sample, whole = await score_proposal(case, clone, models, labels[case.repository], arguments.warden)
        else:
            sample, whole = score_commit(clone, case.commit, labels[case.repository])
        print(f"{case.repository}\n  sample: {sample}\n  every source file: {whole}", flush=True)
        return sample, whole

    scores = dict(zip(labels, await asyncio.gather(*map(score, cases)), strict=True))
    for name, labelled in sets.items():
        sample, whole = (sum(column, Score()) for column in zip(*map(scores.get, labelled), strict=True))
        print(f"All of {name}\n  sample: {sample}\n  every source file: {whole}")


if __name__ == "__main__":
    try:
        asyncio.run(measure(parse_arguments()))
    except TrialError as error:
        sys.exit(str(error))
