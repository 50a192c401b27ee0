"""Steps that the scenarios and the benchmark of `/codeplot watch pulls` share."""

from tests.fakes.model import text
from tests.harness import eventually
from tests.scenarios.steps import supply


async def turn_on_reviews(forge, slack, model):
    """Give the channel the repository's token, and turn the review on."""
    ana = slack.ana
    model.script(text("Hello."), role="Guide")
    thread = await ana.start("ask what is this?")
    await supply(ana, await thread.wait_for("I need access"), forge.token)
    await thread.wait_for("Hello.")
    await ana.command("watch pulls")
    await slack.general.wait_for("Ana turned on the review of open pull requests")
    await slack.general.wait_for("Ana turned on the drift watch")


async def wait_for_status(forge, branch, count=1):
    """Wait until a branch's head has had so many statuses, and give the state and description of the last."""
    head = forge.git("rev-parse", branch)
    await eventually(lambda: len(forge.list_statuses(head)) >= count)
    name, state, description = forge.list_statuses(head)[-1]
    assert name == "codeplot/decisions"
    return state, description
