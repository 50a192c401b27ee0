"""The commands that hold a session in the terminal, one for each kind of session."""

from collections.abc import Callable
from typing import Annotated

import typer

from bot.agent.kinds import KINDS
from bot.cli.running import plain_failures, say

PURPOSES = {kind.command: kind.terminal_help for kind in KINDS.values()}


def command_for(agent: str) -> Callable[..., None]:
    """Build the command that holds a session of this kind in the terminal."""

    def command(
        text: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="What you want.")] = None,
        repo: Annotated[
            str | None, typer.Option(metavar="R", help="A path, a URL or owner/name. By default, this folder's.")
        ] = None,
        resume: Annotated[str | None, typer.Option(metavar="ID", help="A session to go on with, or `last`.")] = None,
    ) -> None:
        import asyncio

        from bot.cli.guided import with_model_key
        from bot.settings import sources
        from bot.terminal.opening import hold_session

        if repo and resume:
            raise typer.BadParameter("a resumed session keeps its repository", param_hint="--repo")
        with plain_failures():
            settings = with_model_key(sources.load(terminal=True))
            for warning in settings.warnings:
                say(warning, err=True)
            raise typer.Exit(asyncio.run(hold_session(settings, agent, " ".join(text or []), repo, resume)))

    return command
