import json

import pytest
from pydantic import ValidationError

from bot.documents.adr.content import Adr
from bot.documents.changes import describe_changes
from bot.documents.checks import check_document
from bot.documents.citations import check_citations
from bot.documents.kinds import parse_document
from bot.documents.record import Report
from tests.unit.documents.samples import ADR, PRD, Files, adr, prd


@pytest.mark.parametrize(("doc", "total"), [(adr(), 3), (prd(), 1)])
async def test_a_sound_document_passes(doc, total):
    report = await check_document(doc, Files())
    assert (report.problems, report.found, report.total) == ([], total, total)
    assert Report.model_validate_json(report.model_dump_json()) == report
    assert type(doc).model_validate_json(doc.model_dump_json()) == doc


@pytest.mark.parametrize(
    ("doc", "problem"),
    [
        (adr(citations=["shop/catalog/view.py"]), "Did you mean `shop/catalog/views.py`?"),
        (adr(citations=["shop/settings.py:20-21"]), "which has 20 lines"),
        (adr(citations=["shop/settings.py:1-2,30"]), "which has 20 lines"),
        (adr(citations=["shop/settings.py:9-3"]), "not a range"),
        (adr(citations=["shop/catalog:3"]), "is a folder"),
        (adr(citations=["static/logo.png:1"]), "binary"),
        (adr(citations=["shop/cache.py:4"]), "does not exist"),
        (adr(context="```\nopen", decision="As in shop/cart.py."), "`shop/cart.py` does not exist"),
        (adr(plan=[{"title": "A", "files": ["shop/new.py"], "done_when": "x"}]), "does not exist"),
        (adr(plan=[{"title": "A", "files": ["shop/settings.py (new)"], "done_when": "x"}]), "but it exists"),
        (adr(plan=[{"title": "A", "new_files": ["../x.py"], "done_when": "x"}]), "outside the repository"),
        (adr(plan=["Do it"]), "no `done_when`"),
        (adr(rejected_alternatives=None), "no rejected alternative"),
        (adr(rejected_alternatives=["Memcached"]), "has no reason"),
        (adr(decision="The lifetime is TBD."), "placeholder “TBD”"),
        (adr(consequences=["[Insert the cost here]"]), "`consequences[0]` holds the placeholder"),
        (adr(consequences=[]), "`consequences` is empty"),
        (adr(consequences=[], sections={"Notes": "It is fast."}), "`consequences` is empty"),
        (adr(consequences=[], sections={"Consequences": ""}), "`consequences` is empty"),
        (adr(supersedes=4), "no one existing ADR"),
        (prd(requirements=["FR-2: Rename a search"]), "FR-2 has no acceptance criterion"),
        (prd(requirements=PRD["requirements"] * 2), "2 requirements have the id FR-1"),
        (prd(open_questions=["Who pays?"]), "“Time to first click” has no number and no source"),
        (prd(goals=[{"goal": "Speed", "metric": "p95 latency", "source": "Ana"}]), "has no number."),
        (prd(goals=[{"goal": "Speed", "target": "200 ms"}]), "has no source."),
        (prd(goals=["Delight"]), "has no number"),
    ],
)
async def test_each_check_can_fail(doc, problem):
    [found] = (await check_document(doc, Files())).problems
    assert problem in found


@pytest.mark.parametrize("sections", [{"Consequences": "Prices age."}, {"Notes": "### Consequences\n\nPrices age."}])
async def test_consequences_in_a_section_need_no_list(sections):
    assert not (await check_document(adr(consequences=[], sections=sections), Files())).problems


async def test_a_placeholder_in_the_pull_request_template_counts_only_outside_its_checklist():
    listed = await check_document(adr(pull_request_template="- [ ] The title starts with SHOP-XXX"), Files())
    unfilled = await check_document(adr(pull_request_template="Ticket: SHOP-XXX"), Files())
    assert not listed.problems and "placeholder “XXX”" in unfilled.problems[0]


async def test_words_that_only_look_like_placeholders():
    doc = adr(decision="Remove the TODO comments and `TBD` from the [your account](https://x.test) page.")
    assert not (await check_document(doc, Files())).problems
    doc = adr(to_check=["A TODO asks for this record. The FIXME beside it, and the module's TODO, stay."])
    assert not (await check_document(doc, Files())).problems


