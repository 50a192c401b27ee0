"""The end of a run, or of a subagent's task."""

from typing import Literal

from pydantic import BaseModel, Field

from bot.agent.autonomy import Assessment, Effect
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import Refused, Tool
from bot.wording import clip
from bot.workspace.checkouts import build_session_diff
from bot.workspace.evidence import build_run_checks, list_conflicted_files
from bot.workspace.results import build_remarks, deliver_result
from bot.workspace.task_outcomes import close_finished_tasks, describe_steps, list_unfinished_tasks
from storage import events as ev
from storage.values import Outcome

FINISH: frozenset[Effect] = frozenset({"finish"})


class Finish(BaseModel):
    outcome: Outcome = Field(description="`escalated` if what is left needs a person.")
    summary: str = Field(min_length=1, description="What was done, why, and what is left.")
    title: str = Field("", max_length=200, description="Of the pull request: the whole change, in the imperative.")
    branch: str = Field("", max_length=200, description="Two to four words for the branch's name.")
    commit_message: str = Field(
        "", max_length=4_000, description="A subject, a blank line, and why. Codeplot adds the log's usual prefix."
    )
    change_type: Literal["", "fix", "feat", "refactor", "perf", "test", "docs", "build", "ci", "chore"] = ""
    unmet_criteria: list[str] = Field(
        [],
        max_length=50,
        description="If you were given requirements: each criterion that does not hold, after its id.",
    )


async def assess_finish(session: Session, arguments: Finish) -> Assessment:
    """Refuse to finish while work is pending. Otherwise give the result, with its diff, for a person to approve."""
    if running := session.state.plan.running_agents:
        raise Refused(f"{running[0].agent_id} is still at work. Call wait_agent first.")
    if (calls := session.state.asks.calls_without_result) and calls[-1].name != "finish":
        raise Refused("The work has not ended: finish must be the last call of its reply.")
    if session.row.parent_id:
        return Assessment(frozenset({"note"}), arguments.summary)
    for name in session.state.work.conflicts:
        if arguments.outcome == "success" and (marked := await list_conflicted_files(session, name)):
            raise Refused(f"These files still have conflict markers: {', '.join(marked)}. Resolve them first.")
    result = await _build_result(session, arguments)
    lines = [f"Outcome: {result.outcome}"]
    names = {"Title": result.title, "Branch": result.branch, "Commit message": result.commit_message}
    lines += [f"{label}: {words}" for label, words in names.items() if words]
    lines += [f"Summary: {result.summary}", *(check.text for check in result.checks), *result.remarks]
    return Assessment(FINISH, "\n".join([*lines, "", result.diff or "No file was changed."]), "diff")


async def finish(session: Session, call: Call, arguments: Finish) -> None:
    """End the run, or the subagent's task, and deliver its result."""
    result = await _build_result(session, arguments)
    close_finished_tasks(session, is_claimed=_claims_success(arguments))
    session.emit(ev.CallEnded(call_id=call.id, text="The result was delivered.", wake=False))
    deliver_result(session, result)


def _claims_success(arguments: Finish) -> bool:
    return arguments.outcome == "success" and not arguments.unmet_criteria


async def _build_result(session: Session, arguments: Finish) -> ev.Finished:
    """Build the result from the agent's own words and what code knows of its work, which may lower the outcome."""
    state = session.state
    outcome = arguments.outcome
    remarks = build_remarks(session)
    if outcome == "failed" and state.asks.open:
        outcome = "escalated"
    if session.row.parent_id:
        return ev.Finished(outcome=outcome, summary=arguments.summary, remarks=remarks)
    is_claimed = _claims_success(arguments)
    if arguments.unmet_criteria:
        remarks.insert(0, clip(f"Not met: {'; '.join(arguments.unmet_criteria)}", 1_500))
    if open_tasks := list_unfinished_tasks(state.plan, is_claimed=is_claimed):
        remarks.insert(0, clip(f"Not finished: {'; '.join(task.description for task in open_tasks)}", 1_500))
    if outcome == "success" and (open_tasks or not is_claimed):
        outcome = "escalated"
    return ev.Finished(
        **arguments.model_dump(exclude={"outcome", "unmet_criteria"}),
        outcome=outcome,
        diff=await build_session_diff(session),
        remarks=remarks,
        checks=await build_run_checks(session),
        steps=describe_steps(state.plan, is_claimed=is_claimed) if state.started.source else [],
    )


TOOLS = [Tool("finish", "End the work, with an honest outcome.", Finish, FINISH, finish, assess_finish, ends_turn=True)]
