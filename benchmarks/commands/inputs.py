"""What the commands are given: a repository on a git host, and a server's archive, in two sizes."""

import asyncio
import random
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks import seeding
from benchmarks.archive import WORDS
from benchmarks.decisions import make_guarded, write_records
from benchmarks.rig import Rig, Side
from benchmarks.suggestions.speed import make_history
from bot.agent.services import Services
from storage import memory, templates
from storage.database import Connection
from storage.secrets import credentials
from tests.busy_team import record_team
from tests.fakes.hosts.github import FakeGitHub
from tests.fakes.model import call, text
from tests.guard_samples import GUARDED
from tests.harness import git, make_repo
from tests.past_sessions import heard, record, said
from tests.scenarios.steps import agreeable, planned

ANSWER = "This is what I found."
DAYS = 700
ROUNDS = 2
"""Each command is run first with nothing cached, and then again."""


class Size(NamedTuple):
    files: int
    records: int
    commits: int
    sessions: int
    messages: int
    """In each of the long sessions. Half as many short ones have ten messages each."""
    memories: int
    credentials: int
    templates: int


SMALL = Size(files=200, records=12, commits=300, sessions=200, messages=40, memories=10, credentials=3, templates=2)
LARGE = Size(
    files=60_000,
    records=9_000,
    commits=20_000,
    sessions=100_000,
    messages=6_000,
    memories=3_000,
    credentials=300,
    templates=40,
)


class Inputs(NamedTuple):
    side: Side
    """Its server is stopped."""
    repo: Path
    """A clone of the server's repository."""


async def make_inputs(rig: Rig, size: Size) -> Inputs:
    host = rig.stack.enter_context(FakeGitHub(None))
    repo = await asyncio.to_thread(make_repository, rig.folder / f"repo-{size.files}", size)
    make_repo(repo, {".codeplot/config.yml": f"inherits:\n  arch: {host.add('acme/architecture', GUARDED)}\n"})
    await asyncio.to_thread(git, repo, "push", "--quiet", host.bare, "main")
    side = await rig.codeplot(
        start=False,
        CODEPLOT_REPO=host.clone_url,
        CODEPLOT_AUTONOMY=10,
        XDG_CACHE_HOME=rig.folder / "cache",
        **host.settings,
    )
    _script_model(side)
    async with seeding.services_of(side) as services:
        await services.db.write(fill_archive, size, side.slack.general.id)
        await _add_credential(services, "cred_host", f"{host.host}/acme/*", host.token)
        for number in range(size.credentials):
            await _add_credential(services, f"cred_{number}", f"git.example.org/team{number}/*", f"token-{number:020}")
    return Inputs(side, repo)


def make_repository(path: Path, size: Size) -> Path:
    """Make a history, and on top of it code, records and guards. The last commit breaks one guard."""
    make_history(path, size.commits)
    git(path, "reset", "--quiet", "--hard")
    return make_guarded(path, size.files, write_records(range(2, size.records + 1)))


def fill_archive(db: Connection, size: Size, channel: str) -> None:
    """Store a team's past sessions, memories and templates. The long sessions' ids are `long0` and `long1`."""
    chance = random.Random(size.sessions)

    def make_talk(count: int) -> list:
        sentences = (" ".join(chance.choices(WORDS[:500], k=15)) for _ in range(count // 2))
        return [event for sentence in sentences for event in (heard(sentence), said(f"You wrote: {sentence}"))]

    record_team(db, size.sessions, DAYS, channel)
    # A server that starts reads the threads of recent sessions again, and these have none.
    place = {"channel": channel, "state": "archived", "at": time.time() - 60 * 86_400}
    for number in range(size.messages // 2):
        record(db, f"short{number}", "Add a queue", *make_talk(10), **place)
    for number in range(ROUNDS):
        record(db, f"long{number}", "Add a queue", *make_talk(size.messages), **place)
    for number in range(size.memories):
        source = memory.Said(session_id=None, channel=channel, thread=None, ts=f"{1_700_000_000 + number}.000000")
        memory.add_said(db, source, "", f"Team {number} deploys on Tuesdays.")
    for number in range(size.templates):
        templates.save(db, channel, templates.Template(name=f"start{number}", agent="dev", text="Add a queue"))


async def _add_credential(services: Services, key: str, scope: str, token: str) -> None:
    credential = credentials.Credential(
        id=key, kind="git_token", scope=scope, reach="workspace", supplier="operator", supplier_name="Ana"
    )
    await services.db.write(credentials.add, services.vault.encrypt(credential, token))


def _script_model(side: Side) -> None:
    """Have each agent answer at once. That of a run first runs one shell command, which needs a checkout."""

    def act(request):
        if request.results:
            return text(ANSWER)
        return planned() + call("run_command", command="true")

    side.model.always(text(ANSWER))
    side.model.always(act, role="Forge")
    agreeable(side.model)
