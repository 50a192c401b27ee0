"""The real server in its own process, between a fake Slack and a fake GitHub that holds one case's repository."""

import asyncio
import contextlib
import functools
import os
import re
import sqlite3
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from benchmarks.trial.case import Case
from benchmarks.trial.clones import copy_history
from benchmarks.trial.models import Api, Models
from tests.fakes.hosts.github import FakeGitHub
from tests.fakes.hosts.rest import Request as HostRequest
from tests.fakes.model import FakeModel, Reply, Request, reply
from tests.fakes.slack import FakeSlack
from tests.harness import Subprocess, environment

APP_ID = "41"
SLACK_PATIENCE_SECONDS = 120
BUSY_SESSIONS = """
    SELECT 1 FROM codeplot_sessions WHERE busy OR published < seq
    UNION ALL SELECT 1 FROM codeplot_inbox WHERE data IS NOT NULL
"""
# Many servers that load their code at once would each take too long.
_starting = asyncio.Lock()


@dataclass(frozen=True)
class Deployment:
    slack: FakeSlack
    github: FakeGitHub
    server: Subprocess

    def is_busy(self) -> bool:
        """Tell whether a session has something left to read, to do or to post. The card can lag behind that."""
        return bool(self.query_database(BUSY_SESSIONS))

    def query_database(self, query: str) -> list[tuple]:
        address = f"{(self.server.data_dir / 'codeplot.db').as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(query).fetchall()


@contextlib.asynccontextmanager
async def deploy_codeplot(case: Case, clone: Path, models: Models, scratch: Path) -> AsyncIterator[Deployment]:
    async with contextlib.AsyncExitStack() as stack:
        slack = await stack.enter_async_context(FakeSlack())
        # A busy machine or a slow player is no fault of either writer.
        slack.trigger_life = slack.delivery.ack_timeout = SLACK_PATIENCE_SECONDS
        slack.stream_life = float("inf")
        model = await stack.enter_async_context(FakeModel())
        github = stack.enter_context(FakeGitHub(None))
        github.refuse = functools.partial(_refuse_real_issues, github)
        settings = {**github.settings, **_install_app(github), "CODEPLOT_WEB_SEARCH": "off"}
        command = None
        if isinstance(models, Api):
            settings["ANTHROPIC_API_KEY"] = models.client.api_key
            settings["ANTHROPIC_BASE_URL"] = os.environ.get("ANTHROPIC_BASE_URL")
            settings["CODEPLOT_MODEL"] = models.model
        else:
            model.recording = False
            for role in (None, "Reader"):  # Left alone, the fake's reader would find nothing wrong.
                model.always(functools.partial(_relay_request, models, case), role)
            command = [sys.executable, "-m", "benchmarks.trial.patient_server", "serve"]
        async with _starting:
            await asyncio.to_thread(copy_history, case, clone, github.bare)
            registries = {"CODEPLOT_PYTHON_INDEX": "off", "CODEPLOT_NPM_REGISTRY": "off"}
            variables = environment(slack, model, scratch / "data", github.clone_url, **settings, **registries)
            server = Subprocess(slack, variables, scratch / "server", command)
            stack.push_async_callback(server.kill)
            await server.start(ready=lambda: slack.delivery.connections)
        yield Deployment(slack, github, server)


async def _relay_request(models: Models, case: Case, request: Request) -> Reply:
    part = "second-reader" if request.tools == ["report_problems"] else "codeplot"
    return reply(*await models.answer(part, case.name, request.body))


def _install_app(github: FakeGitHub) -> dict[str, str]:
    """Install a GitHub App, and give its settings. With it Codeplot asks the team for no token."""
    key = rsa.generate_private_key(65_537, 2_048)
    github.app = (APP_ID, key.public_key())
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return {"GITHUB_APP_ID": APP_ID, "GITHUB_APP_PRIVATE_KEY": pem.decode()}


def _refuse_real_issues(github: FakeGitHub, request: HostRequest) -> None:
    """Answer 404 for the issues that the history names. Neither writer may read them."""
    issue = re.search(r"/issues/(\d+)", request.path)
    if issue and int(issue[1]) > len(github.pulls):
        raise github.not_found()
