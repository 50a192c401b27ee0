"""`codeplot decisions suggest`. It needs no settings, key or network, and loads little, as `codeplot check` does."""

import argparse
import json
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bot.errors import Problem
from bot.history.describing import Suggestion
from bot.history.suggesting import Suggestions, suggest_decisions
from bot.terminal.inert import make_inert
from bot.wording import format_count, join_with_and

PROGRESS_AFTER_SECONDS = 2.0
NEXT_STEP = "To record them, with your team's reasons, run `codeplot survey`. It needs a model key."
_JSON_FIELDS = ("title", "date", "authors", "evidence", "commits")


def run_suggest(arguments: Sequence[str]) -> int:
    """Print the changes that look like decisions, and return the exit code. With JSON, notes go to standard error."""
    parser = _build_parser()
    options = parser.parse_args(arguments)
    if options.limit < 1:
        parser.error("--limit must be at least 1")
    try:
        with _show_progress() as report_progress:
            suggestions = suggest_decisions(*_locate_history(options.repo), options.limit, report_progress)
    except Problem as problem:
        sys.stderr.write(f"{make_inert(str(problem))}\n")
        return 1
    except KeyboardInterrupt:
        return 130
    if options.json:
        objects = [{name: getattr(each, name) for name in _JSON_FIELDS} for each in suggestions.found]
        sys.stdout.write(f"{json.dumps(objects, indent=2)}\n")
        sys.stderr.writelines(f"{make_inert(note)}\n" for note in suggestions.notes)
    else:
        text = "\n\n".join([_format_suggestions(suggestions), *suggestions.notes])
        sys.stdout.write(f"{make_inert(text)}\n")
    return 0


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "codeplot decisions suggest",
        description="Find the changes in the history that look like decisions, the best first.",
        allow_abbrev=False,
    )
    parser.add_argument("--repo", metavar="R", help="A path, a URL or owner/name. By default, this folder's.")
    parser.add_argument("--limit", metavar="N", type=int, default=10, help="How many to show; 10 by default.")
    parser.add_argument("--json", action="store_true", help="Print an array of objects.")
    return parser


def _locate_history(repo: str | None) -> tuple[Path, str | None]:
    """Find the folder to read, and the commit if it is a clone in the user's cache."""
    if repo is None:
        return Path.cwd(), None
    from bot.register.local import LocalRepository

    repository = LocalRepository.locate(repo)
    return repository.folder, repository.commit


def _format_suggestions(suggestions: Suggestions) -> str:
    commits = format_count(suggestions.commits_read, "commit")
    if not suggestions.commits_read:
        return "This repository has no commits yet, so there is no history to suggest decisions from."
    if not suggestions.found:
        return (
            f"I found no change that looks like a decision in {commits}. "
            "I look for dependencies, tools and folders of code that were added and are still there."
        )
    entries = [_format_entry(number, each) for number, each in enumerate(suggestions.found, start=1)]
    opening = f"I read {commits}. These changes look like decisions that still stand, the likeliest first."
    return "\n\n".join([opening, *entries, NEXT_STEP])


def _format_entry(number: int, suggestion: Suggestion) -> str:
    lines = [f"{number:>2}. {suggestion.title}", f"    {suggestion.date}, by {join_with_and(suggestion.authors)}"]
    return "\n".join(lines + [f"    - {line}" for line in suggestion.evidence])


@contextmanager
def _show_progress() -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of commits read, which is shown every two seconds on standard error."""
    done = threading.Event()
    commits_read = 0

    def note_progress(count: int) -> None:
        nonlocal commits_read
        commits_read = count

    def show_until_done() -> None:
        ending = "\r" if sys.stderr.isatty() else "\n"
        line = ""
        while not done.wait(PROGRESS_AFTER_SECONDS):
            line = "Reading the history…"
            if commits_read:
                line += f" {format_count(commits_read, 'commit')} so far"
            sys.stderr.write(line + ending)
            sys.stderr.flush()
        if line and sys.stderr.isatty():
            sys.stderr.write(f"{' ' * len(line)}\r")
            sys.stderr.flush()

    thread = threading.Thread(target=show_until_done)
    thread.start()
    try:
        yield note_progress
    finally:
        done.set()
        thread.join()
