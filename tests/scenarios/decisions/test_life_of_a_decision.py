"""On a real Gitea: a decision is made, merged, guarded, broken and asked about."""

import asyncio

from tests.fakes.model import call, text
from tests.guard_samples import BREACH
from tests.harness import eventually
from tests.scenarios.guards.test_watch import FIELDS, judged, propose, told
from tests.scenarios.publishing_steps import QUICKLY, RECORD
from tests.scenarios.steps import adr, supply

GUARD = FIELDS | {"record": RECORD}
ALERT = "New code may go against"


async def test_a_decision_is_guarded_and_each_breach_is_told_once(serve, postgres_url, gitea, slack, model, ana, ben):
    settings = gitea.settings | QUICKLY | {"DATABASE_URL": postgres_url, "CODEPLOT_REPO": gitea.clone_url}
    first, _ = await asyncio.gather(serve(process=True, **settings), serve(**settings))
    general = slack.general
    gitea.commit({"shop/old.py": BREACH})

    model.script(adr(), role="Architect")
    thread = await ana.start("dev add a cache")
    await supply(ana, await thread.wait_for("I need access to read"), gitea.token)
    draft = await thread.wait_for("version 1")
    await ana.click(draft, "Approve")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀")
    await eventually(lambda: asyncio.to_thread(gitea.merge))

    model.script(propose(GUARD | {"rule": {"pattern": "redis.Client($$$)"}}), propose(GUARD), role="Warden")
    await ana.click(await thread.wait_for("was merged"), "Guard this")
    guarding = await ana.new_thread()
    await ana.click(await guarding.wait_for("Today it finds 1 place"), "Publish")
    assert "should break it, and does not" in model.requests[-1].last
    await guarding.wait_for("🚀")
    assert "would have reported 1" in gitea.pull(2).body
    await eventually(lambda: asyncio.to_thread(gitea.merge, 2))
    await ana.command("watch")
    await ana.private_note("The channel will be told")
    await general.wait_for("It has 1 guard,")

    async def started_by_click(person, message, label):
        since = slack.next_ts()
        await person.click(message, label)
        return await person.new_thread(since=since)

    model.always(judged("breach"), role="Lookout")

    async def breach(name):
        gitea.commit({f"shop/{name}.py": f"import redis\n\n{name} = redis.Redis(host='{name}')\n"})
        return await general.wait_for(f"shop/{name}.py:3")

    to_fix = await breach("carts")
    await first.kill()
    to_waive = await breach("probe")
    await first.start()
    false_alarm, to_revisit = await breach("health"), await breach("queue")

    model.script(text("I will move it to the cache module."), role="Forge")
    await (await started_by_click(ana, to_fix, "Fix it")).wait_for("I will move it")
    assert "shop/carts.py:3" in model.requests_of("Forge")[0].text
    await ben.click(to_fix, "Revisit")
    await ben.private_note("Ana started a run to fix it")
    assert not (await to_fix.thread.card_says("✓ Ana started a run")).buttons

    await ben.click(to_waive, "Waive")
    await ben.submit(await ben.modal("Reason"), {"Reason": "It must bypass the cache."})
    await to_waive.thread.card_says("Ben waived it: It must bypass the cache.")
    await to_waive.thread.wait_for("codeplot: allow redis-client because")

    narrowed = GUARD | {"rule": {"pattern": "redis.Redis($$$)", "not": {"pattern": "redis.Redis(host='health')"}}}
    mended = narrowed | {"examples": GUARD["examples"] | {"fine": ["redis.Redis(host='health')"]}}
    model.script(propose(GUARD), propose(narrowed), propose(mended, summary="Mended."), role="Warden")
    mending = await started_by_click(ana, false_alarm, "Not a breach")
    await ana.click(await mending.wait_for("Mended."), "Publish")
    unchanged, no_example = (request.last for request in model.requests_of("Warden")[-2:])
    assert "still reports shop/health.py:3" in unchanged and "lack the case" in no_example
    await mending.wait_for("🚀")
    assert "+    - redis.Redis(host='health')" in gitea.git("diff", f"main...{gitea.pull(3).branch}")

    model.script(adr(title="Let any module use Redis", supersedes="1"), role="Architect")
    await (await started_by_click(ana, to_revisit, "Revisit")).wait_for("ADR 2: Let any module use Redis")
    assert "shop/queue.py:3" in model.requests_of("Architect")[-1].text
    assert len(told(general, ALERT)) == 4

    link = f"{gitea.web_url}/pulls/3"
    verdict = call("answer", text="It conflicts with no record.", citations=["1", link])
    model.script(call("read_link", url="#2"), verdict, role="Guide")
    review = (await ben.say(general, f"{slack.mention} review {link}")).thread
    advice = await review.wait_for("It conflicts with no record.")
    assert "a model's advice" in advice.text and "unverified" not in advice.text
    asked, read = model.requests_of("Guide")
    assert "host='health'" in asked.text and "would have reported 1" in read.last
