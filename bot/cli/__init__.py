"""The `codeplot` command."""

import gc
import io
import sys


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every locale can write every symbol.
    if sys.argv[1:2] == ["check"]:
        # It runs at every commit, and loading typer would take longer than the check itself.
        # Modules are no garbage, so the collector need not walk them as they load, nor again at the exit.
        gc.set_threshold(200_000)
        from bot.cli.check import check

        code = check(sys.argv[2:])
        gc.freeze()
        sys.exit(code)
    from bot.cli.commands import app

    app(prog_name="codeplot")
