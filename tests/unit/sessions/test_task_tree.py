from bot.agent.state.plan import Plan
from bot.sessions.controls.task_tree import MAX_HEIGHT, format_header, render_lines
from storage import events as ev
from storage.values import Task


def plan_of(*tasks, current):
    plan = Plan()
    for number, (parent, status) in enumerate(tasks, 1):
        fields = {"id": f"task_{number}", "parent_id": parent and f"task_{parent}", "status": status}
        plan.apply(ev.TaskSaved(task=Task(description="Work " * 40, created_at=0, updated_at=0, **fields)))
    plan.apply(ev.TaskChosen(task_id=f"task_{current}"))
    return plan


def test_only_the_current_branch_is_expanded():
    plan = plan_of((None, "active"), (1, "completed"), (1, "active"), (None, "waiting"), (4, "blocked"), current=3)
    root, done, current, other = render_lines(plan)
    assert root.endswith("▰▰▱▱▱ 1/2") and "✅" in done and current.endswith("← current") and other.endswith("0/1 ▸")
    assert format_header(plan) == "Tasks: 1 of 5 completed · 2 active · 1 blocked"


def test_200_tasks_keep_the_current_one_in_view():
    for tasks in ([(None, "waiting")] * 200, [(number or None, "waiting") for number in range(200)]):
        for current in (1, 100, 200):
            shown = render_lines(plan_of(*tasks, current=current))
            assert len(shown) <= MAX_HEIGHT and len("\n".join(shown)) < 3_000
            assert sum(f"task_{current} " in line and line.endswith("← current") for line in shown) == 1


def test_the_planning_check_wants_a_goal_first():
    plan = plan_of((None, "active"), current=1)
    assert "no goal" in plan.explain_missing_plan("") and plan.explain_missing_plan("A goal") is None


def test_an_ended_task_is_not_marked_as_current():
    for status in ("completed", "abandoned"):
        assert "current" not in render_lines(plan_of((None, status), current=1))[0]
