"""Dividing a plan among the repositories that it changes."""

from bot.documents.kinds.kind import PlannedStep
from bot.sessions.start.plan_parts import divide_plan

CHECKOUTS = ["shop", "arch", "carts"]


def step(title, files=(), new_files=()):
    return PlannedStep(title, list(files), list(new_files), "Tests pass.")


def test_a_step_goes_to_each_repository_that_it_changes():
    plan = [step("Both", ["a.py", "@carts/b.py"], ["@shop/c.py"]), step("Scoped package", ["@types/d.ts"])]
    assert divide_plan(plan, CHECKOUTS) == {
        "shop": [step("Both", ["a.py"], ["c.py"]), step("Scoped package", ["@types/d.ts"])],
        "carts": [step("Both", ["b.py"])],
    }


def test_a_step_with_no_files_starts_no_run_of_its_own():
    plan = [step("Announce it"), step("Move", new_files=["`@carts/b.py`"])]
    assert divide_plan(plan, CHECKOUTS) == {"carts": [step("Announce it"), step("Move", new_files=["b.py"])]}
    assert divide_plan(plan[:1], CHECKOUTS) == {"shop": plan[:1]}
    assert divide_plan([], CHECKOUTS) == {"shop": []}
