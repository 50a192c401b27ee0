"""Warden proposes scopes in one pull request, and then Guide and a run are given the same records."""

from tests.fakes.model import call
from tests.harness import eventually
from tests.scenarios.steps import agreeable, finish, planned, supply, write

CONFIG = ".codeplot/config.yml"
CARTS = "docs/adr/0001-carts.md"
REVIEWS = "docs/adr/0002-reviews.md"
FILES = {
    CARTS: "# 1. Keep carts in cookies\n\n## Status\n\nAccepted\n\n## Decision\n\nWe sign them.\n",
    REVIEWS: "# 2. Review in pairs\n\n## Status\n\nAccepted\n\n## Decision\n\nWe do so.\n",
    "docs/adr/0003-logs.md": "# 3. Log as JSON\n\nApplies to: **\n\n## Status\n\nAccepted\n\n## Decision\n\nWe do.\n",
    "shop/carts.py": "",
    "shop/basket/signing.py": "",
    CONFIG: "# Ours\r\nscopes:\r\n",
}


def propose(*globs):
    scopes = [{"record": "1", "globs": list(globs)}, {"record": REVIEWS, "globs": []}]
    return call("propose_scopes", summary="Check the first.", scopes=scopes)


async def test_proposed_scopes_reach_guide_and_a_run(serve, github, slack, model, ana):
    await serve(**github.settings, CODEPLOT_AUTONOMY=10)
    github.commit(FILES, "main")
    model.script(call("list_unscoped_records"), propose("shpo/**"), propose("shop/basket/**"), role="Warden")
    thread = await ana.start(f"guard {github.clone_url} scopes", slack.private)
    await supply(ana, await thread.wait_for("I need access to read"), github.token, Reach="This channel")
    proposal = await thread.wait_for("Check the first.")
    listed, refused = (request.last for request in model.requests_of("Warden")[1:])
    assert "Guessed from its words: /shop/cart.py, /shop/carts.py" in listed and "Log as JSON" not in listed
    assert "`shpo/**` matches no file" in refused
    assert "`shop/basket/**` (1 file)" in proposal.text and "Review in pairs: no code" in proposal.text

    await ana.click(proposal, "Publish")
    await thread.wait_for("🚀")
    assert github.changed_paths(github.pull(1)) == [CONFIG]
    config = github.git("show", f"{github.pull(1).branch}:{CONFIG}")
    assert config.splitlines() == ["# Ours", "scopes:", f'  {CARTS}: ["shop/basket/**"]', f"  {REVIEWS}: []"]
    github.commit({CONFIG: config}, "main")

    model.script(call("list_decisions", path="shop/basket"), "Two records.", role="Guide")
    await (await ana.start(f"ask {github.clone_url} what governs it?", slack.private)).wait_for("Two records.")
    found = model.requests_of("Guide")[1].last
    assert found.index("Keep carts") < found.index("Log as JSON") and "pairs" not in found

    agreeable(model)
    model.script(planned() + write("shop/basket/new.py"), finish(), role="Forge")
    await ana.start(f"run {github.clone_url} add a file", slack.private)
    await eventually(lambda: len(model.requests_of("Forge")) > 1)
    assert "Keep it in line with ADR 1: Keep carts in cookies" in model.requests_of("Forge")[1].last
