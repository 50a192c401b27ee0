"""The help texts and the manual say what the code does."""

import re
from itertools import pairwise
from urllib.parse import unquote

import pytest
import typer.main
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from bot.agent import autonomy
from bot.cli.commands import app
from bot.errors import Problem
from bot.sessions import message_parsing
from bot.sessions.controls.reports import HELP
from bot.slack.inbound.help import USAGE
from bot.slack.inbound.intake import COMMANDS
from bot.terminal.commands import parse_line
from storage.secrets.redaction import Redactor
from tests.harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("slack.md", "runs.md"))
CONTROLS = {*message_parsing.PLAIN_CONTROLS, *re.findall(r"\((\w+)\)", message_parsing._WITH_ARGUMENT.pattern)}


def table(heading):
    """The rows of the manual's table under a heading."""
    section = re.split(r"^#+ ", re.split(rf"^#+ {heading}\n", MANUAL, flags=re.M)[1], flags=re.M)[0]
    rows = re.findall(r"^\|(.*)\|$", section, re.M)[2:]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)] for row in rows]


def control_meant_by(example):
    for placeholder, value in {"NAME": "fast", "N": "7", "@a @b": "<@U1> <@U2>"}.items():
        example = example.replace(placeholder, value)
    control = message_parsing.parse_control(example)
    assert control, f"“{example}” is no control"
    return control[0]


def test_the_commands_help_names_every_command_and_no_other():
    lines = re.findall(r"^/codeplot (.*?):", USAGE, re.M)
    assert {entry.split()[0] for line in lines for entry in line.split(", ")} == set(COMMANDS) - {"", "help"}


def test_the_threads_help_names_every_control_and_no_other():
    *controls, tasks = (line.rpartition(": ")[0] for line in HELP.split("whole message:\n")[1].splitlines())
    assert {control_meant_by(entry) for line in controls for entry in line.split(", ")} == CONTROLS - {"help"}
    assert message_parsing.parse_tasks(tasks.replace(", ", "\n")) == ([(False, "…"), (True, "…")], True)


def test_the_manual_lists_every_command_and_no_other():
    listed = {name for cell, _ in table("Commands") for name in re.findall(r"`/codeplot ?([a-z-]*)", cell)}
    assert listed == set(COMMANDS)


def test_the_manual_lists_every_control_and_no_other():
    examples = [example for cell, _ in table("Controls") for example in re.findall(r"`(.+?)`", cell)]
    assert set(map(control_meant_by, examples)) == CONTROLS


def test_the_manuals_autonomy_table_is_the_codes():
    assert table("Autonomy") == [
        [autonomy.REASON_WORDING[kind], str(level)] for kind, level in autonomy.ASKS_UP_TO_LEVEL.items()
    ]
    assert autonomy.REASONS_AT_EVERY_LEVEL in " ".join(MANUAL.split())


def code_in(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    spans = [token.content for block in blocks for token in block.children or [] if token.type == "code_inline"]
    return spans + [line for block in blocks if block.type == "fence" for line in block.content.splitlines()]


CLI = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", CLI)
def test_the_docs_mention_each_cli_command(name):
    # A page that names a command may go on to its siblings and subcommands without the words before them.
    pages = [code for code in map(code_in, PAGES) if any(line.startswith("codeplot ") for line in code)]
    pages = [code for code in pages if any(re.match(rf"codeplot {name}\b|{name}$", line) for line in code)]
    assert pages
    for subcommand in getattr(CLI[name], "commands", []):
        assert any(re.match(rf"(codeplot {name} )?{subcommand}\b", line) for code in pages for line in code), subcommand


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_that_a_page_names_exists(page):
    for line in code_in(page):
        if found := re.match(r"/codeplot ([a-z-]+)", line):
            assert found[1] in COMMANDS, line
        if found := re.match(r"(?:uv run )?codeplot ([a-z]+)(?: ([a-z]+))?", line):
            assert found[1] in CLI, line
            if found[2] and hasattr(CLI[found[1]], "commands"):
                assert found[2] in CLI[found[1]].commands, line


def relative_links_in(page):
    """Each link's file and anchor."""
    text = page.read_text(encoding="utf-8")
    tokens = [token for block in MarkdownIt().enable("table").parse(text) for token in block.children or []]
    targets = [token.attrs.get("href") or token.attrs.get("src") or "" for token in tokens]
    targets += re.findall(r'<(?:a|img)\b[^>]*\b(?:href|src)="([^"]+)"', text)
    parts = [unquote(target).partition("#") for target in targets if target and not re.match(r"\w+:", target)]
    return [(page.parent / (path or page.name), anchor) for path, _, anchor in parts]


def anchors_in(page):
    blocks = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    headings = [inline.content for opening, inline in pairwise(blocks) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_relative_link_leads_to_a_file_and_a_heading(page):
    links = relative_links_in(page)
    assert [file for file, _ in links if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in links if anchor and anchor not in anchors_in(file)] == []


def test_the_readmes_table_lists_every_page():
    readme, *pages = PAGES
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", readme.read_text(encoding="utf-8").partition("## Manual")[2])
    assert set(listed) == {page.name for page in pages}


def test_the_help_in_slack_leads_with_five_commands():
    assert USAGE.partition("\n\n")[0].count("/codeplot") == 5 and "Other commands" not in USAGE


def test_the_help_in_the_terminal_leads_with_five_commands_and_groups_each_of_the_others():
    shown = CliRunner().invoke(app, ["--help"]).output
    groups = [re.findall(r"^  ([a-z]+) ", part, re.M) for part in shown.partition("Start here:")[2].split("\n\n")]
    assert len(groups[0]) == 5 and "Other commands" not in shown
    assert sorted(name for group in groups for name in group) == sorted(CLI)
    assert CliRunner().invoke(app, ["help"]).output == shown


RELEASED_IN_THE_TERMINAL = (
    "dev, pm, run, ask, guard, mcp, serve, doctor, manifest, migrate, backup, restore, stats, "
    "decisions list, decisions search, decisions show, sessions list, sessions search, sessions show, "
    "sessions replay, sessions export, sessions delete, credentials list, credentials add, credentials import, "
    "credentials revoke, credentials rotate, check"
)
RELEASED_IN_SLACK = (
    "adr-folder adr-style approvers ask autonomy credentials decisions dev guard help memory pm repo run search "
    "sessions stats template watch"
)


@pytest.mark.parametrize("command", RELEASED_IN_THE_TERMINAL.split(", "))
def test_each_released_command_still_answers_in_the_terminal(command):
    result = CliRunner().invoke(app, [*command.split(), "--help"])
    assert result.exit_code == 0 and f"codeplot {command}" in result.output


def test_each_released_command_still_has_its_handler_in_slack():
    assert set(RELEASED_IN_SLACK.split()) <= set(COMMANDS)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(("docter", "doctor"), ("decisions serch", "search"), ("agents instal", "install"), ("survy", "survey")),
        *(("suggest", "decisions suggest"), ("sugest", "decisions suggest"), ("install", "agents install")),
    ],
)
def test_a_mistyped_command_gets_a_suggestion_in_the_terminal(typed, meant):
    result = CliRunner().invoke(app, typed.split())
    assert result.exit_code == 2 and f"Did you mean '{meant}'" in result.output


def test_a_mistyped_control_gets_a_suggestion_in_the_terminal():
    with pytest.raises(Problem, match="Did you mean “/pause”"):
        parse_line(Redactor(), "ana", "/pasue", 0)
