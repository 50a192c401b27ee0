"""The operator's log. Each line is redacted last of all, tracebacks included."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from storage.secrets.redaction import Redactor

session_id: ContextVar[str] = ContextVar("session_id", default="")

# Below WARNING these log whole payloads, which can hold a token from a form before the redactor has learnt it.
QUIET = (
    *("slack_bolt", "slack_sdk", "anthropic", "httpx", "httpx2", "httpcore", "httpcore2", "mcp", "aiohttp"),
    *("sqlalchemy", "alembic", "apscheduler", "procrastinate", "psycopg", "asyncio", "filelock", "markdown_it"),
)


class Formatter(logging.Formatter):
    def __init__(self, redactor: Redactor, *, as_json: bool) -> None:
        super().__init__()
        self._redactor, self._as_json = redactor, as_json

    def format(self, record: logging.LogRecord) -> str:
        message = self._redactor.redact(super().format(record))
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        session = session_id.get()
        if self._as_json:
            line = {"time": moment, "level": record.levelname.lower(), "logger": record.name, "message": message}
            return json.dumps({**line, "session": session} if session else line)
        return f"{moment} {record.levelname:<7} {record.name}{f' session={session}' if session else ''} {message}"


def quieten_libraries() -> None:
    for name in QUIET:
        logging.getLogger(name).setLevel(logging.WARNING)


def configure(redactor: Redactor, level: str, log_format: str, handler: logging.Handler | None = None) -> None:
    handler = handler or logging.StreamHandler(sys.stderr)
    handler.setFormatter(Formatter(redactor, as_json=log_format == "json"))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    quieten_libraries()
