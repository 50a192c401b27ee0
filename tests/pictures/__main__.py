"""Redraws docs/pictures from the blocks that the real server sends: `uv run python -m tests.pictures`.

It needs Node, npm, Chromium and a colour emoji font, such as Noto Color Emoji. The blocks are drawn by
slack-blocks-to-jsx, which is close to Slack and is not Slack.
"""

import argparse
import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fakes.git_http import GitHttpServer
from tests.fakes.slack.content import View
from tests.harness import ROOT, SHOP
from tests.scripted.interview import interview
from tests.scripted.runs import run, token_request
from tests.scripted.stage import Audience, staged
from tests.scripted.team import deciding, keeping, writing_down

HERE = Path(__file__).parent
PACKAGES = ["slack-blocks-to-jsx@1.1.1", "react@18.3.1", "react-dom@18.3.1", "@fontsource/lato@5.3.0"]
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
WIDTHS = {"desktop": 820, "phone": 390}
# A picture is scenes side by side, each with its width.
PICTURES = {
    "interview": [("facts", 540), ("drafted", 560)],
    "token": [("refused", 500), ("form", 440)],
    "run": [("reviewed", 520), ("approving", 650)],
    "deciding": [("voting", 540), ("signing", 560)],
    "keeping": [("guide", 540), ("alert", 540)],
    "home": [("home", 820)],
}


class Camera(Audience):
    def __init__(self):
        self.scenes = {}

    async def scene(self, name, *surfaces):
        self.scenes[name] = [describe(surface) for surface in surfaces]


def describe(surface):
    data = surface.data
    if isinstance(surface, View):
        return data
    name = surface.username or surface.names[surface.user]
    return {**data, "name": name, "from_bot": surface.from_bot, "is_root": surface.ts == surface.root_ts}


async def play():
    """The scenes by name, and the workspace's names by id."""
    camera, token = Camera(), "a-token-for-the-pictures"
    with GitHttpServer() as host:
        host.tokens.add(token)
        url = host.add("acme/shop", SHOP, private=True)
        async with staged(camera, CODEPLOT_ALLOWED_REPOS=host.origin, CODEPLOT_POLL_INTERVAL="0.2s") as stage:
            await interview(stage)
            await run(stage)
            await token_request(stage, url, token)
            await camera.scene("home", await stage.slack.ana.open_home())
            await deciding(stage)
            await writing_down(stage)
            await keeping(stage)
            return camera.scenes, stage.slack.names


def shots_of(scenes, review):
    wanted = {ROOT / "docs/pictures" / f"{name}.png": columns for name, columns in PICTURES.items()}
    if review:
        review.mkdir(parents=True, exist_ok=True)
        wanted |= {review / f"{name}.png": [(name, width) for width in WIDTHS.values()] for name in scenes}
    return [
        {"path": str(path.resolve()), "columns": [{"surfaces": scenes[name], "width": px} for name, px in columns]}
        for path, columns in wanted.items()
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.pictures", description=__doc__)
    parser.add_argument("--review", type=Path, metavar="FOLDER", help="also draw every scene, for desktop and phone")
    review = parser.parse_args().review
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not (browser and shutil.which("node") and shutil.which("npm")):
        sys.exit("The pictures need Node, npm and Chromium on PATH.")
    scenes, names = asyncio.run(play())
    shots = shots_of(scenes, review)
    with tempfile.TemporaryDirectory(prefix="codeplot-pictures-") as folder:
        quietly = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error"]
        subprocess.run(["npm", "install", "--prefix", folder, *quietly, *PACKAGES], check=True)
        for name in ("page.mjs", "page.css", "shoot.mjs"):
            shutil.copy(HERE / name, folder)  # Node looks for packages beside the script.
        job = json.dumps({"browser": browser, "names": names, "shots": shots})
        subprocess.run(["node", "shoot.mjs"], input=job, text=True, cwd=folder, check=True)
    print(*(shot["path"] for shot in shots), sep="\n")


if __name__ == "__main__":
    main()
