"""The writer that Codeplot is compared with: a general coding agent, with a shell and the same team to ask."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, Field

from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.clones import make_work_tree
from benchmarks.trial.models import Conversation, Models, read_prompt
from benchmarks.trial.team import Say, Team
from benchmarks.trial.work import PullRequest, Turn, Work, collect_pull_request
from bot.sandbox.bubblewrap import Sandbox, probe_sandbox
from tests.fakes.git_repos import git

MAX_STEPS = 100
MAX_OUTPUT_CHARACTERS = 30_000
COMMAND_SECONDS = 120
TASKS = {
    "dev": "The team has a technical decision to make. The document is its decision record (ADR).",
    "pm": "The team wants a feature. The document is its product requirements document (PRD).",
    "write-down": "The team has made a decision in a discussion. The document is its decision record (ADR).",
}


class Shell(BaseModel):
    """Run a bash command in the checkout, at /workspace. It has no network. You may write files; .git is read-only."""

    command: str


class AskTeam(BaseModel):
    """Post a message in the team's chat, and wait for the answer."""

    message: str


class OpenPullRequest(BaseModel):
    """Commit all that you changed in the checkout, and open a pull request with it. This ends your work."""

    title: str = Field(min_length=1)
    description: str
    commit_message: str = Field(pattern=r"\S")
    message: str = Field(description="What to tell the team, in its chat.")


class GeneralWriter:
    def __init__(self, case: Case, models: Models, sandbox: Sandbox, tree: Path) -> None:
        self._case = case
        self._sandbox = sandbox
        self._tree = tree
        tools = {"shell": Shell, "ask_team": AskTeam, "open_pull_request": OpenPullRequest}
        self._conversation = Conversation(models, "general", case.name, [read_prompt("general")], tools)
        self._team = Team(case, models)
        self._outcomes: list[str] = []
        self._turns: list[Turn] = []

    async def write(self) -> Work:
        today = datetime.now(UTC).date()
        task = f"{TASKS[self._case.kind]} Today is {today}. From the team's chat:\n\n{self._case.opening}"
        calls = await self._conversation.send(task)
        for _ in range(MAX_STEPS):
            results = []
            for call in calls:
                match call:
                    case Shell():
                        results.append(await self._run_command(call.command))
                    case AskTeam():
                        results.append(await self._ask_team(call.message))
                    case OpenPullRequest() if self._has_new_file():
                        self._turns.append(Turn(act="shown", text=call.message))
                        return Work(pull_request=self._open_pull_request(call), turns=self._turns)
                    case OpenPullRequest():
                        results.append("Not opened: the checkout has no new file. Write the document first.")
            calls = await self._conversation.send(results=results)
        raise TrialError(f"The general agent opened no pull request in {MAX_STEPS} steps.")

    async def _run_command(self, command: str) -> str:
        result = await self._sandbox.run(command, self._tree, timeout=COMMAND_SECONDS)
        output = result.output[:MAX_OUTPUT_CHARACTERS]
        if output != result.output:
            output += f"\n[Cut after {MAX_OUTPUT_CHARACTERS:,} characters.]"
        return f"{output}\n[exit {result.exit_code}]"

    async def _ask_team(self, message: str) -> str:
        self._turns.append(Turn(act="shown", text=message))
        news = f"The assistant:\n{message}"
        answers: list[str] = []
        while not answers:
            actions = await self._team.choose_actions(news, self._outcomes)
            self._outcomes = []
            for action in actions:
                if isinstance(action, Say):
                    answers.append(action.text)
                    self._outcomes.append("Done.")
                else:
                    self._outcomes.append("Not done: there is no button or form here.")
            news = "Type your answer."
        self._turns += [Turn(act="typed", text=answer) for answer in answers]
        return "\n\n".join(f"Ana: {answer}" for answer in answers)

    def _has_new_file(self) -> bool:
        return bool(git(self._tree, "ls-files", "--others", "--exclude-standard"))

    def _open_pull_request(self, call: OpenPullRequest) -> PullRequest:
        git(self._tree, "add", "--all")
        git(self._tree, "commit", "--quiet", "--message", call.commit_message)
        return collect_pull_request(self._tree, self._case.commit, "HEAD", call.title, call.description)


async def write_with_general_agent(case: Case, clone: Path, models: Models, scratch: Path) -> Work:
    sandbox = await probe_sandbox("auto", [], [])
    if isinstance(sandbox, str):
        raise TrialError(f"The general agent can have no shell: {sandbox}.")
    tree = await asyncio.to_thread(make_work_tree, case, clone, scratch / "checkout")
    return await GeneralWriter(case, models, sandbox, tree).write()
