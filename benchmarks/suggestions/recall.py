"""Count how many of a repository's recorded decisions are among its first 40 suggestions.

FOLDER holds a full clone of each repository of labels.yml, named OWNER+NAME. A decision is found if a suggestion lists
one of the commits that carried it out. The records are hidden from the ranking, which neither reads nor counts prose.
"""

import argparse
import sys
from pathlib import Path

import yaml

from benchmarks.figure import Figure
from bot.history.suggesting import suggest_decisions

LABELS = Path(__file__).with_name("labels.yml")
LIMIT = 40


def rank_records(clone: Path, commit: str, records: dict[str, list[str]]) -> dict[str, int | None]:
    """Finds the place of the first suggestion that holds each record's decision."""
    places = {}
    for place, suggestion in enumerate(suggest_decisions(clone, commit, LIMIT).found, start=1):
        places |= dict.fromkeys(suggestion.commits, place)
    return {
        record: min((places[each] for each in commits if each in places), default=None)
        for record, commits in records.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.suggestions.recall", description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("part", choices=["tuning", "fresh"])
    options = parser.parse_args()
    places = []
    for name, labels in yaml.safe_load(LABELS.read_text())[options.part].items():
        ranked = rank_records(options.folder / name.replace("/", "+"), labels["commit"], labels["records"])
        print(f"{name}: {sum(map(bool, ranked.values()))} of {len(ranked)}")
        for record, place in ranked.items():
            print(f"  {place or 'missed':>6}  {Path(record).name}")
        places += ranked.values()
    figure = Figure(f"Decisions in the first {LIMIT}", sum(map(bool, places)), "", len(places), at_least=0.5)
    print(figure)
    return 0 if figure.met else 1


if __name__ == "__main__":
    sys.exit(main())
