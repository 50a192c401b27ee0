"""The `codeplot` command."""

import gc
import io
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every locale can write every symbol.
    if sys.argv[1:2] == ["check"]:
        # It runs at every commit, and loading typer would take longer than the check itself.
        # Collecting garbage among the loaded modules, as they load and again at the exit, would add to that:
        # the `check` benchmark gave 6.4 times without these two calls and 5.3 with them, against a target of 6.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        from bot.cli.check import run_check

        code = run_check(sys.argv[2:])
        gc.freeze()
        sys.exit(code)
    if sys.argv[1:3] == ["decisions", "suggest"]:
        # Loading typer would take longer than reading 2,000 commits.
        from bot.cli.suggestions import run_suggest

        code = run_suggest(sys.argv[3:])
        gc.freeze()
        sys.exit(code)
    from bot.cli.commands import app

    app(prog_name="codeplot")