async def test_a_plan_covers_the_requirements_of_its_prd():
    doc = adr(plan=[ADR["plan"][0] | {"covers": "fr1, FR-2"}])
    assert not (await check_document(doc, Files(), requirement_ids=["FR-1", "FR-2"])).problems
    left, unknown = (await check_document(doc, Files(), requirement_ids=["FR-1", "FR-3"])).problems
    assert "No step of the plan covers FR-3" in left
    assert "FR-2, which the PRD does not have" in unknown


@pytest.mark.parametrize("name", ["4", "ADR-0004", "0004-old.md", "why/0004-old.md"])
async def test_supersedes_by_number_or_path(name):
    tree = Files({"why/0004-old.md": "# Old"})
    assert not (await check_document(adr(supersedes=name), tree, folder_setting="why")).problems


async def test_prose_that_names_no_path():
    words = (
        "CI/CD and/or Node.js React/Next.js https://x.test/a/b.py /api/users /api/a.json redis:6379 os.path 24/7 "
        "application/json shop/**/*.py github.com/acme/x.go @acme/ui response.json .py example.com:443 ~/x/y.toml"
    )
    prose = f"{words} {' '.join(f'`{word}`' for word in words.split())}\n```\nshop/example.py\n```"
    assert await check_citations([], prose, Files()) == []


async def test_paths_in_prose():
    prose = "See views.py:3, (**shop/settings.py#L2-L4**), `shop/catalog/` and `docs/user guide/cafe\u0301.md:1`."
    found = await check_citations([], prose, Files())
    assert [(citation.label, citation.problem) for citation in found] == [
        ("shop/catalog/views.py:3", None),
        ("shop/settings.py:2-4", None),
        ("shop/catalog", None),
        ("docs/user guide/café.md:1", None),
    ]


async def test_without_a_repository_nothing_counts_as_checked():
    [citation] = await check_citations(["a.py"], "b/c.py", None)
    assert "no repository" in citation.problem


def test_other_shapes_are_read_as_meant():
    doc = adr(
        title="ADR 7: Use Redis",
        consequences="- One\n- Two",
        rejected_alternatives="Memcached: no persistence",
        plan=json.dumps([{"step": "A", "files": "a.py, b.py (new)", "done_when": ["x"]}]),
        citations=[{"path": "a.py", "start": 1, "end": 2}],
        supersedes="",
    )
    assert (doc.title, doc.consequences, doc.citations, doc.supersedes) == (
        "Use Redis",
        ["One", "Two"],
        ["a.py:1-2"],
        None,
    )
    assert (doc.rejected_alternatives[0].reason, doc.plan[0].files, doc.plan[0].new_files) == (
        "no persistence",
        ["a.py"],
        ["b.py"],
    )
    assert [r.id for r in prd(requirements=["Save", {"id": 1, "text": "Run"}]).requirements] == ["FR-2", "FR-1"]
    assert Adr.model_json_schema()["required"] == [field for field in ADR if field != "open_questions"]
    with pytest.raises(ValidationError, match="decision"):
        parse_document("adr", {"title": "Only this"})


def test_what_a_revision_changed():
    new = adr(
        decision=ADR["decision"].replace("five", "ten"),
        plan=[ADR["plan"][1] | {"done_when": "Sooner."}, {"title": "Measure the hit rate"}],
        open_questions=[],
    )
    assert describe_changes(adr(), adr()) == []
    assert describe_changes(adr(), new) == [
        "Decision: “five” is now “ten”",
        "Changed step “Cache the product view”: done when",
        "Added step “Measure the hit rate”",
        "Removed step “Add the cache client”",
        "Removed open question “Who is on call for Redis?”",
    ]


async def test_the_source_of_a_metric_is_checked_as_prose():
    goal = {"goal": "Speed", "target": "200 ms", "source": "The timer in `shop/gone.py:12`"}
    problems = (await check_document(prd(goals=[goal]), Files())).problems
    assert any("shop/gone.py" in problem for problem in problems)


async def test_the_checks_of_a_draft_look_up_the_convention_once():
    class CountedFiles(Files):
        reads = 0

        async def read(self, path):
            self.reads += path == "adr/template.md"
            return await super().read(path)

    async def count_reads(doc):
        tree = CountedFiles({"adr/template.md": "# Title\n\n## Context\n\n## Decision\n"})
        await check_document(doc, tree)
        return tree.reads

    sections = [{"name": "Ticket", "text": "N/A"}, {"name": "Approved by", "text": "Nobody"}]
    assert await count_reads(adr(consequences=[], sections=sections)) == await count_reads(adr(consequences=[])) > 0
