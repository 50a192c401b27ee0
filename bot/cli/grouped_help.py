"""The list of commands in `codeplot --help`: what a first day needs, and then the rest in groups."""

from difflib import get_close_matches
from typing import TYPE_CHECKING

from typer.core import TyperGroup

if TYPE_CHECKING:
    from typer._click import Command, Context, HelpFormatter

GROUPS = {
    "Start here": ("decisions", "dev", "ask", "serve", "doctor"),
    "More kinds of session": ("survey", "pm", "run"),
    "Keep the code to its decisions": ("guard", "check", "agents", "mcp", "hook"),
    "Look back": ("sessions", "stats"),
    "Operate the server": ("credentials", "manifest", "backup", "restore", "migrate"),
}
_UNGROUPED = "Other commands"
_MAX_SUMMARY_CHARS = 200


class GroupedCommands(TyperGroup):
    """The `codeplot` command. Typer itself groups commands only in the boxes that it draws with rich."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        """Read the arguments, with `help COMMAND` as another way to write `COMMAND --help`."""
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: "Context", args: list[str]) -> tuple[str | None, "Command | None", list[str]]:
        """Find the command. For the name of a subcommand alone, such as `suggest`, say what must come before it."""
        if args[0] not in self.commands and (meant := self._list_meant_subcommands(args[0])):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {', '.join(map(repr, meant))}?")
        return super().resolve_command(ctx, args)

    def _list_meant_subcommands(self, typed: str) -> list[str]:
        """List the subcommands whose name is the closest to a word, each in full. Empty if a command's is closer."""
        groups = {name: group.commands for name, group in self.commands.items() if isinstance(group, TyperGroup)}
        names = [*self.commands, *(name for commands in groups.values() for name in commands)]
        closest = get_close_matches(typed, names, n=1)
        return [f"{group} {name}" for name in closest for group, commands in groups.items() if name in commands]

    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        """Write each group under its heading, with the summaries in one column."""
        grouped = {name for names in GROUPS.values() for name in names}
        groups = GROUPS | {_UNGROUPED: tuple(name for name in self.commands if name not in grouped)}
        width = max(map(len, self.commands))
        for heading, names in groups.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(_MAX_SUMMARY_CHARS)) for name in names]
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)
