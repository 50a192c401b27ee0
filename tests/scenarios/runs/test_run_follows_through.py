"""A run's pull request on a real Gitea, from the merged record to the change after its own merge."""

import functools

import pytest

from tests.fakes.model import call, text
from tests.guard_samples import BREACH, GUARDED
from tests.harness import eventually, make_repo
from tests.scenarios.publishing_steps import QUICKLY, answer_each_comment, publish_a_record
from tests.scenarios.steps import VIEWS, agreeable, planned, write

pytestmark = pytest.mark.usefixtures("with_sandbox")
CACHE = "shop/page_cache.py"
TESTS = call("run_command", command="sh ci/check.sh", is_test=True)


def done(summary, **more):
    return call("finish", outcome="success", summary=summary, **more)


def change(old, new, path=CACHE):
    return call("edit_file", path=path, old=old, new=new)


async def publish(person, thread, summary):
    result = await thread.wait_for(summary)
    await person.click(result, "Publish")
    await thread.wait_for("🚀", after=result)


@pytest.mark.timeout(600)
async def test_a_plan_is_built_reviewed_merged_and_built_upon(serve, gitea, model, ana, ben):
    agreeable(model)
    forge = functools.partial(model.script, role="Forge")
    gitea.commit(GUARDED | {"ci/check.sh": f"grep -q TTL {CACHE}\n"})
    await serve(**gitea.settings, **QUICKLY)
    plan = [
        {"title": "Add the cache", "new_files": [CACHE], "done_when": "It has a lifetime."},
        {"title": "Show more products", "files": [VIEWS], "done_when": "A page has 50."},
    ]
    design, draft = await publish_a_record(gitea, model, ana, plan=plan)
    await ana.say(design, f"approvers {ben.mention}")
    await eventually(lambda: gitea.merge(1))
    await design.card_says("merged")

    forge(
        call("set_current_task", task_id="task_1")
        + write(CACHE, "TTL = 300\n\n\nA = 1\n\n\nB = 2\n")
        + call("update_task_status", task_id="task_1", status="completed", notes="Five minutes.")
        + call("set_current_task", task_id="task_2")
        + change("PAGE_SIZE = 20", "PAGE_SIZE = 50", VIEWS)
        + TESTS,
        done("The cache is in.", title="Cache product pages", branch="page-cache"),
    )
    await ana.click(draft.now, "Build this plan")
    run = await ana.new_thread()
    await ben.click(await run.wait_for("Approval needed"), "Allow file writes")  # He is an approver of the record.
    await publish(ana, run, "The cache is in.")
    pull = gitea.pull(2)
    branch = pull.branch
    assert pull.title == "Cache product pages" and branch.startswith("codeplot/page-cache-")
    for said in (
        "/docs/adr/0002-cache-product-pages-in-redis.md)",
        "Done: Add the cache (Five minutes.)",
        "Done: Show more",
        "Tests: passed",
        "1 guard checked",
    ):
        assert said in pull.body
    assert f"{gitea.web_url}/pulls/2" in (await design.wait_for("is built in")).text

    # A review, a failed check and a person's push, of which the agent changes a line.
    gitea.commit({CACHE: "TTL = 300\n\n\nA = 10\n\n\nB = 20\n"}, branch)
    gitea.comment("ben", "Make it a minute.", number=2)
    feedback = await run.wait_for("Make it a minute.")
    forge(
        answer_each_comment("Done."),
        call("create_task", description="Review")
        + call("set_current_task", task_id="task_3")
        + change("300", "60")
        + change("A = 10", "A = 1")
        + TESTS,
        done("It is a minute.", commit_message="Shorten the cache's lifetime\n\nPrices change often."),
    )
    await ana.click(feedback, "Address")
    await publish(ana, run, "It is a minute.")
    assert gitea.git("show", f"{branch}:{CACHE}").split() == ["TTL", "=", "60", "A", "=", "1", "B", "=", "20"]
    assert gitea.git("log", "-1", "--format=%B", branch).startswith("Shorten the cache's lifetime\n\nPrices change")
    assert gitea.pull(2).title == "Cache product pages"
    await eventually(lambda: any("Done." in said for said in gitea.said(2)))

    gitea.check("lint", False, "B is unused", number=2)
    forge(change("B = 20\n", "B = 21\n") + write("shop/carts.py", BREACH), done("Lint is mended."))
    await ana.click(await run.wait_for("B is unused"), "Address")
    result = await run.wait_for("Lint is mended.")
    assert "Tests: changed since" in result.text and "shop/carts.py:3 breaks redis-client" in result.text

    # The base moves, and is merged when asked, while the last change is still unpublished.
    gitea.commit({"NEWS": "Fresh news\n"})
    forge(
        call("merge_base") + call("delete_file", path="shop/carts.py") + call("read_file", path="NEWS"), done("Merged.")
    )
    await ana.say(run, "merge main please, and drop the carts")
    await ana.click(await run.wait_for("Approval needed:** delete"), "Approve")
    await publish(ana, run, "Merged.")
    assert "Fresh news" in model.requests_of("Forge")[-1].text
    assert gitea.git("diff", "--name-only", "main", branch).split() == [VIEWS, CACHE]
    assert gitea.git("merge-base", "main", branch) == gitea.git("rev-parse", "main")

    # The base conflicts. The agent cannot finish until it has resolved that.
    gitea.commit({VIEWS: gitea.git("show", f"main:{VIEWS}").replace("PAGE_SIZE = 20", "PAGE_SIZE = 30") + "\n"})
    markers = "<<<<<<< ours\nPAGE_SIZE = 50\n=======\nPAGE_SIZE = 30\n>>>>>>> theirs\n"
    forge(done("Too soon."), change(markers, "PAGE_SIZE = 55\n", VIEWS) + TESTS, done("It is resolved."))
    await ana.click(await run.wait_for("Conflicts with main"), "Address")
    await publish(ana, run, "It is resolved.")
    assert "conflict markers" in model.requests_of("Forge")[-2].last
    assert "PAGE_SIZE = 55" in gitea.git("show", f"{branch}:{VIEWS}")

    # A push that conflicts with a result which waits for Publish.
    forge(change("TTL = 60", "TTL = 90"), done("It is 90."))
    await ana.say(run, "make it 90")
    result = await run.wait_for("It is 90.")
    gitea.commit({CACHE: gitea.git("show", f"{branch}:{CACHE}").replace("60", "120") + "\n"}, branch)
    forge(write(CACHE, "TTL = 100\n"), done("It is 100."))
    await ana.click(result, "Publish")
    await publish(ana, run, "It is 100.")
    assert gitea.git("show", f"{branch}:{CACHE}") == "TTL = 100"

    await eventually(lambda: gitea.merge(2))
    await run.card_says("merged")
    gitea.commit({CACHE: "TTL = 100\nC = 3\n"})
    forge(change("C = 3", "C = 4"), done("C is 4.", title="Raise C"))
    await ana.say(run, "now raise C")
    await publish(ana, run, "C is 4.")
    third = gitea.pull(3)
    assert third.title == "Raise C" and third.branch.startswith("codeplot/raise-c-")
    assert gitea.git("rev-parse", f"{third.branch}^@") == gitea.git("rev-parse", "main")
    assert gitea.git("diff", "--name-only", "main", third.branch) == CACHE

    forge(text("It is about the cache."))
    linked = await ana.start(f"run {gitea.web_url}/pulls/3 what is this?")
    await linked.wait_for("It is about the cache.")
    assert "Raise C" in model.requests_of("Forge")[-1].text and gitea.name in linked.card.text


@pytest.mark.parametrize(
    ("code", "mark"), [("n = 1\n", "✅"), (f"{BREACH.strip()}  # codeplot: allow redis-client because I say so\n", "⚠️")]
)
async def test_a_run_that_waives_its_own_breach_gets_no_tick(serve, model, ana, tmp_path, code, mark):
    await serve(CODEPLOT_REPO=make_repo(tmp_path / "guarded", GUARDED), CODEPLOT_AUTONOMY=10)
    agreeable(model)
    model.script(planned() + write("shop/carts.py", code), done("Carts are in."), role="Forge")
    result = await (await ana.start("run add carts")).wait_for("Carts are in.")
    assert f"{mark} Guards: 1 guard checked: no breach" in result.text
