"""Codeplot as a writer: the team talks to it in a Slack thread, and its first draft is published unchanged."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.codeplot_server import SLACK_PATIENCE_SECONDS, Deployment, deploy_codeplot
from benchmarks.trial.models import Models
from benchmarks.trial.screen import Screen, assign_entries
from benchmarks.trial.team import Click, Form, Say, Team
from benchmarks.trial.work import Turn, Work, collect_pull_request
from tests.fakes.slack import forms
from tests.fakes.slack.content import Message
from tests.fakes.slack.workspace import Thread

POLL_SECONDS = 0.2
QUIET_SECONDS = 1.0
CONTROL_SECONDS = 15
"""How long something that the team expects may take to appear, while the server seems idle."""
APPROVE_OR_NOT = (
    "(The draft is finished, and is published as it is. Click Approve first if your team has made this decision. Click "
    "Publish without approving only if your notes say that it is still a proposal.)"
)


class ImpossibleAction(Exception):
    """The team tried something that the screen does not offer."""


class CodeplotWriter:
    def __init__(self, case: Case, models: Models, deployment: Deployment, thread: Thread) -> None:
        self._case = case
        self._deployment = deployment
        self._ana = deployment.slack.ana
        self._screen = Screen(self._ana, thread)
        self._team = Team(case, models)

    async def write(self) -> Work:
        outcomes: list[str] = []
        while True:
            news = await self._wait_for_news()
            if draft := self._find_finished_draft():
                actions = await self._team.choose_actions(f"{news}\n\n{APPROVE_OR_NOT}", outcomes)
                if any(isinstance(action, Click) and action.label.startswith("Approve") for action in actions):
                    await self._ana.click(draft, "Approve")
                    await self._wait_until_idle()
                return await self._publish(draft)
            actions = await self._team.choose_actions(news or "Nothing new. The assistant waits for you.", outcomes)
            outcomes = await self._perform_all(actions)

    async def _wait_for_news(self) -> str:
        """Give what is new once the session needs a person. A server that is short of CPU may not have begun yet."""
        deadline = time.monotonic() + CONTROL_SECONDS
        while True:
            await self._wait_until_idle()
            news = self._screen.read_news()
            if news or time.monotonic() > deadline:
                return news

    async def _wait_until_idle(self) -> None:
        """Wait until the session has needed a person for a moment. The model may take as long as it likes."""
        idle_since = time.monotonic()
        while time.monotonic() - idle_since < QUIET_SECONDS:
            await asyncio.sleep(POLL_SECONDS)
            if self._deployment.server.process.returncode is not None:
                raise TrialError(f"The server ended:\n{self._deployment.server.log[-2_000:]}")
            if self._deployment.is_busy():
                idle_since = time.monotonic()

    def _find_finished_draft(self) -> Message | None:
        """Give the draft that may be published, unless a question is open."""
        thread = self._screen.thread
        if "Waiting for an answer" in thread.card.text:
            return None
        return next((message for message in reversed(thread.messages) if "Publish" in message.buttons), None)

    async def _publish(self, draft: Message) -> Work:
        github = self._deployment.github
        await self._ana.click(self._find_finished_draft() or draft, "Publish")
        await _wait_briefly(lambda: bool(github.pulls))
        await self._wait_until_idle()
        news = self._screen.read_news()
        if not github.pulls:
            raise TrialError(f"Publish opened no pull request:\n{news}")
        pull = github.pull()
        pull_request = collect_pull_request(github.bare, self._case.commit, pull.branch, pull.title, pull.body)
        return Work(pull_request=pull_request, turns=self._screen.turns)

    async def _perform_all(self, actions: list[BaseModel]) -> list[str]:
        """Perform the team's actions in order, up to the first that is impossible, and say how each went."""
        outcomes = []
        for action in actions:
            try:
                await self._perform(action)
            except (ImpossibleAction, AssertionError) as error:  # The fake Slack asserts what a person can do.
                outcomes.append(f"Not done: {error}")
                break
            outcomes.append("Done.")
        return outcomes + ["Not tried."] * (len(actions) - len(outcomes))

    async def _perform(self, action: BaseModel) -> None:
        match action:
            case Say():
                self._ana.modals.clear()
                await self._ana.say(self._screen.thread, action.text)
                self._screen.turns.append(Turn(act="typed", text=action.text))
            case Click():
                await self._click(action)
            case Form():
                await self._submit_form(action)

    async def _click(self, click: Click) -> None:
        def has_label() -> bool:
            message = self._screen.find_message(click.message)
            return bool(message) and any(label.startswith(click.label) for label, *_ in message.controls)

        await _wait_briefly(has_label)  # An earlier click of the same reply may be what adds the button.
        message = self._screen.find_message(click.message)
        if message is None:
            raise ImpossibleAction(f"there is no message {click.message}.")
        values, for_form = assign_entries(message, click)
        await self._ana.click(message, click.label, values)
        label = forms.pick(click.label, [(label, label) for label, *_ in message.controls])
        self._screen.turns.append(Turn(act="clicked", text=f"{label}, under “{_quote_start(message)}”"))
        ticked = [tick for tick in click.ticks if tick not in for_form.ticks]
        self._record_entries(Form(ticks=ticked, text=click.text.removeprefix(for_form.text)))
        if for_form.ticks or for_form.text:
            await self._submit_form(for_form)

    async def _submit_form(self, entries: Form) -> None:
        await _wait_briefly(lambda: bool(self._screen.open_form and self._screen.open_form.inputs))
        form = self._screen.open_form
        if form is None:
            raise ImpossibleAction("no form is open, so your ticks and text went nowhere.")
        self._screen.read_form()
        values, left_over = assign_entries(form, entries)
        if left_over.ticks or left_over.text:
            raise ImpossibleAction(f"the form has no place for {left_over.ticks or 'text'}.")
        receipt = await self._ana.submit(form, values)
        if receipt.errors:
            raise ImpossibleAction(f"the form says {receipt.errors}")
        self._record_entries(entries)

    def _record_entries(self, entries: Form) -> None:
        self._screen.turns += [Turn(act="clicked", text=tick) for tick in entries.ticks]
        if entries.text:
            self._screen.turns.append(Turn(act="typed", text=entries.text))


def _quote_start(message: Message) -> str:
    return " ".join(message.text.split()[:16]) + "…"


async def _wait_briefly(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + CONTROL_SECONDS
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)


async def start_session(case: Case, deployment: Deployment) -> Thread:
    slack = deployment.slack
    if not case.thread:
        return await slack.ana.start(f"{case.kind} {case.goal}", timeout=SLACK_PATIENCE_SECONDS)
    people = {person.name: person for person in slack.people.values()}
    first, *others = case.thread
    thread = (await people[first.who].say(slack.general, first.text)).message.thread
    for remark in others:
        await people[remark.who].say(thread, remark.text)
    await slack.ana.say(thread, f"{slack.mention} {case.goal}")
    await thread.until(lambda: thread.card, "a card", SLACK_PATIENCE_SECONDS)
    return thread


async def write_with_codeplot(case: Case, clone: Path, models: Models, scratch: Path) -> Work:
    async with deploy_codeplot(case, clone, models, scratch) as deployment:
        thread = await start_session(case, deployment)
        return await CodeplotWriter(case, models, deployment, thread).write()
