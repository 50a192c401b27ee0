"""Reading several channels' registers for one view, where one slow or closed repository must not hold up the rest."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from bot.errors import Problem
from bot.register.register import Register
from bot.repository.repo import Repo
from bot.sessions.channel_access import read_channel_register
from bot.sessions.start.create import choose_repo
from bot.slack.front_end import Slack
from bot.workspace.decision_status import read_document_outcomes
from bot.workspace.organisation.inheritance import InheritedSources
from storage import channels
from storage.memory import Memory
from storage.values import Person

READ_TIMEOUT_SECONDS = 5


class ChannelRegister(NamedTuple):
    channel: str
    inherited: InheritedSources
    register: Register


class RegisterReader:
    """Reads registers for one view, asking each remote once for each channel. For a guest it reads none."""

    def __init__(self, slack: Slack, viewer: Person) -> None:
        self._slack = slack
        self._viewer = viewer
        self._reads: dict[tuple[str, str, str | None], asyncio.Future[ChannelRegister | None]] = {}

    async def read_register(self, channel: str, repo: Repo) -> ChannelRegister | None:
        """Read a repository's register with a channel's access. None if it has no access, or the clone takes long.

        A slow clone goes on, and the next view has it.
        """
        if self._viewer.guest:
            return None
        key = channel, repo.key, repo.ref
        if key not in self._reads:
            self._reads[key] = asyncio.get_running_loop().create_future()
            self._slack.run_in_background(self._read_into_future(self._reads[key], channel, repo))
        done, _ = await asyncio.wait([self._reads[key]], timeout=READ_TIMEOUT_SECONDS)
        if not done:
            return None
        return self._reads[key].result()

    async def _read_into_future(self, result: asyncio.Future[ChannelRegister | None], channel: str, repo: Repo) -> None:
        try:
            result.set_result(
                ChannelRegister(channel, *await read_channel_register(self._slack.services, channel, repo))
            )
        except Problem:
            result.set_result(None)

    async def find_decision_statuses(self, memories: Sequence[Memory]) -> dict[int, str]:
        """Find the current status of each remembered decision, by the memory's id."""
        found = await self._slack.services.db.read(read_document_outcomes, memories)

        async def find_status(remembered: Memory) -> str:
            trail = found[remembered.id]
            register = None
            if trail.repo and trail.is_a_record and (read := await self.read_register(remembered.channel, trail.repo)):
                register = read.register
            return trail.describe_status(register)

        decisions = [each for each in memories if each.kind == "decision" and each.id in found]
        statuses = await asyncio.gather(*map(find_status, decisions))
        return {decision.id: status for decision, status in zip(decisions, statuses, strict=True)}

    async def read_channel_registers(self, channel_ids: Collection[str], limit: int) -> list[ChannelRegister]:
        """Read the registers of the first `limit` repositories that these channels use."""
        services = self._slack.services
        wanted: dict[str, tuple[str, Repo]] = {}
        for channel_id in channel_ids:
            if len(wanted) >= limit:
                break
            with suppress(Problem):
                if repo := await choose_repo(services, await services.db.read(channels.get, channel_id)):
                    wanted.setdefault(repo.key, (channel_id, repo))
        reads = await asyncio.gather(*(self.read_register(channel_id, repo) for channel_id, repo in wanted.values()))
        return [read for read in reads if read]
