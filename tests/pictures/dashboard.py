"""Redraws docs/pictures/dashboard.png from a made-up archive: `uv run python -m tests.pictures.dashboard`.

Given a folder, it draws there instead: archives of each size, for a desktop and a phone, light and dark.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from PIL import Image

from bot.sessions.archive.dashboard.report import build_report
from bot.sessions.archive.selection import Selection
from storage import schema
from storage.database import Database
from storage.secrets.redaction import Redactor
from tests.browser import open_browser
from tests.busy_team import record_team
from tests.harness import ROOT

DAYS_BY_SESSIONS = {0: 1, 5: 6, 20_000: 700}


def write_dashboard(folder, sessions, days):
    async def fill():
        db = Database(None, folder)
        await db.write(schema.upgrade)
        await db.write(record_team, sessions, days)
        await db.close()

    asyncio.run(fill())
    page = folder / "dashboard.html"
    page.write_text(build_report(None, folder, Selection(), Redactor()).html, "utf-8")
    return page


def main(review=None):
    with tempfile.TemporaryDirectory() as folder, open_browser() as tab:
        if review is None:
            picture = ROOT / "docs/pictures/dashboard.png"
            tab.open(write_dashboard(Path(folder), 1_400, 150), 1180)
            tab.photograph(picture, down_to="#chart-3")
            Image.open(picture).convert("RGB").quantize(256).save(picture, optimize=True)
            return
        Path(review).mkdir(parents=True, exist_ok=True)
        for sessions, days in DAYS_BY_SESSIONS.items():
            page = write_dashboard(Path(folder, str(sessions)), sessions, days)
            for width in (1280, 360):
                for scheme in ("light", "dark"):
                    tab.open(page, width, scheme)
                    tab.photograph(Path(review, f"{sessions}-{width}-{scheme}.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
