"""`codeplot check`. It needs no settings or key, and loads little, since it may run at every commit."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from bot.errors import Problem
from bot.guards.working_tree import check_folder
from bot.terminal.inert import make_inert

EXIT_BREACH = 1
EXIT_BAD_INPUT = 2


def run_check(arguments: Sequence[str]) -> int:
    """Check the working tree against its guards, print the report, and return the exit code."""
    options = _build_parser().parse_args(arguments)
    try:
        report = check_folder(Path.cwd(), options.base, only_staged=options.staged)
    except Problem as problem:
        sys.stderr.write(f"{make_inert(str(problem))}\n")
        return EXIT_BAD_INPUT
    from bot.guards import reports

    if options.format == "text":
        output = make_inert(reports.format_text_report(report, every_match=options.all))
    elif options.format == "json":
        output = json.dumps(reports.build_json_report(report, every_match=options.all), indent=2)
    else:
        output = json.dumps(reports.build_sarif_report(report, every_match=options.all), indent=2)
    sys.stdout.write(f"{output}\n")
    for remark in [*report.notes, *report.failures]:
        sys.stderr.write(f"{make_inert(str(remark))}\n")
    if report.failures:
        return EXIT_BAD_INPUT
    if any(options.strict or breach.guard.level == "error" for breach in report.breaches):
        return EXIT_BREACH
    return 0


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "codeplot check",
        description="Check the working tree against the guards in .codeplot/guards.",
        epilog="Exit 1 on a breach of an `error` guard, and 2 on a bad guard, config or ref, or a missing source.",
        allow_abbrev=False,
    )
    parser.add_argument("--base", metavar="REF", help="Report only what is new since the merge base with this ref.")
    parser.add_argument("--strict", action="store_true", help="Exit 1 on a warning too.")
    parser.add_argument("--format", choices=["text", "json", "sarif"], default="text", type=str.lower)
    parser.add_argument("--staged", action="store_true", help="Check what is staged, not the files on disk.")
    parser.add_argument("--all", action="store_true", help="List each match, also past ten for one guard.")
    return parser
