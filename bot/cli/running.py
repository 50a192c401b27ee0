"""What the commands share: a Problem becomes an exit code, and work is run with the store open."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import typer

from bot.errors import Problem
from bot.terminal.inert import make_inert

if TYPE_CHECKING:
    from bot.settings.schema import Settings
    from bot.wiring import Store

T = TypeVar("T")


def print_text(text: str, *, err: bool = False) -> None:
    """Print a text, with any terminal escape codes in it made harmless."""
    typer.echo(make_inert(text), err=err)


@contextmanager
def exit_on_problem() -> Iterator[None]:
    """End the command at a Problem, with its words on standard error: exit 2 for a setting, 1 for anything else."""
    try:
        yield
    except Problem as problem:
        from bot.settings.schema import BadSetting

        print_text(str(problem), err=True)
        raise typer.Exit(2 if isinstance(problem, BadSetting) else 1) from None


def run_with_store(work: Callable[["Settings", "Store"], Awaitable[T]], *, migrate: bool = False) -> T:
    """Load the settings, open the store, run `work` with both, and return its result. A Problem ends the command."""
    import asyncio
    import logging

    from bot import logs
    from bot.settings import sources
    from bot.wiring import open_store
    from storage.secrets.keys import UnreadableKeyFile
    from storage.secrets.redaction import Redactor

    async def run(settings: "Settings", redactor: Redactor) -> T:
        async with open_store(settings, redactor, migrate=migrate) as store:
            try:
                return await work(settings, store)
            except UnreadableKeyFile as error:
                raise Problem(str(error)) from None

    class RedactingHandler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            print_text(redactor.redact(record.getMessage()), err=True)

    with exit_on_problem():
        settings = sources.load()
        redactor = Redactor(settings.list_secrets())
        logs.configure(redactor, "warning", "text", RedactingHandler())
        return asyncio.run(run(settings, redactor))
