"""The model as a review's session asks it: within the caps, on its bill, and for a limited time."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from bot.agent import budget
from bot.agent.consulting import compute_max_brief_bytes, consult_role
from bot.agent.models.errors import ModelUnavailable
from bot.agent.roles import PICKET, Role
from bot.agent.session import Session
from bot.errors import Problem
from bot.sessions.pull_review.reviewing import PassingFailure
from bot.wording import format_duration

TIMEOUT_SECONDS = 300


class SessionReader:
    def __init__(self, session: Session) -> None:
        self._session = session

    async def measure_room(self) -> int:
        return await compute_max_brief_bytes(self._session, PICKET)

    async def consult(
        self, role: Role, brief: str, forms: Mapping[str, type[BaseModel]], background: Sequence[str]
    ) -> Any:
        try:
            await budget.check_caps(self._session)
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await consult_role(self._session, role, brief, forms, background)
        except budget.Halt as halt:
            text = f"It was not asked, because of this: {halt.event.cause}."
            if halt.event.reason == "daily_cap":
                raise PassingFailure(text) from None
            raise Problem(text) from None
        except ModelUnavailable as problem:
            raise PassingFailure(problem.fault) from None
        except TimeoutError:
            raise Problem(f"It did not answer within {format_duration(TIMEOUT_SECONDS)}.") from None
