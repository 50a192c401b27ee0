"""Shell commands, which run only inside the sandbox."""

import asyncio

from pydantic import BaseModel, Field

from bot.agent.autonomy import Assessment
from bot.agent.consulting import fit
from bot.agent.session import Session
from bot.agent.state.records import Call
from bot.agent.tool import READ, WRITE, Tool
from bot.errors import Problem
from bot.repository.checkouts import Checkout
from bot.tools.drivers.command_risk import rate
from bot.tools.drivers.sandbox import Sandbox
from bot.tools.editing import DELETE, why_not_mine
from bot.tools.workspace import checkout_of, locate, page_size, save

ENDINGS = {"time": "It was ended at the limit of 10 minutes.", "output": "It was ended at the limit of 1 MB of output."}


class RunCommand(BaseModel):
    command: str = Field(min_length=1, max_length=20_000)
    checkout: str | None = Field(None, description="`@name`, to run in a repository that git_clone added.")


def shell_tool(sandbox: Sandbox) -> Tool[RunCommand]:
    async def run(session: Session, _: Call, arguments: RunCommand) -> str:
        name = _checkout_name(session, arguments)
        checkout = await checkout_of(session, name)
        before = await _others_files(session, name, checkout)
        result = await sandbox.run(arguments.command, checkout.path, writable=_writable(session))
        output = fit(await asyncio.to_thread(session.services.redactor.redact, result.output), page_size(session))
        report = (
            f"{ENDINGS[result.ended_by] if result.ended_by else f'Exit code {result.exit_code}.'}\n{output}".strip()
        )
        try:
            if touched := before ^ await _others_files(session, name, checkout):
                raise Problem(why_not_mine(session, name, min(touched)[0]))
            await save(session, name, checkout)
        except Problem as problem:
            raise Problem(f"{report}\n\nThe command's changes to files were undone. {problem}") from None
        if result.ended_by:
            raise Problem(report)
        return report

    description = (
        "Run a shell command at the root of the checkout, in a sandbox with no network and no git history. "
        "Only programs that are already installed work. Changes to files that you may write are kept."
    )
    return Tool("run_command", description, RunCommand, WRITE, run, _assess)


async def _assess(session: Session, arguments: RunCommand) -> Assessment:
    checkout = await checkout_of(session, _checkout_name(session, arguments))
    risk = rate(arguments.command)
    effects = (WRITE if _writable(session) else READ) if risk == "medium" else DELETE
    shown = f"# In {arguments.checkout}\n{arguments.command}" if arguments.checkout else arguments.command
    return Assessment(effects, shown, "sh", await checkout.digest(None), high_risk=risk == "high")


async def _others_files(session: Session, name: str, checkout: Checkout) -> set[tuple[str, str]]:
    """Each changed file that this agent may not write, with what it now holds."""
    if not (session.state.started.assignment or session.state.plan.running_agents):
        return set()
    return {(path, held) for path, held in (await checkout.versions()).items() if why_not_mine(session, name, path)}


def _checkout_name(session: Session, arguments: RunCommand) -> str:
    return locate(session, f"@{arguments.checkout.strip('@/')}" if arguments.checkout else "")[0]


def _writable(session: Session) -> bool:
    assignment = session.state.started.assignment
    return assignment is None or bool(assignment.files)
