"""What a look of the watch comes to. Each alert becomes a session, which shows it once and takes its clicks."""

import uuid
from functools import partial

from pydantic import BaseModel

from bot.agent.kinds import WATCH
from bot.agent.redacting import redact_value
from bot.agent.services import Services
from bot.repository.reading.snapshot import Snapshot
from bot.sessions.polling import PollResult
from bot.sessions.start.create import derive_session_id
from bot.sessions.watch import alerts
from bot.wording import clip
from storage import events as ev
from storage import inbox, sessions
from storage.database import Connection
from storage.polls import Poll
from storage.sessions import SessionRow
from storage.values import Alert, Person

CODEPLOT = Person(id="codeplot", name="Codeplot")
MAX_ALERTS = 5
"""From one look. The rest are named in one notice."""
FAILURES_BEFORE_SAYING = 5


def build_watch_key(channel: str) -> str:
    """Return the key under which a channel's watch is stored among the polls."""
    return f"watch:{channel}"


def build_result(
    services: Services,
    poll: Poll,
    cursor: BaseModel,
    new_alerts: list[Alert],
    snapshot: Snapshot | None = None,
    changed: bool = False,
) -> PollResult:
    """Build a poll's result, which stores the cursor and starts a session for each alert."""
    if rest := new_alerts[MAX_ALERTS:]:
        names = clip("\n".join(f"• {alert.record_name} {alert.text}".rstrip() for alert in rest), 2_000)
        text = (
            f"So as not to flood the channel, these get no message of their own. `codeplot check` has details.\n{names}"
        )
        new_alerts = [*new_alerts[:MAX_ALERTS], alerts.build_notice(text)]
    begins = [build_alert_session(services, poll.subject["channel"], alert, snapshot) for alert in new_alerts]
    writes = [partial(store_alert_session, row=row, begin=begin) for row, begin in begins]
    return PollResult(cursor.model_dump(), changed=changed, writes=writes, wake=[row.id for row, _ in begins])


def build_alert_session(
    services: Services, channel: str, alert: Alert, snapshot: Snapshot | None
) -> tuple[SessionRow, inbox.Begin]:
    """Build the row and the first inbox item of an alert's session."""
    repo = snapshot.repo.model_dump() if snapshot else None
    started = ev.Started(
        agent=WATCH, owner=CODEPLOT, goal=alert.title, repo=repo, autonomy=services.settings.autonomy, unprompted=True
    )
    checkouts = []
    if snapshot and repo and snapshot.commit:
        checkouts.append(
            ev.CheckedOut(name=snapshot.repo.name.rpartition("/")[2], repo=repo, commit=snapshot.commit, files=0)
        )
    # The poll's cursor is what makes an alert once, so the id need only be new.
    row = SessionRow(
        id=derive_session_id(str(uuid.uuid4())),
        front_end=services.front_end.name,
        agent=WATCH,
        channel=channel,
        owner=CODEPLOT.id,
    )
    return row, inbox.Begin(started=started, checkouts=checkouts, alert=redact_value(alert, services.redactor))


def store_alert_session(db: Connection, row: SessionRow, begin: inbox.Begin) -> None:
    sessions.create(db, row)
    inbox.add(db, row.id, f"alert:{row.id}", begin)
