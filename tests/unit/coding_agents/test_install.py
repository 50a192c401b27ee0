"""`codeplot agents install`, with `--check` and `--remove`."""

import json
import subprocess
import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.coding_agents.agents.catalogue import CODING_AGENTS
from bot.coding_agents.agents.claude import CLAUDE
from bot.coding_agents.install.hook_settings import COMMAND, add_hooks, remove_hooks
from bot.coding_agents.install.installing import find_stale_files, install_agents, remove_agents
from bot.errors import Problem
from tests.command_line import Shell
from tests.guard_samples import GUARD, GUARDED, RECORD, RECORD_TEXT
from tests.harness import files_in, make_repo

ALL = list(CODING_AGENTS)
SETTINGS = ".claude/settings.json"
OWN_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint é"}]}
OWN_SETTINGS = {"permissions": {"allow": []}, "hooks": {"PreToolUse": [OWN_HOOK], "Stop": []}}


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop", GUARDED)


def read_tree(repo):
    return {str(path.relative_to(repo)): data for path, data in files_in(repo).items() if ".git" not in path.parts}


def save(repo, path, data):
    (repo / path).parent.mkdir(parents=True, exist_ok=True)
    (repo / path).write_bytes(data if isinstance(data, bytes) else data.encode())


async def test_the_command_installs_for_the_agents_in_use_checks_and_removes(repo, tmp_path):
    shell = Shell(tmp_path / "home", repo / "shop")
    save(repo, ".cursorrules", "Be brief.")
    before = read_tree(repo)

    stale = await shell.run("agents", "install", "--check")
    assert stale.code == 1
    assert ".cursor/mcp.json is missing" in stale.err
    assert read_tree(repo) == before

    assert "Wrote .cursor/rules/" in (await shell.run("agents", "install")).out
    assert {path.split("/")[0] for path in read_tree(repo).keys() - before} == {".cursor"}
    assert (await shell.run("agents", "install", "--check")).code == 0
    assert (await shell.run("agents", "install", "--remove")).code == 0
    assert read_tree(repo) == before
    assert not (repo / ".cursor").exists()


