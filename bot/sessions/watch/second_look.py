"""The second look: the fast model reads the record and the code around each finding, and may dismiss the finding."""

import asyncio
import logging
from typing import Literal

from pydantic import BaseModel, Field

from bot.agent import budget
from bot.agent.consulting import consult_role, cut_to_bytes
from bot.agent.roles import LOOKOUT
from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.decoding import decode
from bot.errors import Problem
from bot.register.layout_records import extract_record_text
from bot.register.names import get_record_file
from bot.repository.tree import Files
from bot.wording import clip, clip_to_line
from bot.workspace.checkouts import open_main_snapshot
from storage.secrets.redaction import Redactor
from storage.values import Alert, Finding

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60
LINES_AROUND = 15
MAX_RECORD_BYTES = 16_000


class Judgement(BaseModel):
    match: int = Field(description="Its number.")
    reason: str
    verdict: Literal["breach", "dismiss"]


class JudgeFindings(BaseModel):
    """Say of each match whether it goes against the record."""

    verdicts: list[Judgement]


async def review_findings(session: Session, alert: Alert) -> Alert:
    """Have the model review an alert's findings, and return the alert with the reason on each that it dismisses.

    If the model cannot be asked, the alert is marked as unreviewed.
    """
    if not any(finding.may_be_dismissed for finding in alert.findings):
        return alert
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await budget.check_caps(session)
            tree = await open_main_snapshot(session)
            assert tree
            brief = await build_review_brief(alert, tree, session.services.redactor)
            judged: JudgeFindings = await consult_role(session, LOOKOUT, brief, {"judge_findings": JudgeFindings})
    except (Problem, TimeoutError, budget.Halt, NeedsPerson) as failure:
        log.warning("A finding is told without its second look: %s", failure)
        return alert.model_copy(update={"unreviewed": True})
    reasons = {
        each.match: clip_to_line(each.reason, 300) or "No reason."
        for each in judged.verdicts
        if each.verdict == "dismiss"
    }
    findings = []
    for number, finding in enumerate(alert.findings, 1):
        if finding.may_be_dismissed:
            finding = finding.model_copy(update={"dismissed": reasons.get(number, "")})
        findings.append(finding)
    return alert.model_copy(update={"findings": findings})


async def build_review_brief(alert: Alert, tree: Files, redactor: Redactor) -> str:
    """Write what the model is given for its second look: the record, and the code around each finding."""
    record = cut_to_bytes(await _read_record(alert, tree, redactor), MAX_RECORD_BYTES)
    matches = [
        await _describe_finding(number, finding, tree, redactor) for number, finding in enumerate(alert.findings, 1)
    ]
    return "\n\n".join([f"<record>\n{alert.record}\n\n{record}\n</record>", *matches])


async def _read_record(alert: Alert, tree: Files, redactor: Redactor) -> str:
    if alert.home:
        return alert.home.text
    file_text = await _read_redacted_text(get_record_file(alert.record), tree, redactor)
    return await asyncio.to_thread(extract_record_text, alert.record, file_text)


async def _read_redacted_text(path: str, tree: Files, redactor: Redactor) -> str:
    """Read a file's text. It is redacted whole, since an excerpt might begin in the middle of a private key."""
    return await asyncio.to_thread(redactor.redact, decode(await tree.read(path)) or "")


async def _describe_finding(number: int, finding: Finding, tree: Files, redactor: Redactor) -> str:
    """Describe a finding for the model, with the numbered lines around it."""
    try:
        lines = (await _read_redacted_text(finding.path, tree, redactor)).split("\n")
    except Problem:
        lines = []  # A forbidden file may be too large to read, and its name is the finding.
    first = max(finding.line - LINES_AROUND, 1)
    shown = enumerate(lines[first - 1 : finding.line + LINES_AROUND], first)
    code = "\n".join(f"{place}\t{clip(line.rstrip(), 200)}" for place, line in shown)
    if (rest := len(lines) - finding.line - LINES_AROUND) > 1:
        code += f"\n[The file goes on for {rest:,} lines.]"
    where = f"the new file {finding.path}"
    if finding.text:
        where = f"{finding.path}, line {finding.line}"
    facts = f"Match {number}: {where}\nThe rule says: {finding.message}\nCommit: {finding.subject}"
    return f"<match>\n{facts}\n\n{code}\n</match>"
