"""What people, clocks and other sessions do to a session. Only its worker moves these into the log."""

from collections.abc import Collection, Sequence
from typing import Literal

import sqlalchemy as sa

from storage.database import build_insert, insert_new
from storage.events import CheckedOut, Configured, FeedbackArrived, Installed, NumberTaken, ReviewMoved, Started
from storage.tables import dismissed, inbox, sessions
from storage.values import Alert, AlertOutcome, Json, Outcome, Stored, Value

REPORTS = ("status", "tasks", "debt", "help")


class Item(Stored):
    """Something that waits in a session's inbox. It is stored under its class and field names."""


class PersonItem(Item):
    """Something that a person did. Each passes the gate for guests before it is handled."""

    user: str


class Attachment(Value):
    id: str = ""
    name: str
    url: str = ""
    size: int = 0


class Begin(Item):
    """A session's first item, from which its worker writes `Started`."""

    started: Started
    discussion: bool = False
    """The session joins a thread that people were already talking in."""
    had_secret: bool = False
    attachments: list[Attachment] = []
    checkouts: list[CheckedOut] = []
    installs: list[Installed] = []
    """What a subagent takes over from its parent, with `settings`."""
    settings: Configured | None = None
    briefing: str = ""
    """What its agent is given about the session that it follows from. Its goal is then Codeplot's words."""
    alert: Alert | None = None


class Message(PersonItem):
    """A person wrote in the session's thread."""

    text: str
    """Mentions are still in the form `<@ID>`."""
    ts: str = ""
    seen: int | None = None
    """The last event that its author can have seen. It cannot answer a later question."""
    attachments: list[Attachment] = []
    had_secret: bool = False
    unseen: bool = False
    """It was not posted in the thread, as with words from a form, so Codeplot shows it there."""
    url: str = ""
    addressed: bool = False
    """It mentions the bot."""


class Control(PersonItem):
    """A person gave a command such as pause or stop, by typing it or with a button."""

    name: str
    argument: str = ""
    words: str = ""
    """What was typed, which may be an option's label too. Empty for a button, and after a `!`."""

    @property
    def asks_for_report(self) -> bool:
        """Whether it only asks how things stand. Code answers that, and the model is not sent it."""
        return self.name in REPORTS or (self.name == "autonomy" and not self.argument)


class Edit(PersonItem):
    """A message was edited, or deleted."""

    ts: str
    text: str
    """Empty if it was deleted."""
    had_secret: bool = False
    as_sent: Message | Control | None = None
    """If the edit adds the bot's mention, what the message would have been had it been sent so."""


class Response(PersonItem):
    """A click or a form, on a request."""

    request_id: str
    action: Literal[
        "choose",
        "other",
        "tick",
        "why",
        "confirm",
        "unknown",
        "refer",
        "disagree",
        "change",
        "take_edit",
        "open_vote",
        "vote",
        "close_vote",
        "approve",
        "allow_writes",
        "deny",
        "supply",
        "skip",
    ]
    option: int | None = None
    ticked: list[int] = []
    text: str = ""
    colleague: str = ""
    credential_id: str | None = None
    had_secret: bool = False


class Verdict(PersonItem):
    """A click on a draft, a run's result or a review's feedback."""

    action: Literal[
        "approve",
        "reject",
        "concern",
        "withdraw",
        "overrule",
        "publish",
        "renumber",
        "hand_off",
        "address",
        "pick",
        "remember",
    ]
    version: int
    """The number of the draft, the result, the feedback or the concern."""
    comment_id: str = ""
    reason: str = ""
    had_secret: bool = False


class Admission(PersonItem):
    """A click on the button that lets a guest take part."""

    guest: str


class BuildNews(Item):
    """The run that builds this session's document has published it."""

    text: str


class ReviewNews(Item):
    """What a poll found out about a published commit."""

    repo: str
    commit: str
    moved: ReviewMoved | None = None
    feedback: FeedbackArrived | None = None
    taken: NumberTaken | None = None
    paused: str = ""
    """Why following cannot go on."""
    was_pushed_to: bool = False
    edited_texts: dict[str, str] = {}
    """The new words of comments that were reported before, by the comment's id."""
    notices: list[str] = []
    """What the poll could not read, in words for the thread."""


class ReviewWanted(Item):
    """An open pull request may have a new head, or a review that is not yet posted."""

    channel: str
    """Whose credentials are used, and where any alert goes."""
    repo: Json
    number: int
    comment_id: str = ""
    """The review's comment, as far as the poll knows."""
    is_allowed: bool = False
    """A member lets the model read it, though its author cannot write to the repository."""


class Ruling(PersonItem):
    """A click on an alert of the drift watch."""

    how: AlertOutcome
    reason: str = ""


class Timeout(Item):
    """The deadline of a request has passed."""

    request_id: str


class Idle(Item):
    """Nothing has happened since event `seq` for so long that the session is to be archived."""

    seq: int


