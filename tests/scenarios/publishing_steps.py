"""Steps that the scenarios about pull requests share."""

import re

from tests.fakes.model import call
from tests.scenarios.steps import adr, supply

QUICKLY = {"CODEPLOT_POLL_INTERVAL": "0.1s"}
RECORD = "docs/decisions/0001-cache-product-pages-in-redis.md"
DECISION = "Keep each rendered product page in Redis. It expires after five minutes."


async def publish_a_record(forge, model, person, *, ref="", ask_for_token=True, **fields):
    """The thread and the draft, once its pull request is open."""
    model.script(adr(**{"decision": DECISION, **fields}))
    thread = await person.start(f"dev {forge.clone_url}{ref} add a cache")
    if ask_for_token:
        await supply(person, await thread.wait_for("I need access to read"), forge.token)
    draft = await thread.wait_for("version 1")
    await person.click(draft, "Publish")
    await thread.wait_for("🚀")
    return thread, draft


def edit(forge, branch, old, new, path=RECORD):
    text = forge.git("show", f"{branch}:{path}") + "\n"
    assert old in text
    forge.commit({path: text.replace(old, new)}, branch)


def answer_each_comment(words):
    def reply(request):
        ids = re.findall(r'"id": "([^"]+)"', request.last)
        return call("answer_review", replies=[{"comment": each, "text": words} for each in ids])

    return reply
