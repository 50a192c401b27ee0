"""The operator's log. Each line is redacted last of all, tracebacks included."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from storage.secrets.redaction import Redactor

session_id: ContextVar[str] = ContextVar("session_id", default="")

# Below WARNING these log whole payloads, which can hold a token from a form before the redactor has learnt it.
QUIET_LIBRARIES = (
    *("slack_bolt", "slack_sdk", "anthropic", "httpx", "httpx2", "httpcore", "httpcore2", "mcp", "aiohttp"),
    *("sqlalchemy", "alembic", "apscheduler", "procrastinate", "psycopg", "asyncio", "filelock", "markdown_it"),
)


class Formatter(logging.Formatter):
    def __init__(self, redactor: Redactor, *, as_json: bool) -> None:
        super().__init__()
        self._redactor = redactor
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message = self._redactor.redact(super().format(record))
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        session = session_id.get()
        if self._as_json:
            line = {"time": moment, "level": record.levelname.lower(), "logger": record.name, "message": message}
            if session:
                line["session"] = session
            return json.dumps(line)
        origin = record.name
        if session:
            origin += f" session={session}"
        return f"{moment} {record.levelname:<7} {origin} {message}"


def quieten_libraries() -> None:
    for name in QUIET_LIBRARIES:
        logging.getLogger(name).setLevel(logging.WARNING)


def configure(redactor: Redactor, level: str, log_format: str, handler: logging.Handler | None = None) -> None:
    """Send the log, redacted, to the handler or else to standard error."""
    handler = handler or logging.StreamHandler(sys.stderr)
    handler.setFormatter(Formatter(redactor, as_json=log_format == "json"))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    quieten_libraries()
