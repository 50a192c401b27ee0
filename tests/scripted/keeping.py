"""The accepted ADR is merged, asked about, guarded, and then broken by a commit."""

from tests.fakes.git_repos import commit, git
from tests.fakes.model import call
from tests.scripted.interview import VIEWS

RECORD = "docs/decisions/0001-cache-product-pages-in-redis.md"
CACHE = '"""The shop\'s one way to Redis."""\n\nimport redis\n\nclient = redis.Redis()\n'
SHORTCUT = (
    "from functools import lru_cache\n\n\n@lru_cache\ndef price_of(product_id):\n    return load(product_id).price\n"
)
ANSWER = call(
    "answer",
    text="Four workers serve the shop, so a price change would clear the cache of only one of them. ADR 1 rejected a "
    "cache in each process for that reason, and Ben chose Redis, which the team already runs. The code agrees.",
    citations=[RECORD, "shop/cache.py:3-5"],
)
GUARD = {
    "name": "no-cache-in-a-process",
    "record": RECORD,
    "message": "Cache catalogue data through shop/cache.py: a price change cannot clear another worker's memory.",
    "include": [VIEWS.rpartition("/")[0]],
    "language": "python",
    "rule": {"kind": "decorator", "regex": r"^@(functools\.)?(lru_)?cache\b"},
    "examples": {"breaks": ["@lru_cache\ndef price(): ..."], "fine": ["@cached_property\ndef price(): ..."]},
}
PROPOSAL = call("propose_guards", summary="One guard, for the alternative that was rejected.", guards=[GUARD])
VERDICT = {"match": 1, "verdict": "breach", "reason": "It keeps prices in one process."}


async def keep(stage, thread):
    """`thread` holds the accepted draft."""
    ana, ben, cy, slack = stage.slack.ana, stage.slack.ben, stage.slack.cy, stage.slack
    stage.model.script(ANSWER, PROPOSAL, call("judge_findings", verdicts=[VERDICT]))

    await stage.click(ana, await thread.wait_for("approved by Ana"), "Publish")
    await _merge(stage, thread)
    commit(stage.repo, {"shop/cache.py": CACHE}, message="Add the cache")

    await stage.audience.before(cy, "months later, in the channel")
    question = (await cy.say(slack.general, f"{slack.mention} why Redis, and not a cache in memory?")).thread
    await stage.audience.started(question)
    answer = await question.wait_for("Four workers")
    await stage.audience.scene("answered", *question.messages)

    await stage.click(cy, answer, "Guard this")
    guarding = await cy.new_thread()
    await stage.audience.started(guarding)
    await stage.click(cy, await guarding.wait_for("Today it finds nothing"), "Publish")
    await _merge(stage, guarding)

    await stage.audience.before(ben, "types /codeplot watch")
    await ben.command("watch")
    await stage.audience.started((await slack.general.wait_for("turned on the drift watch")).thread)
    await stage.audience.before(ana, "pushes a commit")
    commit(stage.repo, {"shop/catalog/prices.py": SHORTCUT}, message="Speed up the basket")
    alert = await slack.general.wait_for("New code may go against")
    await stage.audience.started(alert.thread)
    await stage.audience.scene("drift", alert)


async def _merge(stage, thread):
    await thread.wait_for("🚀")
    await stage.audience.before(stage.slack.ben, "merges the branch")
    git(stage.repo, "merge", "--quiet", git(stage.repo, "branch", "--no-merged", "main", "--format=%(refname)"))
    await thread.wait_for("was merged")
