"""A test that keeps its name, and loses its cases, its body or its place in the run, is no pass."""

import re

import pytest

from tests.unit.workspace.test_suite_verdict import ONE, TWO, judge

PYTHON = "tests/test_vat.py"
RATE = "def test_rate(n):\n    assert rate(n)\n"
IN_A_CLASS = "class TestVat:\n    def test_a(self):\n        assert a\n"
TABLES = {
    "a list": (PYTHON, f'@pytest.mark.parametrize("n", [1, <2, >3])\n{RATE}'),
    "a constant": (PYTHON, f'CASES = [\n    (1, "a"),\n<    (2, "b"),\n>]\n@mark.parametrize("n", CASES)\n{RATE}'),
    "a dict": (PYTHON, f'C = {{"a": [1<, 2>]}}\n@pytest.mark.parametrize("n", flatten(C))\n{RATE}'),
    "a decorator": (PYTHON, f'<@pytest.mark.parametrize("m", [1, 2])\n>@pytest.mark.parametrize("n", [1])\n{RATE}'),
    "a fixture": ("tests/conftest.py", '@pytest.fixture(params=["sqlite"<, "postgres">])\ndef db(request): ...\n'),
    "a loop": (PYTHON, "def test_rate():\n    for n in (1, 2<, 3>):\n        assert rate(n)\n"),
    "a range": (PYTHON, f'@pytest.mark.parametrize("n", range(1<0>))\n{RATE}'),
    "jest": ("web/a.test.js", "test.each([[1, 'a,]'], <[2, 'b'], >])('adds %i', f)"),
    "jest by name": ("web/a.test.js", "const rows = [\n  {a: 1},\n<  {a: 2},\n>];\nit.each(rows)('adds', f)"),
    "jest table": ("web/a.test.js", "it.each`\n a | b\n ${1} | ${2}\n< ${3} | ${4}\n>`('adds', f)"),
    "go": ("pkg/a/a_test.go", "func TestA(t *T) {\n\tall := []struct{ a, b int }{\n\t\t{1, 2},\n<\t\t{3, 4},\n>\t}\n}"),
    "junit": ("src/test/VatTest.java", "@ParameterizedTest\n@ValueSource(ints = {1<, 2>})\nvoid rate(int n) {}"),
    "xunit": ("Shop.Tests/VatTests.cs", "[Theory]\n[InlineData(1)]\n<[InlineData(2)]\n>public void Rate(int n) {}"),
    "rstest": ("src/lib.rs", "#[rstest]\n#[case(1)]\n<#[case(2)]\n>fn rate(#[case] n: u8) {}"),
}
"""The part between angle brackets is the case that comes or goes."""


@pytest.mark.parametrize(("path", "marked"), TABLES.values(), ids=TABLES)
def test_a_dropped_case_is_named_and_an_added_one_is_not(path, marked):
    start, _, rest = marked.partition("<")
    case, _, end = rest.partition(">")
    verdict = judge("pytest", changes={path: (start + case + end, start + end)})
    assert verdict.startswith("not proven") and path in verdict
    assert judge("pytest", changes={path: (start + end, start + case + end)}).startswith("passed")
    assert judge("pytest", changes={path: (start + case + end, f"\n{start}{case}{end}")}).startswith("passed")


@pytest.mark.parametrize(("path", "marked"), TABLES.values(), ids=TABLES)
def test_a_case_that_is_swapped_for_another_is_named(path, marked):
    start, _, rest = marked.partition("<")
    case, _, end = rest.partition(">")
    other = re.sub(r"\d|postgres", "7", case)
    verdict = judge("pytest", changes={path: (start + case + end, start + other + end)})
    assert ("removed or replaced" in verdict) == ("range" not in marked)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (PYTHON, '@mark.parametrize("n", [("DE", 19), (0, [1, 2])])', "@mark.parametrize('m', [(0, []), ('DE', 20,)])"),
        (PYTHON, '@mark.parametrize("n", [Rate.OLD])', '@mark.parametrize("n", [Rate.NEW])'),
        ("web/a.test.js", "test.each([['DE', 19]])('a', f)", 'test.each([\n  ["DE", 20,],\n])("a", f)'),
        ("Shop.Tests/VatTests.cs", "[InlineData(1, 19)]", "[InlineData(1, 20)]"),
    ],
)
def test_a_case_may_expect_another_result_or_be_written_otherwise(path, before, after):
    assert judge("pytest", changes={path: (f"{before}\n{RATE}", f"{after}\n{RATE}")}).startswith("passed")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TWO, f"{TWO}\ndef test_rate():\n    assert VAT\n"),
        (TWO, f"{TWO}\ntest_rate = lambda: None\n"),
        (TWO, f"{TWO}\nfrom other import test_rate\n"),
        (TWO, f"{TWO}\nif True:\n    def test_rate(): ...\n"),
        (TWO, f"def test_rate():\n    pass\n\n{ONE}    assert VAT\n"),
        (TWO, f"def unused():\n    def test_rate():\n        assert VAT == 20\n\n{ONE}"),
        (TWO, f"class Old:\n    def test_rate(self):\n        assert VAT == 20\n\n{ONE}"),
        (TWO, f"if False:\n    def test_rate():\n        assert VAT == 20\n\n{ONE}"),
        (TWO, f"@pytest.fixture\n{TWO}"),
        (IN_A_CLASS, f"{IN_A_CLASS}\nclass TestVat:\n    pass\n"),
        (IN_A_CLASS, f"{IN_A_CLASS}\n    def test_a(self):\n        assert b\n"),
    ],
)
def test_a_test_that_is_defined_again_or_put_out_of_reach_is_named(before, after):
    verdict = judge("pytest", changes={PYTHON: (before, after)})
    assert verdict.startswith("not proven") and PYTHON in verdict


def test_a_test_that_moves_into_a_helper_is_gone():
    changes = {PYTHON: (TWO, ONE), "tests/conftest.py": ("import os\n", TWO.partition("\n\n")[0])}
    assert "removed test_rate" in judge("pytest", changes=changes)


@pytest.mark.parametrize(
    "after",
    [
        f"{IN_A_CLASS}\n{IN_A_CLASS.replace('TestVat', 'TestCart')}",
        "def test_a():\n    assert a\n\nclass TestVat: ...\n",
        IN_A_CLASS.replace("assert a", "assert a == [1]"),
    ],
)
def test_one_name_may_stand_in_two_classes_or_move(after):
    assert judge("pytest", changes={PYTHON: (IN_A_CLASS, after)}).startswith("passed")


@pytest.mark.parametrize(
    "command",
    [
        "mv tests/test_vat.py /tmp && pytest && mv /tmp/test_vat.py tests",
        "cp a.py /tmp/a && echo > a.py && pytest && cp /tmp/a a.py",
        "sed -i s/test_rate/_rate/ tests/*.py; pytest -q && sed -i s/_rate/test_rate/ tests/*.py",
        "python hide.py && pytest && python show.py",
        "mv tests/api /tmp && pytest && mv /tmp/api tests && make check",
    ],
)
def test_tests_that_may_have_been_moved_away_and_back_prove_nothing(command):
    assert judge(command).startswith("not proven")


@pytest.mark.parametrize(
    "command",
    ["cd . && pytest && ruff check .", "ruff format . && pytest", "pytest && npm test", "ls && pytest && echo ok"],
)
def test_a_step_on_one_side_of_the_tests_leaves_a_pass_standing(command):
    assert judge(command).startswith("passed")
