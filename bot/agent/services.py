"""What a session works with, and what it needs from the front end that it is held in."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from cachetools import LRUCache

from bot.agent.context.turns import Context
from bot.agent.model_client import ModelClient
from bot.agent.state.session_state import State
from bot.agent.tool import Tool
from bot.repository.clones.checkout_store import Checkouts
from bot.repository.clones.mirrors import Mirrors
from bot.repository.reading.repomix import Packer
from bot.settings.schema import Settings
from storage.database import Database
from storage.events import Entry
from storage.inbox import Attachment, Message
from storage.secrets.redaction import Redactor
from storage.secrets.vault import Vault
from storage.sessions import SessionRow
from storage.values import Person

WARM_SESSIONS = 128
"""Several times as many as Slack's rate limits let be in progress at once. Of short ones, more are kept."""
LONG_SESSION_EVENTS = 80
"""A session with fewer events takes that much less of the room for warm sessions."""
TOKENS_PER_EVENT = 400
"""A context of so many tokens takes about as much memory as an event."""

ShowPreview = Callable[[Callable[[], str]], None]
"""Is called each time the text grows, with a way to get all of it. Getting it costs a redaction."""


def build_session_cache(count_events: Callable[[Any], int]) -> LRUCache[Any, Any]:
    """Build a cache for what was read of recent sessions.

    It holds `WARM_SESSIONS` long ones, or up to four times as many short ones.
    """

    def weigh_entry(kept: Any) -> int:
        return min(max(count_events(kept), LONG_SESSION_EVENTS // 4), LONG_SESSION_EVENTS)

    return LRUCache(WARM_SESSIONS * LONG_SESSION_EVENTS, getsizeof=weigh_entry)


def _estimate_size_in_events(kept: tuple[object, State, Context]) -> int:
    _, state, context = kept
    return max(state.seq, context.used_tokens // TOKENS_PER_EVENT)


@dataclass(frozen=True)
class EarlierMessage:
    """A message of the thread from before the session started."""

    message: Message
    app: str = ""
    """The name of the app or webhook that posted it, if no person did."""
    starts_session: bool = False


class FrontEndUnavailable(Exception):
    """The front end cannot be reached. The inbox keeps what was sent, and it is taken up again."""


class FrontEnd(Protocol):
    """Where people meet a session: Slack or the terminal."""

    name: str
    """Sessions record it, and only a front end of that name works on them."""

    async def look_up_person(self, user: str) -> Person:
        """Look up the person who has this user id."""

    async def may_act_in_channel(self, user: str, channel: str) -> bool:
        """Whether a user may act in a channel. One who has left a private one may still have its buttons on screen."""

    async def download_attachment(self, attachment: Attachment) -> bytes:
        """Download an attached file. Raises Problem if it cannot be had."""

    async def read_discussion(self, row: SessionRow) -> list[EarlierMessage]:
        """Read what was said in the thread before the session started."""

    async def fetch_missed_messages(self, row: SessionRow, /) -> None:
        """Put into the inbox what was said in the thread and never arrived."""

    def build_link(self, channel: str, thread: str | None) -> str | None:
        """Build a link to a thread, if this front end has links."""

    def open_preview(self, row: SessionRow, state: State) -> AbstractAsyncContextManager[ShowPreview]:
        """Open a place in which the model's text is shown while it is written."""

    async def handle_new_entries(self, row: SessionRow, entries: Sequence[Entry]) -> None:
        """Take notice that the log has grown by these entries. This must not wait for people to see them."""


@runtime_checkable
class KnowsChannels(Protocol):
    """A front end with several channels, some of whose threads may be quoted in others."""

    async def list_quotable_channels(self, channel: str) -> set[str]:
        """List the channels whose threads may be quoted in this one."""


class Dispatcher(Protocol):
    """Hands work to workers. A key names the work, such as a session by its id."""

    async def wake(self, key: str) -> None:
        """Have the work for this key done soon, and never twice at once."""

    async def sweep(self, keys: Collection[str]) -> None:
        """Wake those of the keys whose wake may have been lost."""


@dataclass
class Services:
    """What all the sessions of a process share."""

    settings: Settings
    db: Database
    redactor: Redactor
    vault: Vault
    model: ModelClient
    mirrors: Mirrors
    packer: Packer
    checkouts: Checkouts
    tools: dict[str, Tool[Any]]
    no_shell_reason: str = ""
    """Why there is no shell tool, if there is none."""
    waits_out_outages: bool = False
    """A step that cannot be stored is held until it can be, instead of failing."""
    closing: bool = False
    front_end: FrontEnd = field(init=False)
    workers: Dispatcher = field(init=False)
    cached_sessions: LRUCache[str, tuple[object, State, Context]] = field(
        default_factory=lambda: build_session_cache(_estimate_size_in_events)
    )
    """Recent sessions' identities and what was last read of them, so that a turn reads only the end of the log."""
