"""The `codeplot` command."""

import io
import sys


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every locale can write every symbol.
    if sys.argv[1:2] == ["check"]:
        # It runs at every commit, and loading typer would take longer than the check itself.
        from bot.cli.check import run_check

        sys.exit(run_check(sys.argv[2:]))
    from bot.cli.commands import app

    app(prog_name="codeplot")
