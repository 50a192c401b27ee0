"""`codeplot agents install` and `codeplot hook`, which bring the decisions to coding agents."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.running import exit_on_problem, print_text

app = typer.Typer(help="Bring the decisions to coding agents.", no_args_is_help=True)


@app.command()
def install(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[AGENT]...",
            help="claude, codex, cursor or copilot. By default, those that the repository shows signs of.",
        ),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing, and exit 1 if a file is stale.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what this command wrote.")] = False,
) -> None:
    """Write the hooks, rule files and MCP entry that each agent reads, and keep all else in those files."""
    from bot.coding_agents.install.installing import find_stale_files, install_agents, remove_agents

    if check and remove:
        raise typer.BadParameter("give --check or --remove, not both.")
    with exit_on_problem():
        if check:
            lines = find_stale_files(Path.cwd(), names or [])
        elif remove:
            lines = remove_agents(Path.cwd(), names or [])
        else:
            lines = install_agents(Path.cwd(), names or [])
    print_text("\n".join(lines))


def hook() -> None:
    """Answer a coding agent's hook. It reads the agent's JSON from standard input, and always exits 0."""
    from bot.cli.hook import print_hook_answer

    print_hook_answer()
