"""At the stop: run the guards on all that has changed since the session began, and send the agent back once."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bot.coding_agents.delivery import DATA_NOTICE, clip_to_bytes, count_fitting_lines, format_data_line
from bot.coding_agents.hook.answer import Answer, describe_failure
from bot.coding_agents.hook.event import Event
from bot.coding_agents.hook.session import Session, StartingPoint
from bot.coding_agents.hook.starting_point import find_head, narrow_change
from bot.coding_agents.hook.work_trees import WorkTree, find_work_trees
from bot.errors import Problem
from bot.guards.working_tree import check_since_commits
from bot.repository.reading.personal_git import open_work_tree
from bot.repository.reading.working_files import WorkingFiles
from bot.repository.tree import decode_path
from bot.wording import clip, format_count

if TYPE_CHECKING:
    from bot.guards.check import CheckReport

_MAX_RETURNS_IN_A_ROW = 3
"""Codex obeys without end, and an agent may keep rewording a breach."""


class Finding(NamedTuple):
    key: tuple[str, ...]
    """What makes it the same finding at a later stop, when its line may have moved."""
    line: str
    base: str


def answer_stop(event: Event, trees: list[WorkTree]) -> Answer:
    """Check the work trees of the agent's folder, and the others in which it has edited."""
    home = Session(trees[-1], event)
    edited = [tree for root in home.list_edited_roots() for tree in find_work_trees(root)[:1] if tree.root == root]
    findings: list[Finding] = []
    remarks = []
    for tree in dict.fromkeys([*trees, *edited]):
        try:
            base, report = _check_since_start(Session(tree, event))
        except Problem as problem:
            remarks.append(describe_failure(str(problem)))
            continue
        folder = ""
        if tree.root != event.folder:
            folder = f"{tree.root}/"
        findings += _list_findings(report, tree, folder, base)
        if report.failures:
            remarks.append(describe_failure(clip(" ".join(map(str, report.failures)), 1_000)))
        remarks += [f"Codeplot: {note}" for note in report.notes if _is_worth_telling(report, note, home)]

    if not event.fields.get("stop_hook_active"):
        home.returns.clear()
    new = [finding for finding in findings if not home.told.has(*finding.key)]
    if new and any(home.returns.add(str(number)) for number in range(_MAX_RETURNS_IN_A_ROW)):
        for finding in new:
            home.told.add(*finding.key)
        return Answer(_format_findings(new), "\n".join(remarks))
    if findings:
        count = format_count(len(findings), "finding")
        remarks.append(f"Codeplot: the guards still have {count}. See `{_format_command(findings)}`.")
    return Answer(for_person="\n".join(remarks))


def _check_since_start(session: Session) -> "tuple[str, CheckReport]":
    """Check a work tree against its starting point or, if no hook has saved one, against HEAD."""
    start = session.load_start()
    with open_work_tree(Path(session.tree.root)) as git:
        if start is None:
            start = StartingPoint(find_head(git), {})
            session.save_start(start)
        version = WorkingFiles(git)
        narrow = partial(narrow_change, session, start, version)
        return start.commit, check_since_commits(git, version, [start.commit], offline=True, narrow=narrow)


def _is_worth_telling(report: "CheckReport", note: str, home: Session) -> bool:
    """Whether a note says, for the first time, what the session did to the guards, such as to waive one."""
    return note in report.news and home.told.add(note)


def _list_findings(report: "CheckReport", tree: WorkTree, folder: str, base: str) -> list[Finding]:
    findings = []
    repeats: Counter[tuple[str, ...]] = Counter()
    for breach in report.breaches:
        fields = {"guard": clip_to_bytes(breach.guard.message, 250), "record": clip_to_bytes(breach.record.name, 200)}
        for hit in breach.hits:
            key = (tree.root, breach.guard.name, hit.path, hit.text)
            repeats[key] += 1
            place = f"{clip_to_bytes(folder + decode_path(hit.path), 250)}:{hit.line}"
            findings.append(Finding((*key, str(repeats[key])), format_data_line({"at": place} | fields), base))
    return findings


def _format_findings(findings: list[Finding]) -> str:
    lines = [finding.line for finding in findings]
    shown = lines[: count_fitting_lines(lines)]
    opening = (
        "Codeplot: changes since this session began break the guards of the team's decisions. Mend them, or tell the "
        "user why a decision no longer fits or the change is not yours. Leave the guards as they are."
    )
    text = "\n".join([f"{opening} {DATA_NOTICE}", *shown])
    if left_out := len(lines) - len(shown):
        text += f"\n{format_count(left_out, 'more finding')} left out: `{_format_command(findings)}` lists all."
    return text


def _format_command(findings: list[Finding]) -> str:
    return f"codeplot check --all --base {findings[0].base[:12]}"
