"""The benchmark `commands` has a case for each command of the product."""

from benchmarks.commands import command_line, slash
from benchmarks.commands.timing import list_untimed_commands


def test_each_command_is_timed():
    assert list_untimed_commands() == []


def test_a_command_without_a_case_is_named(monkeypatch):
    left_out = ("sessions delete", "stats", "search", "")
    for module in (command_line, slash):
        kept = [case for case in module.CASES if not f"{case.typed} ".startswith(tuple(f"{x} " for x in left_out))]
        monkeypatch.setattr(module, "CASES", kept)
    assert set(list_untimed_commands()) == {
        *("codeplot sessions delete", "codeplot stats"),
        *("/codeplot stats", "/codeplot search", "/codeplot "),
    }
