"""Which records govern a path: as declared, as inferred, and as written into the config file."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.documents.config_scopes import write_scopes
from bot.errors import Problem
from bot.guards.governing import find_records_for
from bot.guards.rulebook import read_rulebook
from bot.register.inheritance.config import CONFIG_PATH
from bot.register.inheritance.config_file import parse_config
from bot.register.local import LocalRepository
from bot.register.register import Register
from bot.register.scope.declared import read_declared_globs
from bot.register.scope.globbing import escape_path, matches_glob
from bot.register.scope.inference import code_facts
from bot.register.scope.matching import Scope, find_governing
from bot.repository.reading.patterns import Globs
from tests.harness import make_repo
from tests.unit.documents.test_house_style import TWO, house


@pytest.mark.parametrize(
    ("header", "globs"),
    [
        ("# T\n\nApplies to: shop/**, lib/*.py\n", ["shop/**", "lib/*.py"]),
        ("# T\r\n\r\n- **Applies to:** `**/a b.py` and `!x/`\r\n- Date: today\r\n", ["**/a b.py", "!x/"]),
        ("# T\n\nFiles:\n\n- ./a.py\n- b/\n", ["/a.py", "b/"]),
        ("# T\n\n| Applies to | The whole repository. |\n", ["**"]),
        ("# T\n\nApplies to: `no code`\n", []),
        ("---\npaths: ['*.{ts,tsx}', \"src/**\"] # why\n---\n# T\n", ["*.ts", "*.tsx", "src/**"]),
        ("---\napplies_to:\n  - a/**\n  - '**/b'\ntags:\n  - c/d\n---\n# T\n", ["a/**", "**/b"]),
        ('---\nglobs: [\n  "a/**",\n  "b/**"\n]\n---\n# T\n', ["a/**", "b/**"]),
        ("---\npaths: []\n---\n# T\n", []),
        ('---\npaths: ["no code"]\n---\n# T\n', []),
        ("---\npaths:\n---\n# T\n", None),
        ("# T\n\nApplies to: all new services\n", None),
        ("# T\n\nApplies to: N/A\n", None),
        ("# T\n\n## Decision\n\nFiles: a.py\n", None),
    ],
)
def test_a_header_declares_a_scope(header, globs):
    assert read_declared_globs(f"{header}\n## Context\n\nWords.\n", "a.md") == globs


NAMES = st.lists(st.sampled_from(["a", "b", "ab.py", "[id]"]), min_size=1, max_size=4).map("/".join)
PATTERNS = st.lists(st.sampled_from(["a", "b", "**", "*.py", "?", "[^a]", r"\[id]"]), min_size=1, max_size=3)


@given(st.sampled_from(["", "/"]), PATTERNS.map("/".join), NAMES)
def test_a_glob_means_what_it_does_in_a_guard(start, glob, path):
    assert matches_glob(start + glob, path) == Globs([start + glob]).matches_path(path)
    assert matches_glob(escape_path(path), path)


def test_the_most_specific_comes_first_also_after_json():
    globs = {"all": ["**"], "python": ["*.py"], "shop": ["shop/**"], "file": ["/shop/a.py"], "none": []}
    globs["excepted"] = ["shop/**", "!a.py"]
    stored = json.dumps([Scope(name, each, is_declared=True) for name, each in globs.items()])
    found = find_governing([Scope(*row) for row in json.loads(stored)], "shop/a.py")
    assert [each.record for each in found] == ["file", "shop", "python", "all"]


def record(title, decision="We agreed.", header="", status="Accepted"):
    return f"# {title}\n\n{header}\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n"


FILES = {f"big/part{n}.py": "" for n in range(40)} | {
    "adr/0001-a.md": record("Harden network policies"),
    "adr/0002-b.md": record("Money", "`Ledger` rounds, as do billing/tax.py and `rates.py`."),
    "adr/0003-c.md": record("Retries") + "\n## Context\n\nSee `big/`.\n\n## Alternatives\n\nChange `shop/other.py`.\n",
    "adr/0004-d.md": record("Use Tinsel for states"),
    "adr/0005-e.md": record("Network policies", header="Applies to: no code"),
    "adr/0006-f.md": record("Ledger", header="Applies to: shop/**", status="Rejected"),
    "adr/0007-g.md": record("Logs", header="Applies to: big/**"),
    CONFIG_PATH: 'scopes:\n  7: ["deploy/", "new/**"]\n  gone.md: ["**"]\n',
    "deploy/networkpolicy.yaml": "",
    "shop/books.py": "class Ledger:\n    pass\n",
    "shop/billing/tax.py": "",
    "shop/rates.py": "",
    "shop/http.py": "# Three times, as ADR-0003 says.\n",
    "shop/queue.py": "# See adr/0003-c.md.\n",
    "shop/orders.py": "from tinsel import field\n",
    "shop/other.py": "# ADR 30\n",
}
GOVERNED = {
    "deploy/networkpolicy.yaml": [(1, "inferred"), (7, "declared")],
    "new/file.py": [(7, "declared")],
    "shop/books.py": [(2, "inferred")],
    "shop/billing": [(2, "inferred")],
    "shop/rates.py": [(2, "inferred")],
    "shop/http.py": [(3, "inferred")],
    "shop/queue.py": [(3, "inferred")],
    "shop/orders.py": [(4, "inferred")],
    "shop/other.py": [],
    "big/part1.py": [],
}


def list_governing(repository, paths):
    with repository.open_decisions() as opened:
        sources = (opened.files, Register.read(opened.files), read_rulebook(opened.files))
        return {path: [(each.number, origin) for each, origin in find_records_for(path, *sources)] for path in paths}


@pytest.mark.parametrize("commit", [None, "HEAD"])
def test_each_kind_of_evidence_and_what_is_none(tmp_path, monkeypatch, commit):
    make_repo(tmp_path / "shop", FILES)
    repository = LocalRepository(tmp_path / "shop", commit)
    assert list_governing(repository, GOVERNED) == GOVERNED

    monkeypatch.setattr(code_facts, "MAX_FILES_READ", 5)
    large = {path: GOVERNED[path] for path in ("shop/http.py", "shop/queue.py", "shop/rates.py")}
    assert list_governing(repository, large) == large


@pytest.mark.parametrize(
    "before",
    [
        "",
        "# Ours\ninherits:\n  arch: central",
        "scopes: # Ours\ninherits:\n  arch: central\n",
        "# Ours\nscopes: {b.md: [b]}\ninherits:\n  arch: central\n",
        "scopes:\n    a.md:\n    - old\n    b.md:\n    - b\n\n# Ours\ninherits:\n    arch: central\n",
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_scopes_join_a_config_file_however_it_is_laid_out(before, newline, encoding):
    scopes = {"a.md": ["*.py", 'é"'], "arch:17": [], "log.md#12": ["**"], "12": ["a"]}
    data = write_scopes(before.replace("\n", newline).encode(encoding), scopes)
    config = parse_config(data)
    kept = {"b.md": ["b"]} if "b.md" in before else {}
    assert {name: list(each.globs) for name, each in config.scopes.items()} == scopes | kept
    assert bool(config.inherits) == bool(before) == ("# Ours" in data.decode(encoding))


def test_a_config_file_on_one_line_is_left_alone():
    with pytest.raises(Problem, match="a line of its own"):
        write_scopes(b"{inherits: {arch: central}, scopes: {}}", {"a.md": []})


@pytest.mark.parametrize(("applies_to", "globs"), [(["shop/**", "*.sql"], ["shop/**", "*.sql"]), (["no code"], [])])
async def test_a_new_records_scope_goes_to_its_header_or_else_to_the_config_file(applies_to, globs):
    own = await house({CONFIG_PATH: ""}, applies_to=applies_to)
    assert read_declared_globs(own.markdown, own.path) == globs and CONFIG_PATH not in own.files
    theirs = await house(TWO | {CONFIG_PATH: ""}, applies_to=applies_to)
    assert list(parse_config(theirs.files[CONFIG_PATH]).scopes[theirs.path].globs) == globs
    assert CONFIG_PATH not in (await house(TWO, applies_to=applies_to)).files
