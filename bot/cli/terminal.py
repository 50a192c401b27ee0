"""The commands that hold a session in the terminal, one for each kind of session."""

from collections.abc import Callable
from typing import Annotated

import typer

from bot.agent.kinds import SESSION_KINDS
from bot.cli.running import exit_on_problem, print_text

PURPOSES = {kind.command: kind.terminal_help for kind in SESSION_KINDS.values()}


def build_session_command(agent: str) -> Callable[..., None]:
    """Build the command that holds a session of this kind in the terminal."""

    def command(
        text: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="What you want.")] = None,
        repo: Annotated[
            str | None, typer.Option(metavar="R", help="A path, a URL or owner/name. By default, this folder's.")
        ] = None,
        resume: Annotated[str | None, typer.Option(metavar="ID", help="A session to go on with, or `last`.")] = None,
    ) -> None:
        import asyncio

        from bot.cli.guided import complete_model_settings
        from bot.settings import sources
        from bot.terminal.opening import run_in_terminal

        if repo and resume:
            raise typer.BadParameter("a resumed session keeps its repository", param_hint="--repo")
        with exit_on_problem():
            settings = complete_model_settings(sources.load(terminal=True))
            for warning in settings.warnings:
                print_text(warning, err=True)
            raise typer.Exit(asyncio.run(run_in_terminal(settings, agent, " ".join(text or []), repo, resume)))

    return command
