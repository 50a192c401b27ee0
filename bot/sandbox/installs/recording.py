"""What the gateway answered during a fetch, kept so that the install can have it again with the gateway shut."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from bot.wording import clip_to_line

MAX_REFUSALS_KEPT = 5
NPM_BRIEF = "application/vnd.npm.install-v1+json"
_CHUNK_BYTES = 1 << 20


class _Question(NamedTuple):
    """All of an installer's HTTP request that the gateway's answer depends on."""

    method: str
    address: str
    byte_range: str
    wants_brief: bool

    @classmethod
    def from_request(cls, request: web.BaseRequest) -> "_Question":
        wants_brief = NPM_BRIEF in request.headers.get("Accept", "")
        return cls(request.method, str(request.url.with_query(None)), request.headers.get("Range", ""), wants_brief)


@dataclass(frozen=True)
class _Answer:
    status: int
    headers: Mapping[str, str]
    body: Path


class Recording:
    """The answers of one fetch. It has no client, so nothing that is asked of it can leave the server."""

    def __init__(self, folder: Path) -> None:
        self.refusals: list[str] = []
        """What the fetch or the install asked for in vain, and why, for the agent and the team to read."""
        self._folder = folder
        self._answers: dict[_Question, _Answer] = {}
        self._refused: set[_Question] = set()
        self._files_made = 0

    def make_body_file(self) -> Path:
        self._files_made += 1
        file = self._folder / str(self._files_made)
        file.touch()
        return file

    def add_answer(self, request: web.BaseRequest, answer: web.StreamResponse, body: Path) -> None:
        headers = {name: value for name, value in answer.headers.items() if name != "Transfer-Encoding"}
        self._answers[_Question.from_request(request)] = _Answer(answer.status, headers, body)

    def refuse_request(self, request: web.BaseRequest, why: str) -> web.Response:
        """Answer 403, and keep the first reason that this request was given."""
        why = clip_to_line(why, 300)
        question = _Question.from_request(request)
        if question not in self._refused and why not in self.refusals and len(self.refusals) < MAX_REFUSALS_KEPT:
            self._refused.add(question)
            self.refusals.append(why)
        return web.Response(status=403, text=why)

    async def replay_answer(self, request: web.BaseRequest) -> web.StreamResponse:
        """Answer an installer's HTTP request as the gateway did, or refuse it if the fetch never made it."""
        found = self._answers.get(_Question.from_request(request))
        if found is None or request.body_exists:
            asked = f"{request.url.host}{request.url.path[:80]}"
            return self.refuse_request(
                request,
                f"{asked} was not downloaded. Only the packages that the manifests and the command name are fetched; "
                "install scripts and builds see the code, so they have no network.",
            )
        answer = web.StreamResponse(status=found.status, headers=found.headers)
        await answer.prepare(request)
        with found.body.open("rb") as body:
            while chunk := body.read(_CHUNK_BYTES):
                await answer.write(chunk)
        return answer
