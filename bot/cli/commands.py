"""The subcommands. Each imports what it needs when it runs, so that the others do not pay for it."""

from typing import Annotated

import typer

from bot.cli import agents, archive, backups, credentials, decisions, doctor, server, terminal
from bot.cli.grouped_help import GroupedCommands

app = typer.Typer(
    name="codeplot",
    help="Interviews your team, checks its claims against the code, and writes the decision record.",
    epilog="`codeplot COMMAND --help` says more about one command.",
    cls=GroupedCommands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They can show local variables, and those can be secrets.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for agent, purpose in terminal.PURPOSES.items():
    app.command(agent, help=purpose)(terminal.build_session_command(agent))
app.add_typer(decisions.app, name="decisions")
app.command()(decisions.mcp)
app.add_typer(agents.app, name="agents")
app.command()(agents.hook)
app.command()(server.serve)
app.command()(doctor.doctor)
app.command()(server.manifest)
app.command()(server.migrate)
app.command()(backups.backup)
app.command()(backups.restore)
app.command()(archive.stats)
app.add_typer(archive.app, name="sessions")
app.add_typer(credentials.app, name="credentials")


@app.command(
    "check", add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def _run_check_command(context: typer.Context) -> None:
    """Check the working tree against the guards in .codeplot/guards."""
    from bot.cli.check import run_check

    raise typer.Exit(run_check(context.args))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"codeplot {version('codeplot-slack')}")
        raise typer.Exit


@app.callback()
def _accept_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