@pytest.mark.parametrize(
    "files",
    [
        {},
        {SETTINGS: "{}", ".mcp.json": "", ".codex/config.toml": "", ".codex/hooks.json": '{"hooks": { }}\n'},
        {
            SETTINGS: json.dumps(OWN_SETTINGS, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
            ".codex/hooks.json": json.dumps(OWN_SETTINGS).encode("utf-8-sig"),
            ".mcp.json": '{"mcpServers": {"codeplot": {"command": "codeplot", "args": ["mcp"]}}}',
            ".codex/config.toml": '# Ours\r\n[mcp_servers.docs]\r\ncommand = "docs"',
            ".vscode/mcp.json": '// Ours\n{\n "servers": {\n  "a": {"url": "http://a"}, // The first\n },\n}\n',
            ".cursor/rules/codeplot-notes.mdc": "Ours.",
        },
        {".vscode/mcp.json": "// Nothing yet", ".cursor/mcp.json": '{\n  "mcpServers": {\n  }\n}\n'},
    ],
    ids=["none", "empty", "in use", "odd"],
)
def test_a_second_install_changes_nothing_and_a_removal_restores_each_byte(repo, files):
    for path, data in files.items():
        save(repo, path, data)
    before = read_tree(repo)

    install_agents(repo, ALL)
    installed = read_tree(repo)
    assert install_agents(repo, ALL) == ["The files for claude, codex, cursor and copilot are up to date."]

    assert read_tree(repo) == installed
    assert not any(str(repo.parent).encode() in data for data in installed.values())
    assert COMMAND in json.dumps(json.loads(installed[SETTINGS])["hooks"]["Stop"])
    assert tomllib.loads(installed[".codex/config.toml"].decode())["mcp_servers"]["codeplot"]["args"] == ["mcp"]
    remove_agents(repo, [])
    assert read_tree(repo) == before


@given(
    others=st.dictionaries(st.text(max_size=3), st.none() | st.text() | st.lists(st.integers()), max_size=3),
    hooks=st.none() | st.dictionaries(st.sampled_from(["Stop", "PreToolUse", "Other"]), st.lists(st.just(OWN_HOOK))),
    indent=st.sampled_from([None, 0, 2, 4, "\t"]),
    ending=st.sampled_from(["", "\n", "\r\n\r\n"]),
)
def test_any_settings_keep_their_values_and_get_their_text_back(others, hooks, indent, ending):
    settings = others if hooks is None else {"hooks": hooks} | others
    text = json.dumps(settings, indent=indent) + ending

    installed = add_hooks(text, CLAUDE.hooks)

    assert json.loads(installed).items() >= others.items()
    for event, groups in (hooks or {}).items():
        assert json.loads(installed)["hooks"][event][: len(groups)] == groups
    assert remove_hooks(installed, CLAUDE.hooks) == text


def test_what_the_team_adds_or_changes_after_the_install_is_kept():
    settings = json.loads(add_hooks(None, CLAUDE.hooks))
    settings["hooks"]["Stop"][0]["hooks"] += OWN_HOOK["hooks"]
    settings["hooks"]["PreToolUse"].append(OWN_HOOK)
    settings["hooks"]["SessionStart"][0]["hooks"][0]["command"] = "uv run codeplot hook"
    text = json.dumps(settings, indent=2)

    assert add_hooks(text, CLAUDE.hooks) == text
    assert json.loads(remove_hooks(text, CLAUDE.hooks))["hooks"] == {
        "SessionStart": settings["hooks"]["SessionStart"],
        "PreToolUse": [OWN_HOOK],
        "Stop": [{"hooks": OWN_HOOK["hooks"]}],
    }


@pytest.mark.parametrize(
    ("path", "data"),
    [
        (SETTINGS, '{"model": "a",}'),
        (SETTINGS, "[]"),
        (SETTINGS, '{"hooks": []}'),
        (SETTINGS, '{"hooks": {"Stop": [{"hooks": "a"}]}}'),
        (SETTINGS, "[" * 100_000),
        (".mcp.json", bytes(range(256))),
        (".codex/config.toml", "model = "),
        (".codex/config.toml", "mcp_servers = {}"),
    ],
    ids=range(8),
)
def test_settings_that_cannot_be_parsed_are_named_and_nothing_is_changed(repo, path, data):
    save(repo, path, data)
    before = read_tree(repo)
    with pytest.raises(Problem, match=f"^{path} cannot be edited"):
        install_agents(repo, ["claude", "codex"])
    assert read_tree(repo) == before


def test_a_file_in_the_place_of_a_folder_stops_the_install_and_not_the_removal(repo):
    save(repo, ".codex", "")
    with pytest.raises(Problem, match="a file stands where its folder should be"):
        install_agents(repo, ["claude", "codex"])
    assert remove_agents(repo, []) == ["There is nothing of Codeplot's to remove."]


def test_the_install_says_which_files_git_ignores(repo):
    save(repo, ".gitignore", ".claude/\n")
    assert any(line.startswith(f"git ignores {SETTINGS}. ") for line in install_agents(repo, ["claude"]))


def test_no_link_leads_the_install_out_of_the_repository(repo, tmp_path):
    (tmp_path / "personal").mkdir()
    (repo / ".claude").symlink_to(tmp_path / "personal")
    with pytest.raises(Problem, match="behind a link"):
        install_agents(repo, ["claude"])
    assert not files_in(tmp_path / "personal")


@pytest.mark.parametrize(("names", "error"), [([], "no sign of a coding agent"), (["vim"], "no coding agent that")])
def test_an_agent_has_to_be_known(repo, names, error):
    with pytest.raises(Problem, match=error):
        install_agents(repo, names)


def test_a_codeplot_that_is_too_old_for_hooks_refuses_nothing(tmp_path):
    (tmp_path / "codeplot").write_text("#!/bin/sh\nexit 2\n")
    (tmp_path / "codeplot").chmod(0o755)
    assert subprocess.run(COMMAND, shell=True, env={"PATH": str(tmp_path)}).returncode == 0


def test_rule_files_are_scoped_by_path_and_follow_the_records(repo):
    scope = ["*.sql", "/web/", "jobs/nightly", "app/\\[id\\]/a,b.ts", "!web/old"]
    save(repo, ".codeplot/config.yml", json.dumps({"scopes": {"docs/adr/0002-plain-sql.md": scope}}))
    record = "# 2. Plain SQL\n\n## Decision\n\nWe write SQL by hand.\n"
    save(repo, "docs/adr/0002-plain-sql.md", record)
    install_agents(repo, ["cursor", "copilot"])

    globs = "**/*.sql,app/?id?/a?b.ts,jobs/nightly,jobs/nightly/**,web/**"
    cursor = (repo / ".cursor/rules/codeplot-plain-sql.mdc").read_text()
    assert cursor.startswith(f"---\nglobs: {globs}\nalwaysApply: false\n---\n")
    _, front_matter, text = (repo / ".github/instructions/codeplot-plain-sql.instructions.md").read_text().split("---")
    assert yaml.safe_load(front_matter) == {"applyTo": globs}
    assert "We write SQL by hand." in text
    assert "Redis" not in text

    save(repo, ".cursor/rules/codeplot-plain-sql.mdc", cursor.replace("\n", "\r\n"))
    find_stale_files(repo, [])
    save(repo, RECORD, RECORD_TEXT.replace("Accepted", "Deprecated"))
    save(repo, "docs/adr/0002-plain-sql.md", record.replace("by hand", "ourselves"))
    with pytest.raises(Problem, match=r"(?s)plain-sql.mdc is stale.*module.mdc is no longer needed"):
        find_stale_files(repo, [])
    install_agents(repo, [])
    assert [path.name for path in (repo / ".cursor/rules").iterdir()] == ["codeplot-plain-sql.mdc"]


def test_rule_files_hold_nothing_of_an_inherited_record(repo):
    secret = "---\napplies_to: ['shop/**']\n---\n# 17. Leave Initech\n\n## Decision\n\nWe leave Initech in May.\n"
    save(repo, "central/adr/0017-leave-initech.md", secret)
    save(repo, ".codeplot/config.yml", "inherits:\n  arch: central\n")
    before = read_tree(repo)

    install_agents(repo, ["cursor", "copilot"])

    written = str({path: data for path, data in read_tree(repo).items() if path not in before})
    assert "initech" not in written.lower()
    assert "inherits decisions" in written


def test_no_rule_is_written_while_a_guard_is_bad(repo):
    save(repo, GUARD, "record: [")
    with pytest.raises(Problem, match=GUARD):
        install_agents(repo, ["cursor"])
