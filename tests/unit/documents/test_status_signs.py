"""A status has the sign that its neighbours give it, in the record and in the index."""

import pytest

from tests.unit.documents.test_house_style import BODY, NEW, TITLE, house, register

KEY = "\n## Statuses\n\n- ✅ Accepted\n- ❌ Rejected\n- 🤔 Proposed\n- ⌛️ Superseded\n"
LIST = "".join(f"1. ✅ [Use a queue](000{n}-old-{n}.md)\n" for n in (1, 2))


def build_records(status="✅ Accepted", header="## Status\n\n"):
    return {f"adr/000{n}-old-{n}.md": f"# {n}. Old {n}\n\n{header}{status}\n{BODY}" for n in (1, 2)}


@pytest.mark.parametrize("header", ["## Status\n\n", "- Status: "])
@pytest.mark.parametrize("status", ["✅ Accepted", "Accepted ✅", "**🟢 Accepted**"])
async def test_the_status_has_the_neighbours_sign(status, header):
    files = build_records(status, header)
    result = await house(files)
    assert f"{header}{status}\n" in result.markdown
    assert register(files | result.files)[result.path].status == "accepted"


async def test_each_status_gets_its_own_sign_as_it_changes():
    files = build_records() | {"adr/README.md": LIST + KEY}
    proposal = await house(files, approved=False, supersedes="1")
    assert "\n🤔 Proposed\n" in proposal.markdown
    assert proposal.files["adr/README.md"].decode() == f"{LIST}1. 🤔 [{TITLE}]({NEW}.md)\n{KEY}"

    accepted = await house(files | proposal.files, path=proposal.path, supersedes="1")
    assert "\n✅ Accepted\n" in accepted.markdown
    assert f"\n⌛️ Superseded by [3. {TITLE}]({NEW}.md)\n" in accepted.files["adr/0001-old-1.md"].decode()
    assert accepted.files["adr/README.md"].decode() == f"{LIST.replace('✅', '⌛️', 1)}1. ✅ [{TITLE}]({NEW}.md)\n{KEY}"
    assert register(files | accepted.files)["adr/0001-old-1.md"].status == "superseded"


async def test_the_template_gives_the_sign_that_no_record_has():
    template = f"# Title\n\n## Status\n\n🤔 Proposed | ✅ Accepted | ❌ Rejected\n{BODY}"
    assert "\n🤔 Proposed\n" in (await house(build_records() | {"adr/template.md": template}, approved=False)).markdown


async def test_a_status_with_no_known_sign_does_not_take_another():
    result = await house(build_records() | {"adr/README.md": LIST}, approved=False)
    assert "\nProposed\n" in result.markdown
    assert result.files["adr/README.md"].decode() == f"{LIST}1. [{TITLE}]({NEW}.md)\n"


@pytest.mark.parametrize("old, new", [("✅", "🤔"), ("✅ Accepted", "🤔 Proposed"), ("Accepted", "Proposed")])
async def test_an_index_keeps_its_own_form_whatever_the_records_have(old, new):
    rows = "".join(f"| [Old {n}](000{n}-old-{n}.md) | {old} |\n" for n in (1, 2))
    files = build_records("Accepted") | {"adr/README.md": f"| Title | Status |\n|---|---|\n{rows}{KEY}"}
    result = await house(files, approved=False)
    assert "\nProposed\n" in result.markdown and f"({NEW}.md) | {new} |\n" in result.files["adr/README.md"].decode()


async def test_an_entry_of_a_log_has_the_sign_too():
    entries = (f"## D-{n}: Use queue {n}\n\n**Status:** ✅ Accepted\n\n**Decision:** We use it.\n\n" for n in (1, 2, 3))
    result = await house({"DECISIONS.md": "# Decisions\n\n" + "".join(entries)})
    assert "**Status:** ✅ Accepted" in result.markdown
