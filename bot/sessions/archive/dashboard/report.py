"""The job that makes the figures and the dashboard for the server. It runs in a process of its own."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from bot.sessions.archive.dashboard.headlines import Headline, list_headlines
from bot.sessions.archive.dashboard.page import render_dashboard
from bot.sessions.archive.selection import Selection
from bot.sessions.archive.statistics import Statistics, compute_statistics
from storage.database import Database
from storage.secrets.redaction import Redactor
from storage.values import Json


class Report(NamedTuple):
    headlines: list[Headline]
    figures: Json
    html: str


def build_report(database_url: str | None, data_dir: Path, selection: Selection, redactor: Redactor) -> Report:
    """Open the database, count the selected sessions and render their dashboard."""

    async def read() -> Statistics:
        db = Database(database_url, data_dir)
        try:
            return await db.read(compute_statistics, selection)
        finally:
            await db.close()

    statistics = asyncio.run(read())
    return Report(list_headlines(statistics), statistics.figures, render_dashboard(statistics, selection, redactor))
