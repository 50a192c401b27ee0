"""A survey's records take the repository's form, and nothing that the form asks for is made up."""

import datetime

import pytest

from bot.documents.record import DocumentFacts
from bot.documents.rendering import render_document
from bot.documents.survey.content import Survey
from bot.register.cache import load_register
from bot.repository.clones.user_directory import WorkingTree
from tests.harness import make_repo

MADR = """---
status: accepted
date: 2020-01-01
---
# Use {0}

## Context and Problem Statement

Text.

## Decision Drivers

- Speed

## Considered Options

- {0}

## Decision Outcome

Chosen option: "{0}", because it is fast.
"""
ENTRY = "## ADR-{0}: Use thing {0}\n\n**Status:** Accepted\n\n**Context:** Some.\n\n**Decision:** We use it.\n\n"
FORMS = {
    "no records": {},
    "MADR": {f"docs/decisions/000{number}-use-{number}.md": MADR.format(number) for number in (1, 2)},
    "one file": {"DECISIONS.md": "# Decisions\n\n" + "".join(map(ENTRY.format, (1, 2, 3)))},
}


def build_survey():
    records = [
        {
            "title": title,
            "context": "The shop has carts.",
            "decision": f"{title}, as the code does.",
            "applies_to": ["shop/**"],
            "changes": [{"commit": "a" * 40, "date": day, "author": "Ben", "subject": "Change it"}],
        }
        for title, day in (("Queue mail", "2022-02-02"), ("Keep carts in Redis", "2021-01-01"))
    ]
    return Survey(records=records)


@pytest.mark.parametrize("form", FORMS)
async def test_each_record_enters_the_register_in_order_of_date_and_gives_no_reason(tmp_path, form):
    root = make_repo(tmp_path / "shop", {"shop/cart.py": "", **FORMS[form]})
    facts = DocumentFacts(owner="Ana", date=datetime.date(2027, 1, 1), approved_by=["Ana"])
    rendered = await render_document(build_survey(), facts, WorkingTree(root))
    assert rendered.markdown.count("The reason was not recorded.") == 2 and "because" not in rendered.markdown
    assert not rendered.faults

    make_repo(root, rendered.files)
    *_, carts, mail = (await load_register(WorkingTree(root), None)).entries
    assert (carts.title, mail.title) == ("Keep carts in Redis", "Queue mail") and mail.number == carts.number + 1
    again = await render_document(build_survey(), facts, WorkingTree(root))
    assert set(again.files) == set(rendered.files)


async def test_rejecting_the_draft_does_not_reject_the_decisions():
    facts = DocumentFacts(owner="Ana", date=datetime.date(2027, 1, 1), rejected_by=["Ana"], rejection="Not now.")
    rendered = await render_document(build_survey(), facts, None)
    assert rendered.markdown.count("Proposed") == 2 and "Rejected" not in rendered.markdown
