"""Replay merged changes, and planted breaches, through the review of pull requests, and count what it would post.

OUTPUT/CLONE/ gets each change's review as JSON, and for each comment a page with the records and the diff. A run goes
on from the results that are there. PLANTED/CLONE/ holds the patches for a clone, each like this:

    Subject: Keep carts in Redis
    Breaks: docs/adr/0001-reach-redis-through-the-cache.md

    A description, if any.

    diff --git …
"""

import argparse
import asyncio
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from anthropic import AsyncAnthropic

from benchmarks.figure import Figure
from benchmarks.review import changes
from benchmarks.review.replay import JUDGE, REVIEWER, Replay, Result
from benchmarks.trial.case import TrialError
from benchmarks.trial.models import Api, Models, Relay


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.review", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("output", type=Path, help="the folder of this round's results")
    parser.add_argument("clones", type=Path, nargs="+", help="whole clones, each at the commit to go back from")
    parser.add_argument("--changes", type=int, default=20, help="how many merged changes of each; 20 by default")
    parser.add_argument("--planted", type=Path, metavar="DIR", help="patches, which are shuffled among the changes")
    parser.add_argument("--relay", type=Path, metavar="DIR", help="hand the model's requests to players, through files")
    parser.add_argument("--model", default="claude-sonnet-5-6", help="plays both parts, with ANTHROPIC_API_KEY")
    return parser.parse_args()


def choose_models(arguments: argparse.Namespace) -> Models:
    if arguments.relay:
        return Relay(arguments.relay, [clone.resolve().name for clone in arguments.clones])
    if not os.environ.get("ANTHROPIC_API_KEY"):
        raise TrialError("Set ANTHROPIC_API_KEY, or give --relay a folder.")
    return Api(AsyncAnthropic(max_retries=8), arguments.model)


async def replay_clone(clone: Path, arguments: argparse.Namespace, models: Models, scratch: Path) -> list[Result]:
    replay = Replay(clone.name, scratch / clone.name, models, arguments.output)
    await changes.borrow_clone(clone, replay.git_dir)
    (arguments.output / clone.name).mkdir(parents=True, exist_ok=True)
    tip = await changes.read_git(replay.git_dir, "rev-parse", "HEAD")
    chosen = await changes.list_merged_changes(replay.git_dir, tip, arguments.changes)
    if arguments.planted:
        patches = sorted((arguments.planted / clone.name).glob("*.patch"))
        chosen += [await changes.plant_change(replay.git_dir, tip, path) for path in patches]
    random.Random(0).shuffle(chosen)
    results = [await replay.review_change(change) for change in chosen]
    models.finish(clone.name, [REVIEWER])
    for result in results:
        await replay.judge_comment(result)
    models.finish(clone.name, [JUDGE])
    return results


async def replay_clones(arguments: argparse.Namespace) -> list[Result]:
    for folder in filter(None, [*arguments.clones, arguments.planted]):
        if not folder.is_dir():
            raise TrialError(f"There is no folder {folder}.")
    models = choose_models(arguments)
    with tempfile.TemporaryDirectory(prefix="codeplot-review-") as scratch:
        replays = [replay_clone(clone.resolve(), arguments, models, Path(scratch)) for clone in arguments.clones]
        return [result for results in await asyncio.gather(*replays) for result in results]


def write_report(results: list[Result]) -> str:
    real = [result for result in results if not result.change.planted_against]
    planted = [result for result in results if result.change.planted_against]
    commented = [result for result in real if result.comment]
    wanted = [result for result in commented if result.verdict.is_wanted]
    found = [result for result in planted if result.has_found_the_plant]
    figures = [
        Figure("Merged changes that get a comment", len(commented), "", against=len(real), at_most=0.15),
        Figure("Comments that a maintainer would want", len(wanted), "", against=len(commented), at_least=2 / 3),
        Figure("Planted breaches that are found", len(found), "", against=len(planted), at_least=0.8),
    ]
    lines = [str(figure) for figure in figures if figure.against]
    lines.append(f"The model's reading of the merged changes: {dict(Counter(each.review.reading for each in real))}")
    for result in commented:
        word = "wanted" if result in wanted else "unwanted"
        lines.append(f"{result.repository}/{result.change.name}: {word}. {result.verdict.reason}")
    lines += [f"{each.repository}/{each.change.name}: missed" for each in planted if each not in found]
    return "\n".join(lines)


def main() -> None:
    arguments = parse_arguments()
    report = write_report(asyncio.run(replay_clones(arguments)))
    (arguments.output / "report.txt").write_text(f"{report}\n", encoding="utf-8")
    print(report)


if __name__ == "__main__":
    try:
        main()
    except TrialError as error:
        sys.exit(str(error))
