"""What an interview gets when it reads issues, history and earlier threads."""

import pytest

from tests.fakes.git_repos import commit, git
from tests.fakes.model import call, text
from tests.harness import make_repo
from tests.scenarios.steps import VIEWS, question, supply


@pytest.mark.parametrize("url", ["#1808", "acme/shop#1808"])
async def test_an_issue_that_does_not_exist_is_not_found_and_nobody_is_asked_for_a_token(
    serve, github, model, ana, url
):
    def refuse(request):
        if "/issues/1808" in request.path:
            raise github.not_found()

    github.refuse = refuse
    await serve(**github.settings)
    model.script(call("read_link", url=url), question())
    thread = await ana.start(f"dev {github.clone_url} faster pages")
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await thread.wait_for("Which reads")
    assert "#1808 was not found" in model.requests[-1].last
    assert len(thread.saying("I need access")) == 1


async def test_when_one_read_of_five_is_refused_the_other_four_run(serve, github, model, ana):
    await serve(**github.settings)
    reads = call("read_file", path=VIEWS) + call("list_files") + call("git_log") + call("search_code", pattern="def")
    model.script(call("git_clone", url=github.clone_url) + reads, question())
    thread = await ana.start(f"dev add a cache, as {github.clone_url} does")
    await ana.click(await thread.wait_for("I need access to"), "Skip")
    await thread.wait_for("Which reads")
    refused, *others = (str(result["content"]) for result in model.requests[-1].results)
    assert "Not run" in refused
    assert len(others) == 4 and not any("Not run" in result for result in others)


async def test_a_bots_commits_do_not_crowd_out_peoples(serve, repo, model, ana):
    for number in range(30):
        (repo / "requirements.txt").write_text(f"redis==5.{number}\n")
        git(repo, "add", "requirements.txt")
        if number == 8:
            git(repo, "commit", "-qm", "Pin redis, since 6 drops our TLS setup")
        else:
            git(repo, "commit", "-qm", f"Bump redis to 5.{number}", "--author", "dependabot[bot] <bot@example.com>")
    commit(repo, {"notes.txt": "Later."})
    await serve()
    model.script(call("git_log", path="requirements.txt"), question())
    await (await ana.start("dev upgrade redis")).wait_for("Which reads")
    log = model.requests[-1].last
    assert "drops our TLS setup" in log and "Bump redis to 5.29" in log
    assert "26 older commits by bots" in log


async def test_search_threads_leaves_out_unrelated_threads_and_names_each_repository(bot, tmp_path, repo, model, ana):
    other = make_repo(tmp_path / "billing", {"main.py": "NAME = 'billing'\n"})
    await bot.restart(CODEPLOT_REPO=other)
    model.always(text("Noted."))
    for goal in ("cache invoices for each product", "limit the rate of product page cache misses in billing"):
        await (await ana.start(f"dev {goal}")).wait_for("Noted.")
    await bot.restart(CODEPLOT_REPO=repo)
    for goal in ("caching product thumbnails", "rename the login page"):
        await (await ana.start(f"dev {goal}")).wait_for("Noted.")

    model.script(call("search_threads", query="product page cache"), question())
    await (await ana.start("dev go faster")).wait_for("Which reads")
    found = model.requests[-1].last
    assert "login" not in found and "invoices" not in found
    assert found.index(f"thumbnails (in {repo.name};") < found.index("misses in billing (in billing;")
