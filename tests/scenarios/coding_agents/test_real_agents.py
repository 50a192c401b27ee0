"""The hooks in the real Claude Code and Codex. What reached the model is read from its requests."""

import pytest

from bot.coding_agents.agents.catalogue import CODING_AGENTS
from bot.coding_agents.install.installing import install_agents
from tests.fakes.coding_agents import RealAgent, read, say, shell, together, write
from tests.guard_samples import GUARDED
from tests.harness import git, make_repo

DECISION = "Only shop/cache.py talks to Redis."
EVERYWHERE = "Every date is stored in UTC."
SENT_BACK = "break the guards"
VIEWS = "shop/views.py"
NEW_VIEWS = "def index():\n    return 'Welcome'\n"
UTC_RECORD = (
    f"---\napplies_to: ['**']\n---\n# 2. Store dates in UTC\n\nStatus: Accepted\n\n## Decision\n\n{EVERYWHERE}\n"
)
COMMIT_A_BREACH = (
    "echo 'store = redis.Redis(port=1)' > shop/carts.py && git add shop/carts.py && "
    "git -c user.name=Agent -c user.email=agent@example.com commit --quiet --message Carts"
)


@pytest.fixture(params=["claude", "codex"])
def agent(request, tmp_path, tmp_path_factory):
    repo = make_repo(tmp_path / "shop", GUARDED | {"site/build.py": "PAGES = 1\n"})
    install_agents(repo, [request.param])
    (repo / CODING_AGENTS[request.param].mcp.path).unlink()  # Starting that server would take most of each run.
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", "Install the hooks")
    return RealAgent(request.param, repo, tmp_path / "home", tmp_path_factory.getbasetemp() / "bytecode")


def test_the_decision_arrives_once_and_before_the_first_edit(agent):
    first, refused, retried, *_, last = agent.run(
        write("shop/carts.py", "CARTS = []\n"),
        write("shop/carts.py", "CARTS = []\n"),
        read(VIEWS),
        write(VIEWS, NEW_VIEWS),
        say("Done."),
    )

    assert DECISION not in first.conversation
    assert DECISION in refused.conversation
    assert "shop/carts.py" not in refused.files
    assert retried.files["shop/carts.py"] == "CARTS = []\n"
    assert last.files[VIEWS] == NEW_VIEWS
    assert last.conversation.count(DECISION) == 1


def test_no_edit_of_several_sent_at_once_lands_before_the_decision(agent):
    edits = together(write("shop/carts.py", "CARTS = []\n"), write("shop/orders.py", "ORDERS = []\n"))

    _, _, refused, retried = agent.run(shell("ls"), edits, edits, say("Done."))

    assert DECISION in refused.conversation
    assert not {"shop/carts.py", "shop/orders.py"} & refused.files.keys()
    assert {"shop/carts.py", "shop/orders.py"} <= retried.files.keys()
    assert retried.conversation.count(DECISION) == 1


def test_a_read_brings_the_decision_and_spares_the_edit_its_refusal(agent):
    (agent.repo / "docs/adr/0002-store-dates-in-utc.md").write_text(UTC_RECORD)

    first, after_read, after_edit = agent.run(read(VIEWS), write(VIEWS, NEW_VIEWS), say("Done."))

    assert EVERYWHERE in first.conversation
    assert DECISION not in first.conversation
    assert DECISION in after_read.conversation
    assert after_edit.files[VIEWS] == NEW_VIEWS
    assert [after_edit.conversation.count(text) for text in (DECISION, EVERYWHERE)] == [1, 1]


def test_a_breach_committed_through_the_shell_sends_the_agent_back_once(agent):
    _, before_stop, sent_back = agent.run(shell(COMMIT_A_BREACH), say("Done."), say("I will leave it."))

    assert git(agent.repo, "log", "-1", "--format=%s").strip() == "Carts"
    assert SENT_BACK not in before_stop.conversation
    assert "shop/carts.py:1" in sent_back.conversation
    assert "Reach Redis through shop/cache.py." in sent_back.conversation
    assert SENT_BACK in sent_back.conversation

    assert len(agent.run(say("Nothing more."), resume=True)) == 1


def test_work_on_ungoverned_files_is_never_interrupted(agent):
    requests = agent.run(
        read("site/build.py"), write("site/build.py", "PAGES = 2\n"), write("site/new.py", "NEW = 1\n"), say("Done.")
    )

    assert len(requests) == 4
    assert requests[-1].files["site/build.py"] == "PAGES = 2\n"
    assert requests[-1].files["site/new.py"] == "NEW = 1\n"
    assert "Codeplot:" not in requests[-1].conversation
    assert "Codeplot held" not in requests[-1].conversation


def test_a_compaction_brings_the_decision_again(agent):
    agent.run(read(VIEWS), say("Done."))
    agent.compact()

    compacted, after_read = agent.run(read("shop/old.py"), say("Done."), resume=True)

    assert DECISION not in compacted.conversation
    assert after_read.conversation.count(DECISION) == 1


def test_a_teammate_without_codeplot_is_not_blocked(agent):
    install_agents(agent.repo, [agent.name])
    (agent.home / "bin/codeplot").unlink()
    long_file = "CARTS = []\n" * 8_000  # The hook's input is then more than a pipe holds.

    requests = agent.run(write("shop/carts.py", long_file), shell(COMMIT_A_BREACH), say("Done."))

    assert len(requests) == 3
    assert requests[1].files["shop/carts.py"] == long_file