class DeletedText(Value):
    """A deleted message, and what marks a copy of it."""

    author: str
    texts: list[str]
    """Each of its wordings, and its files."""
    words: list[str]
    runs: list[str]
    images: list[Json] = []


class Directive(Item):
    """From a session to its subagent, or from a subagent under which a person changed the whole session."""

    change: Configured | None = None
    stop: bool = False
    said: str = ""
    """What a person wrote in the thread while the subagent waited for one."""
    erase: DeletedText | None = None
    is_quoted: bool = False
    """The message to erase is from a thread that the session has only quoted, through memory or a search."""


class AgentProgress(Item):
    """A subagent's news for its parent: what it has spent, and whether it waits for a person."""

    agent_id: str
    tokens: int
    """All that it has spent so far."""
    waiting_for: str
    dollars: float = 0


class AgentReport(Item):
    """A subagent's result, for its parent."""

    agent_id: str
    outcome: Outcome
    summary: str
    tokens: int
    dollars: float = 0


TYPES: dict[str, type[Item]] = {
    kind.type: kind for kind in [*Item.__subclasses__(), *PersonItem.__subclasses__()] if kind is not PersonItem
}


_MAX_KEYS_PER_QUERY = 500
_UNREAD = (
    sa.select(inbox.c.id, inbox.c.type, inbox.c.data)
    .where(inbox.c.session_id == sa.bindparam("session"), inbox.c.data.is_not(None))
    .order_by(inbox.c.id)
)
_DISMISSED = sa.select(dismissed.c.key).where(dismissed.c.key == sa.bindparam("key"))
_MARK_READ = inbox.update().where(inbox.c.id.in_(sa.bindparam("numbers", expanding=True)))


def add(db: sa.Connection, session_id: str, key: str, item: Item) -> bool:
    """Put an item into a session's inbox. Return False if an item with this key came before."""
    row = {"session_id": session_id, "key": key, "type": item.type, "data": item.model_dump_json()}
    return insert_new(db, inbox, row)


def add_unless_dismissed(db: sa.Connection, session_id: str, key: str, item: Item) -> bool:
    """Like `add`, but leave out a message that was deleted before it arrived."""
    if isinstance(item, Message) and is_dismissed(db, key):
        return False
    return add(db, session_id, key, item)


def list_unread(db: sa.Connection, session_id: str) -> list[tuple[int, Item]]:
    """List the items that are not in the log yet, oldest first, each with its id."""
    rows = db.execute(_UNREAD, {"session": session_id})
    return [(number, TYPES[kind].model_validate_json(data)) for number, kind, data in rows]


def dismiss(db: sa.Connection, key: str) -> bool:
    """Record that the item with this key is not wanted, so that reading its thread again does not bring it back.

    Returns False if that was recorded already.
    """
    return insert_new(db, dismissed, {"key": key})


def is_dismissed(db: sa.Connection, key: str) -> bool:
    return db.execute(_DISMISSED, {"key": key}).first() is not None


def drop(db: sa.Connection, key: str) -> str | None:
    """Keep an item from being read, also if it is yet to arrive. Return the session in whose inbox it waited."""
    dismiss(db, key)
    waiting = inbox.update().where(inbox.c.key == key, inbox.c.data.is_not(None))
    session_id: str | None = db.scalar(waiting.values(data=None).returning(inbox.c.session_id))
    return session_id


def dismiss_all(db: sa.Connection, session_id: str) -> None:
    """Dismiss the key of every item that a session has had."""
    theirs = sa.select(inbox.c.key).where(inbox.c.session_id == session_id)
    db.execute(build_insert(db, dismissed).from_select(["key"], theirs).on_conflict_do_nothing())


def find_known_keys(db: sa.Connection, keys: Collection[str]) -> set[str]:
    """Return those of the keys that were stored or dismissed."""
    wanted = list(keys)
    found: set[str] = set()
    for start in range(0, len(wanted), _MAX_KEYS_PER_QUERY):
        batch = wanted[start : start + _MAX_KEYS_PER_QUERY]
        for table in (inbox, dismissed):
            found.update(db.scalars(sa.select(table.c.key).where(table.c.key.in_(batch))))
    return found


def mark_read(db: sa.Connection, ids: Sequence[int]) -> None:
    """Empty the items, which are in the log now. Their keys stay, to know a redelivery by."""
    db.execute(_MARK_READ, {"numbers": ids, "data": None})


def list_sessions_with_unread(db: sa.Connection, front_end: str) -> list[str]:
    # The front end is looked up for each unread row, so that no planner walks all sessions instead.
    owner = sa.select(sessions.c.front_end).where(sessions.c.id == inbox.c.session_id).scalar_subquery()
    query = sa.select(inbox.c.session_id).where(inbox.c.data.is_not(None), owner == front_end).distinct()
    return list(db.scalars(query))
