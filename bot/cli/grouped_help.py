"""The list of commands in `codeplot --help`: what a first day needs, and then the rest in groups."""

from typing import TYPE_CHECKING

from typer.core import TyperGroup

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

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
