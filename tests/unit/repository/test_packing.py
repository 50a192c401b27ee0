import asyncio
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from bot.errors import Problem
from bot.repository.reading import repomix
from bot.repository.reading.file_tree import render_file_tree
from bot.repository.reading.repomix import Pack, Packer, choose_repomix_command

needs_repomix = pytest.mark.skipif(not shutil.which("repomix"), reason="repomix is not installed")


@needs_repomix
async def test_a_pack_runs_nothing_reads_nothing_outside_and_is_made_once(snapshot_of, data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "planted")
    (tmp_path / "secret").write_text("from outside")
    ran, starts = tmp_path / "ran", tmp_path / "starts"
    snapshot = await snapshot_of(
        {
            "api/café menu.py": "PRICE = 3",
            "logo.png": b"\x89PNG\0",
            "repomix.config.js": f"require('fs').writeFileSync('{ran}', '')",
            "link.txt": tmp_path / "secret",
        }
    )
    command = ["sh", "-c", f'echo "key=$ANTHROPIC_API_KEY" >> {starts}; exec repomix "$@"', "sh"]
    first, second = await asyncio.gather(*(Packer(data_dir, command).pack_snapshot(snapshot) for _ in range(2)))
    assert first == second
    assert (first.files, first.tokens > 0) == (2, True)
    assert 'path="api/café menu.py"' in first.content
    assert "from outside" not in first.content
    assert not ran.exists()
    assert starts.read_text() == "key=\n"


@needs_repomix
async def test_a_folder_is_packed_alone_and_a_large_pack_is_not_read_back(snapshot_of, data_dir, monkeypatch):
    monkeypatch.setattr(repomix, "MAX_CONTENT_TOKENS", 10)
    snapshot = await snapshot_of({"api/a.py": "A = 1", "api-old/b.py": "B = 2"}, folder="api")
    pack = await Packer(data_dir, ["repomix"]).pack_snapshot(snapshot)
    assert (pack.files, pack.content) == (1, None)
    assert await Packer(data_dir, ["repomix"]).pack_snapshot(replace(snapshot, commit="")) == Pack(0, 0, "")


@pytest.mark.parametrize("command", [None, ["no-such-repomix"], [sys.executable, "-c", "raise SystemExit(3)"]])
async def test_a_missing_or_crashing_repomix_is_a_problem(snapshot_of, data_dir, command):
    with pytest.raises(Problem, match="repomix"):
        await Packer(data_dir, command).pack_snapshot(await snapshot_of({"a": "1"}))


async def test_a_hanging_repomix_is_ended(snapshot_of, data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(repomix, "PACK_TIMEOUT_SECONDS", 1)
    command = ["sh", "-c", f"echo $$ > {tmp_path}/pid; exec sleep 60"]
    with pytest.raises(Problem, match="was ended"):
        await Packer(data_dir, command).pack_snapshot(await snapshot_of({"a": "1"}))
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_the_command_comes_from_the_setting_then_the_path_then_npx(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert choose_repomix_command("Off") is None
    assert choose_repomix_command("node '/my tools/repomix'") == ["node", "/my tools/repomix"]
    assert choose_repomix_command(None) == ["npx", "--yes", repomix.PINNED_PACKAGE]
    (tmp_path / "repomix").touch(0o755)
    assert [Path(word) for word in choose_repomix_command(None)] == [tmp_path / "repomix"]


def test_an_outline_folds_the_deepest_folders_first():
    files = ["README.md", "api/app.py", *(f"api/handlers/handler_{number}.py" for number in range(3))]
    assert render_file_tree(files, 60) == "README.md\napi/\n  app.py\n  handlers/ (3 files)"
    assert render_file_tree(files, 1000).endswith("  handlers/\n    handler_0.py\n    handler_1.py\n    handler_2.py")
    assert all(len(render_file_tree(files, budget)) <= budget for budget in range(120))


def test_the_outline_of_a_huge_repository_fits_and_shows_each_top_folder():
    files = [f"service{number % 40}/module{number % 999}/file{number}.py" for number in range(100_000)]
    text = render_file_tree(files, 8000)
    assert len(text) <= 8000
    assert all(f"service{number}/" in text for number in range(40))
    assert "service9/ (2,500 files)" in text
