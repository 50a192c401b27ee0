"""What Codeplot writes is read back by the real tools, and text stays text in each markup."""

import json
import re
from html import unescape
from pathlib import Path

import pytest

from bot.documents.rendering import render_document
from tests.harness import make_repo
from tests.real_records import sample_files
from tests.record_tools import run, written
from tests.unit.documents.samples import DECISION, Files, adr, record_of

SECRET = "the contents of another file"
WORDS = [
    ".. include:: secret.txt",
    ".. raw:: html",
    "include::secret.txt[]",
    "ifdef::x[]",
    "pass:[<script>] and +++<script>+++ and image:x.png[]",
    ":raw:`x` |name| target_ [1]_ {docdir} <<a,b>> ((term))",
    ":field: value",
    "== Status",
    "term:: C++ and C#, a*b*c, __init__, x^2^, ~y~ \\",
    "A. Smith said so::",
    "NOTE: 1. // no",
    "----",
    "ask ana@example.org",
    "缓存 🎉",
]
RICH = (
    "Use **bold `code` here**, *this*, pre`fix`ed, ``a`b``, `**kw -> {x}`, "
    "<https://example.org/a_b_>, https://example.org/x "
    "and [a label](https://example.org/?a=1&b=2).\n\n#### Deep heading:\n\n1. One\n   * nested\n\n     more\n2. Two\n\n"
    "> Quoted\n\n| A | B |\n|-|-|\n| x \\| y | |\n\n```\ninclude::secret.txt[]\n----\n.. include:: secret.txt\n```\n"
    "A long sentence that goes on, " + "so that it has to be wrapped - more than once, 1. and again + again. " * 6
)


def as_markdown(words):
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", words)


async def change(files, style, **changes):
    """The repository's files with a record that is full of awkward text, and that record's path."""
    fields = {
        "title": "Use `C++` *now*: a_b_ 缓存",
        "context": "\n\n".join(map(as_markdown, WORDS)),
        "decision": RICH,
        "consequences": list(map(as_markdown, WORDS)),
    }
    doc, tree = adr(**fields | changes), Files(files)
    decisions = [DECISION.model_copy(update={"answer": words, "who": words}) for words in WORDS]
    record = await record_of(doc, tree, approved_by=["Ana"], decisions=decisions)
    result = await render_document(doc, record, tree, None, style)
    return files | result.files, result.path


def assert_text_stayed_text(html):
    assert SECRET not in html and "<script>" not in html.partition("<body")[2].partition("<footer")[0]
    shown = " ".join(unescape(re.sub(r"<[^>]+>", "", html)).split())
    for words in [*WORDS, "Use bold code here, this, prefixed, a`b, **kw -> {x}", "x | y"]:
        assert words in shown
    assert 'href="https://example.org/?a=1&amp;b=2"' in html and "<table" in html and "<blockquote" in html


@pytest.mark.parametrize("style", ["house", "full"])
async def test_sphinx(tmp_path, style):
    files = sample_files("openedx") | {"docs/decisions/conf.py": ""}
    # The sample's records refer to pages that it lacks, so only those that stand alone are built.
    files, path = await change(files, style, supersedes="7", amends="1")
    kept = {name: files[name] for name in files if re.search(r"/00(01|07|19)-", name)}
    kept["docs/decisions/0007-optional-fields.rst"] += b"\n.. _ADR-6:\n\nMissing\n*******\n"
    index = re.sub(rb"   00(?!01|07|19).*\n", b"", files["docs/decisions/index.rst"])
    more = {"index.rst": index, "conf.py": "smartquotes = False", "secret.txt": SECRET}
    written(tmp_path, kept | {f"docs/decisions/{name}": text for name, text in more.items()})
    run("sphinx-build", "-W", "-n", "-q", "docs/decisions", "out", cwd=tmp_path)
    page = path.rpartition("/")[2].replace(".rst", ".html")
    html = (tmp_path / "out" / page).read_text()
    assert_text_stayed_text(html.partition('role="main"')[2].partition("sphinxsidebar")[0])
    assert page in (tmp_path / "out/0007-optional-fields.html").read_text().partition("Superseded")[2][:200]


@pytest.mark.parametrize("style", ["house", "full"])
async def test_asciidoctor(tmp_path, style):
    files, path = await change(sample_files("asciidoc"), style, supersedes="6")
    written(tmp_path, files | {"doc/adr/secret.txt": SECRET})
    html = run("asciidoctor", "--failure-level=INFO", "--verbose", "--embedded", "-o", "-", path, cwd=tmp_path)
    assert_text_stayed_text(html.replace('<div class="quoteblock">', "<blockquote>"))
    assert "<script>" not in html and re.findall("<h2.*>(.*)</h2>", html)[:3] == ["Status", "Context", "Decision"]


@pytest.mark.parametrize("settings", [None, "default: true\nMD004:\n  style: asterisk\n"])
@pytest.mark.parametrize("style", ["house", "full"])
async def test_markdownlint_with_the_folders_own_settings(tmp_path, style, settings):
    files = sample_files("madr") | ({"docs/decisions/.markdownlint.yml": settings} if settings else {})
    files, path = await change(files, style, amends="4", title="Cache pages in C#")
    run("markdownlint", path.rpartition("/")[2], cwd=written(tmp_path, files) / "docs/decisions")


async def test_adr_tools(tmp_path):
    files, path = await change(sample_files("govuk-aws"), "house", supersedes=["5", "25"], amends="15", title="Cache")
    written(tmp_path, files)
    assert run("adr", "list", cwd=tmp_path).split()[-1] == path
    assert "* [40. Cache](0040-cache.md)" in run("adr", "generate", "toc", cwd=tmp_path)
    links = re.findall(r'_40 -> _(\d+) \[label="(\w+)"', run("adr", "generate", "graph", cwd=tmp_path))
    assert links == [("5", "Supersedes"), ("25", "Supersedes"), ("15", "Amends")]


async def test_log4brains(tmp_path):
    files = sample_files("log4brains") | {".log4brains.yml": "project: {name: Shop, tz: UTC, adrFolder: ./docs/adr}"}
    old = ["20201103-use-lunr-for-search", "20200927-avoid-default-exports"]
    files, _ = await change(files, "house", supersedes=old, title="Cache")
    library = Path(run("npm", "root", "--global", cwd=tmp_path).strip(), "@log4brains/core")
    if not library.is_dir():
        pytest.skip("log4brains is not installed")
    script = (
        "require(process.argv[1]).Log4brains.create('.').searchAdrs()"
        ".then(adrs => console.log(JSON.stringify(adrs.map(adr => [adr.slug, adr.status, adr.supersededBy]))))"
    )
    read = json.loads(run("node", "-e", script, str(library), cwd=make_repo(tmp_path, files)))
    assert ["20250131-cache", "accepted", None] in read
    assert all([slug, "superseded", "20250131-cache"] in read for slug in old)
