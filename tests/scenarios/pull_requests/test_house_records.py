"""A record that looks like its neighbours, from the briefing to the pull request, and in the terminal."""

import json

from tests.fakes.model import call
from tests.harness import make_repo
from tests.scenarios.publishing_steps import QUICKLY, answer_each_comment
from tests.scenarios.steps import adr, question, supply


def old_record(number):
    title = f"{number}. Old choice"
    sections = {"Status": "**Accepted**", "Context": "It was slow.", "Decision": "We chose.", "Consequences": "Fast."}
    return f"{title}\n{'#' * len(title)}\n" + "".join(f"\n{h}\n{'*' * len(h)}\n\n{t}\n" for h, t in sections.items())


INDEX = "docs/adr/index.rst"
FOLDER = {f"docs/adr/00{n}-old-choice.rst": old_record(n) for n in (11, 12)} | {
    INDEX: "Decisions\n#########\n\n.. toctree::\n\n   0011-old-choice\n   0012-old-choice\n"
}
RECORD = "docs/adr/0013-cache-product-pages-in-redis.rst"


def asks_for_confirmation(message):
    return "not known to be private" in json.dumps(message.blocks)


async def test_the_house_style_from_briefing_to_pull_request(serve, github, slack, model, ana, ben):
    await serve(**github.settings)
    github.commit(FOLDER, "main")
    both = {"supersedes": ["11", "12"], "proposals": ["Keys start with the page's id."]}
    model.script(question(), adr(decision="word " * 1_000), adr(reply="Here it is.", **both))
    thread = await ana.start(f"dev {github.clone_url} add a cache", slack.private)
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await ana.click(await thread.wait_for("Which reads"), "1 ")
    first = await thread.wait_for("version 1")

    assert "`docs/adr/0013-SLUG.rst`, in reStructuredText" in model.requests[0].text
    assert "Records here have about" not in model.requests[0].text  # At 19 words, they are stubs.
    assert "may have 1000" in model.requests[2].last
    assert thread.saying("Here it is.") and f"{RECORD}, like 0012" in first.text
    assert "Not done" not in first.text
    assert not asks_for_confirmation(first), "the host says that the repository is private"
    record, rest = (await thread.file(".rst")).text, (await thread.file("pull-request")).text
    assert "**Proposed**" in record and "Keys start" not in record and "keys start with" in record
    assert all(words in rest and words not in record for words in ("Add the cache", "Which reads"))

    model.script(call("submit_adr", revises=["consequences"], consequences=["Prices can be a minute old."], title="X"))
    await ana.say(thread, "make it a minute")
    second = await thread.wait_for("· version 2")
    assert "-- Prices can be five minutes old.\n+- Prices can be a minute old." in second.text
    assert "Cache product pages in Redis" in second.text and "Renamed" not in second.text

    await ana.click(second, "Approve")
    await ana.click(second, "Publish")
    await thread.wait_for("🚀")
    pull = github.pull(1)
    assert sorted(github.changed_paths(pull)) == sorted([RECORD, *FOLDER])
    assert "1. Add the cache." in pull.body and "Approved by Ana." in pull.body
    assert github.git("show", f"{pull.branch}:{INDEX}").endswith(
        "0012-old-choice\n   0013-cache-product-pages-in-redis"
    )
    assert "\n\nKeep each rendered" in github.git("log", "-1", "--format=%B", pull.branch)
    assert "Add the cache" not in github.git("show", f"{pull.branch}:{RECORD}")

    model.script("Building.", role="Forge")
    await ana.click(second, "Build this plan")
    await model.wait_for_requests(5)
    assert "A second request makes no query" in model.requests[-1].text


async def test_a_channel_chooses_its_style_and_each_confirms(bot, repo, slack, model, ana):
    make_repo(repo, FOLDER)
    model.always(adr())
    thread = await ana.start("dev add a cache", slack.private)
    assert asks_for_confirmation(await thread.wait_for("version 1"))
    assert "Implementation plan\n****" in (await thread.file(".rst")).text, "there will be no pull request"

    await ana.command("adr-style short")
    await ana.private_note("house, full or default")
    await ana.command("adr-style `House`")
    await slack.general.wait_for("ADR style to house")
    thread = await ana.start("dev add a cache")
    assert asks_for_confirmation(await thread.wait_for("version 1"))
    assert "Implementation plan" not in (await thread.file(".rst")).text


async def test_replies_to_a_review_confirm_as_the_draft_that_they_publish_does(
    serve, github, slack, model, ana, monkeypatch
):
    async def is_public(api):
        return False

    monkeypatch.setattr("bot.repository.hosts.github.GitHubApi.is_private", is_public)
    await serve(**github.settings, **QUICKLY)
    model.script(adr(), answer_each_comment("It is a minute now."), adr(decision="Keep pages for a minute."))
    thread = await ana.start(f"dev {github.clone_url} add a cache", slack.private)
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await ana.click(await thread.wait_for("version 1"), "Publish")
    await thread.wait_for("🚀")
    github.comment("ben", "That is too long.")
    await ana.click(await thread.wait_for("That is too long."), "Address")
    assert asks_for_confirmation(await thread.wait_for("which also publishes version 2"))


async def test_a_first_record_with_checked_reasons_and_a_filled_template(serve, github, model, ana):
    await serve(**github.settings)
    github.commit({".github/pull_request_template.md": "## Summary\n\n## Ticket\n\nDISCO-TODO\n"}, "main")

    def draft(said):
        return adr(
            rejected_alternatives=[{"option": "A CDN", "reason": "It costs too much.", "said": said}],
            applies_to=["shop/**"],
            summary="Pages are cached.",
            commit_body="Pages were slow.",
            pull_request_template="## Summary\n\n## Ticket\n\nThere is none.",
        )

    model.script(draft("CDNs leak prices"), draft("a CDN costs too much"))
    thread = await ana.start(f"dev {github.clone_url} add a cache, since a CDN costs too much")
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    first = await thread.wait_for("version 1")
    assert "DISCO-TODO" in model.requests[0].text and "“CDNs leak prices”, which no" in model.requests[1].last
    assert "Applies to shop/**" in first.text
    record = (await thread.file(".md")).text
    assert "It costs too much." in record and "analysis" not in record and "Implementation plan" not in record

    await ana.click(first, "Approve")
    accepted = await thread.wait_for("Accepted · approved by")
    assert "[Approve]" not in accepted.text
    await ana.click(accepted, "Publish")
    await thread.wait_for("🚀")
    pull = github.pull(1)
    assert "## Summary\n\nPages are cached." in pull.body and "## Ticket\n\nThere is none.\n\n<details>" in pull.body
    assert "\n\nPages were slow.\n" in github.git("log", "-1", "--format=%B", pull.branch)
