"""Detecting a pooler that gives each transaction another connection, and so loses session settings."""

import secrets
from typing import Any

import sqlalchemy as sa

NOTIFICATION_TIMEOUT_SECONDS = 2


def has_lasting_sessions(engine: sa.Engine) -> bool:
    """Whether a connection keeps its session from one transaction to the next.

    It tries a LISTEN and a NOTIFY. Behind a pooler in transaction mode, the notification is silently lost.
    """
    channel = f"codeplot_probe_{secrets.token_hex(8)}"
    with engine.connect() as listener, engine.connect() as sender:
        for connection, command in ((listener, "LISTEN"), (sender, "NOTIFY")):
            connection.exec_driver_sql(f"{command} {channel}")
            connection.commit()
        driver: Any = listener.connection.driver_connection
        received = list(driver.notifies(timeout=NOTIFICATION_TIMEOUT_SECONDS, stop_after=1))
        listener.exec_driver_sql(f"UNLISTEN {channel}")
        listener.commit()
    return bool(received)
