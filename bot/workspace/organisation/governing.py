"""The repositories that a central one governs, and the server's checks of them. The caller has proved its access."""

from contextlib import suppress

from async_lru import alru_cache

from bot.guards.check import CheckReport
from bot.guards.governed import (
    CentralGuards,
    Compliance,
    Governance,
    check_governed_change,
    measure_compliance,
    read_central_guards,
)
from bot.heavy_jobs import run_in_process, run_on_heavy_thread
from bot.register.inheritance.config import BadConfig
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.workspace.organisation.inheritance import load_config

_KEPT_SECONDS = 3600


async def list_governed_repos(central: Snapshot) -> list[Repo]:
    """List the other repositories that a commit's config says it governs. Raises BadConfig."""
    return [each.repo for each in (await load_config(central)).governs if each.repo.key != central.repo.key]


def name_governed_repo(repo: Repo) -> str:
    """Name a governed repository as people see it, with its ref if the config gives one."""
    return "@".join(filter(None, [repo.name, repo.ref]))


@alru_cache(maxsize=16)
async def load_central_guards(central: Snapshot) -> CentralGuards:
    if not central.commit:
        return CentralGuards("", frozenset(), ())
    return await run_on_heavy_thread(read_central_guards, central.use_mirror(), central.commit)


async def pair_commits(central: Snapshot, governed: Snapshot) -> Governance:
    """Pair a central commit with a governed one, under the name by which the governed one inherits, if it does."""
    name = central.repo.name.rpartition("/")[2]
    with suppress(BadConfig):
        for source in (await load_config(governed)).inherits:
            if source.repo and source.repo.key == central.repo.key:
                name = source.name
    return Governance(
        central.use_mirror(), central.commit, name, governed.use_mirror(), governed.commit, governed.repo.project
    )


@alru_cache(maxsize=64, ttl=_KEPT_SECONDS)
async def load_compliance(governance: Governance) -> Compliance:
    """Count the matches of the central guards in all of a governed commit."""
    if not governance.commit:
        return Compliance({}, [])
    return await run_in_process(measure_compliance, governance)


@alru_cache(maxsize=32, ttl=_KEPT_SECONDS)
async def load_governed_check(governance: Governance, old: str) -> CheckReport:
    """Check a governed repository's change since the commit `old`. The report is shared, and must not be changed."""
    return await run_in_process(check_governed_change, governance, old)
