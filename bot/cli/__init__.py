"""The `codeplot` command."""

import gc
import io
import sys

from bot.garbage import collect_garbage_seldom


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every locale can write every symbol.
    if sys.argv[1:2] == ["check"] or sys.argv[1:] == ["hook"]:
        # These run at every commit and at every read, and loading typer would take longer than their own work.
        # Collecting garbage among the loaded modules, as they load and again at the exit, would add to that:
        # the `check` benchmark gave 6.4 times without these two calls and 5.3 with them, against a target of 6.
        collect_garbage_seldom()
        code = _run_frequent_command()
        gc.freeze()
        sys.exit(code)
    if sys.argv[1:3] == ["decisions", "suggest"]:
        # Loading typer would take longer than reading 2,000 commits.
        from bot.cli.suggestions import run_suggest

        code = run_suggest(sys.argv[3:])
        gc.freeze()
        sys.exit(code)
    if sys.argv[1:2] != ["serve"]:
        collect_garbage_seldom()
    from bot.cli.commands import app

    app(prog_name="codeplot")


def _run_frequent_command() -> int:
    """Run `check` or `hook`, and return the exit code."""
    if sys.argv[1] == "hook":
        from bot.cli.hook import print_hook_answer

        print_hook_answer()
        return 0
    from bot.cli.check import run_check

    return run_check(sys.argv[2:])
