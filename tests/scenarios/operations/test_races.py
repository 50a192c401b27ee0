"""Clicks, replies and timeouts in seeded orders and at once: exactly one settles each request."""

import asyncio
import random

import pytest

from bot.sessions.delivery import deliver_to_inbox
from storage import events as ev
from storage import inbox, log, requests, sessions
from tests.fakes.model import call, text
from tests.harness import eventually
from tests.scenarios.steps import agreeable, planned, question, write

CLARIFY = call("request_human_input", question="Which?", suggested_actions=["A", "B"], best_guess="A")
ROUNDS = 6


@pytest.mark.parametrize("kind", ["question", "clarification", "approval", "credential"])
async def test_exactly_one_rival_settles_a_request(serve_for_host, database_url, host, model, ana, ben, admin, kind):
    services = (await serve_for_host(DATABASE_URL=database_url)).services
    command, opening, buttons = {
        "question": ("dev a cache", question(), ["1 ", "2 ", "Don't know"]),
        "clarification": ("run a task", CLARIFY, ["1 ", "2 "]),
        "approval": ("run a task", planned() + write(), ["Approve", "Deny"]),
        "credential": (f"dev {host.shop}", text("Heard."), ["Skip"]),
    }[kind]
    agreeable(model)
    model.always(lambda request: opening if len(request.messages) == 1 else text("Heard."))

    async def race(seed):
        chance, thread = random.Random(seed), await ana.start(command)
        request = await thread.wait_for(f"[{buttons[0]}")
        row = await services.db.read(sessions.find_in_thread, thread.channel.id, thread.ts)
        rivals = [
            *(person.click(request, chance.choice(buttons)) for person in (ana, admin, ana)),
            ben.say(thread, chance.choice(["2", "yes, go ahead"])),
            deliver_to_inbox(services, row.id, f"timeout:{row.id}", inbox.Timeout(request_id="r1")),
        ]
        chance.shuffle(rivals)

        async def after_a_moment(rival):
            await asyncio.sleep(chance.choice([0, 0, 0.002, 0.02]))  # Part of the race; nothing waits on it.
            await rival

        await asyncio.gather(*map(after_a_moment, rivals))

        async def at_rest():
            return (
                not await services.db.read(inbox.list_unread, row.id)
                and not (await services.db.read(sessions.get, row.id)).busy
            )

        await eventually(at_rest)
        events = [entry.event for entry in await services.db.read(log.read, row.id)]
        [settled] = [event for event in events if isinstance(event, ev.Settled) and event.request_id == "r1"]
        assert settled.person or (kind, settled.how) == ("clarification", "timeout")
        assert kind not in ("approval", "credential") or settled.person.name != "Ben"
        assert sum(isinstance(event, ev.CallStarted) for event in events) == (settled.how == "approved")
        with pytest.raises(log.Stale):
            await services.db.write(requests.settle, row.id, "r1", 0)

    for seed in range(ROUNDS):
        await race(seed)
