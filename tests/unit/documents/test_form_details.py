"""A record's header, sub-headings, inline code and index are as its repository's own writers would have them."""

import pytest

from bot.documents.adr.instructions import build_adr_instructions
from bot.documents.checks import check_document
from bot.documents.conventions.finding import discover_convention
from bot.register.markups.asciidoc import ASCIIDOC
from bot.register.scope.declared import read_declared_globs
from tests.unit.documents.samples import Files, adr
from tests.unit.documents.test_house_style import BODY, TITLE, TWO, house

TEMPLATE = "adr/0000-template.md"
ANTORA = {
    f"modules/dev/pages/adr/ADR00{n}-old_{n}.adoc": f"= ADR00{n}: Old\n{BODY.replace('##', '==')}" for n in (1, 2)
}


async def list_problems(files, **changes):
    usual = (await check_document(adr(), Files(files))).problems
    return [each for each in (await check_document(adr(**changes), Files(files))).problems if each not in usual]


@pytest.mark.parametrize("folder", ["modules/dev/partials", "modules/dev/pages/_includes/lists"])
async def test_a_list_of_records_in_a_partial_gets_its_line(folder):
    listed = "**** xref:adr/ADR001-old_1.adoc[]\n**** xref:adr/ADR002-old_2.adoc[]\n"
    others = {f"{folder}/about-{n}.adoc": "See xref:adr/ADR001-old_1.adoc[].\n" for n in range(30)}
    result = await house(ANTORA | others | {f"{folder}/current_adrs.adoc": listed})
    name = result.path.rpartition("/")[2]
    assert result.files[f"{folder}/current_adrs.adoc"].decode() == f"{listed}**** xref:adr/{name}[]\n"
    assert len(result.files) == 2


@pytest.mark.parametrize(
    ("code", "written"),
    [("^1.3.0", "+^1.3.0+"), ("--dry-run", "+--dry-run+"), ("{id}", "+{id}+"), ("1.3", "1.3"), ("a+`", None)],
)
async def test_inline_code_stays_readable_in_asciidoc(code, written):
    text = (await house(ANTORA, context=f"We need `` {code} `` here.")).markdown
    assert f"We need `{written or 'a&#43;&#96;'}` here." in text


@pytest.mark.parametrize(
    ("form", "named", "unnamed"),
    [
        ("# Title\n\n- Authors: you\n", "- Authors: Bo Li, Cy\n", "- Authors: Ana\n"),
        ("---\nauthors: []\n---\n# Title\n", 'authors: ["Bo Li", "Cy"]\n', 'authors: ["Ana"]\n'),
        ("# Title\n\n| Date | Author |\n|---|---|\n| today | you |\n", "| Bo Li, Cy |", "| Ana |"),
    ],
)
async def test_the_author_is_the_requester_unless_the_team_named_others(form, named, unnamed):
    files = {TEMPLATE: form + BODY}
    assert "Only if a teammate named" in build_adr_instructions(await discover_convention(Files(files), None), "house")
    assert unnamed in (await house(files)).markdown
    text = (await house(files, sections=[{"name": "Authors", "text": "Bo Li, Cy"}])).markdown
    assert named in text
    assert text.count("Bo Li") == 1


async def test_a_header_field_may_be_not_applicable_and_a_section_may_not():
    files = {TEMPLATE: f"# Title\n\n- Status: draft\n- Tickets: N/A\n{BODY}"}
    assert await list_problems(files, sections=[{"name": "Tickets", "text": "N/A"}]) == []
    for name, text in (("Risks", "N/A"), ("Tickets", "TBD")):
        [problem] = await list_problems(files, sections=[{"name": name, "text": text}])
        assert "placeholder" in problem


@pytest.mark.parametrize(
    "changes",
    [
        {"decision": "Use Redis.\n\n* **Approvers:** all managers."},
        {"context": "Slow.\n\n### Status\n\nHalf done."},
        {"sections": [{"name": "Approvers", "text": "All managers."}]},
    ],
)
async def test_the_model_is_asked_to_reword_what_would_be_marked_as_its_own(changes):
    assert "The agent wrote" in (await house(TWO, **changes)).markdown
    [problem] = await list_problems(TWO, **changes)
    assert "only codeplot may" in problem.lower()


async def test_the_same_words_in_code_need_no_rewording():
    assert await list_problems(TWO, context="Slow.\n\n```yaml\napprovers: [ana]\n```") == []


@pytest.mark.parametrize("placeholder", ["Option X", "[Chosen option]", "Option <name>"])
@pytest.mark.parametrize("own", ["### Contract", "### Redis\n\n#### Contract"])
async def test_a_templates_placeholder_heading_is_never_written(placeholder, own):
    files = {
        TEMPLATE: f"# Title\n\n## Context\n\n## Decision\n\n### {placeholder}\n\n#### Contract\n\n## Consequences\n"
    }
    text = (await house(files, decision=f"Use Redis.\n\n{own}\n\nKeys expire.")).markdown
    assert f"Use Redis.\n\n{own}\n\nKeys expire." in text
    assert "under it: Contract." in build_adr_instructions(await discover_convention(Files(files), None), "house")


@pytest.mark.parametrize("path", [".github/config/wordlist.txt", ".config/project-words.txt"])
async def test_a_word_list_is_found_in_a_folder_of_settings(path):
    result = await house(TWO | {path: "API\n", "config/wordlist.txt": "apple\n"}, new_words=["Redis"])
    assert result.files[path] == b"API\nRedis\n"


@pytest.mark.parametrize("code", ["+src/**+", "src/&#42;&#42;"])
def test_asciidocs_inline_code_is_read_as_it_is_shown(code):
    assert read_declared_globs(f"= Title\n\n* Applies to: `{code}`\n\n== Context\n", "adr/1-a.adoc") == ["src/**"]
    assert ASCIIDOC.extract_text(f"Lint `{code}`") == "Lint src/**"


ONE = "* xref:adr/ADR001-old_1.adoc[]"
BOTH = f"{ONE}\n* xref:adr/ADR002-old_2.adoc[]"


@pytest.mark.parametrize(
    "above, below, newline",
    [
        (f"{BOTH}\n** xref:notes.adoc[]\n*** xref:more.adoc[]", "* xref:other.adoc[]", "\n"),
        (ONE, "// * xref:adr/ADR002-old_2.adoc[]", "\n"),
        (BOTH, "* xref:other.adoc[]", "\r"),
    ],
    ids=["pages under the last record", "a record in a comment", "carriage returns"],
)
async def test_the_line_in_an_antora_list_follows_the_last_record_and_its_pages(above, below, newline):
    page = "modules/dev/nav.adoc"
    result = await house(ANTORA | {page: f"{above}\n{below}\n".replace("\n", newline)})
    added = f"* xref:adr/{result.path.rpartition('/')[2]}[]"
    assert result.files[page].decode() == f"{above}\n{added}\n{below}\n".replace("\n", newline)


async def test_entries_of_mkdocs_may_have_comments_and_a_label_may_have_a_hash():
    nav = "nav:\n  - One: adr/0001-old-1.md  # kept\n  - 'Two: #b': adr/0002-old-2.md  # see #12\n"
    result = await house(TWO | {"mkdocs.yml": nav})
    assert result.files["mkdocs.yml"].decode() == f'{nav}  - "{TITLE}": {result.path}\n'
