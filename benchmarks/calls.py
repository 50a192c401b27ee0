"""What a run costs in model calls and in Slack's allowance."""

from dataclasses import replace
from itertools import pairwise

from benchmarks.figure import Figure
from benchmarks.rig import PATIENCE, Rig, Side
from tests.fakes.model import call
from tests.scenarios.steps import VIEWS

PLAN = call("create_task", description="Write notes") + call("set_current_task", task_id="task_1")
READ = call("read_file", path=VIEWS, start=1, end=5)
FINISH = call("finish", outcome="success", summary="The notes are written.")
THINKING = 0.3


async def steps(rig: Rig) -> list[Figure]:
    """Model calls and round trips for a read and for a reviewed step."""
    ours = await _team(rig, THINKING)
    ours.model.script(PLAN, READ, replace(_write(0), delay=THINKING), "That is all.", role="Forge")
    await (await ours.slack.ana.start("run Write notes")).wait_for("That is all.")
    requests = ours.model.requests
    _, read, write, after = (request.number - 1 for request in ours.model.requests_of("Forge"))
    # Calls that are made side by side arrive well within one model's thinking time of each other.
    trips = sum(later.at - earlier.at > THINKING / 2 for earlier, later in pairwise(requests[write : after + 1]))
    return [
        Figure("Model calls for a read", write - read, "", at_most=1),
        Figure("Model calls for a reviewed step", after - write, "", at_most=4),
        Figure("Round trips for a reviewed step", trips, "", at_most=3),
    ]


async def answer(rig: Rig) -> list[Figure]:
    """Model and Slack calls for one answer in an interview, with a model that takes a second."""
    ours = await rig.codeplot()
    thread = await ours.open_thread()
    await ours.settle()
    ours.think_for(1)
    ours.slack.recording, before = True, ours.model.count
    await ours.turn(thread)
    await thread.card_says("Waiting for an answer")
    return [
        Figure("Model calls for an answer", ours.model.count - before, "", at_most=1),
        Figure("Posts for an answer", len(ours.slack.calls_to("chat.postMessage")), ""),
        Figure("Edits for an answer", len(ours.slack.calls_to("chat.update")), ""),
    ]


async def pace(rig: Rig) -> list[Figure]:
    """A run of 100 tool calls with an instant model, against a Slack that enforces its rate limits."""
    ours = await _team(rig, 0, CODEPLOT_SLACK_PACE=1)
    slack = ours.slack
    slack.recording = slack.faults.real_rate_limits = True
    ours.model.script(PLAN, *(READ + _write(number) for number in range(50)), FINISH, role="Forge")
    thread = await slack.ana.start("run Write notes")
    await slack.ana.click(await thread.wait_for("[Continue]", timeout=PATIENCE), "Continue")
    await thread.card_says("Done · success", timeout=PATIENCE)
    await thread.wait_for("The notes are written.", timeout=PATIENCE)
    iterations = len(ours.model.requests_of("Anvil"))
    return [
        Figure(
            "Calls that Slack rate-limited", sum(each.error == "ratelimited" for each in slack.calls), "", at_most=0
        ),
        Figure("Messages against reviewed iterations", len(thread.messages), "", iterations, 1.2),
        Figure("Edits against reviewed iterations", len(slack.calls_to("chat.update")), "", iterations),
    ]


def _write(number: int):
    return call("write_file", path=f"notes/{number}.md", content="A note.\n")


async def _team(rig: Rig, delay: float, **settings) -> Side:
    ours = await rig.codeplot(strict=True, CODEPLOT_REPO=rig.shop(), CODEPLOT_AUTONOMY=9, **settings)
    ours.model.recording = True
    ours.model.always(replace(call("decide", action="execute", reason="Go on."), delay=delay), role="Anvil")
    for role in ("Scout", "Loom"):
        ours.model.always(replace(call("review", verdict="approve", reason="Sound."), delay=delay), role=role)
    return ours
