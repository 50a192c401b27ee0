"""Proposing guards. Code proves each one, and the team sees only those that pass, as a change to publish."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import READ, Refused, Tool
from bot.guards.guard import FOLDER, BadGuard, Guard, Hit
from bot.guards.guard_file import read_guard
from bot.guards.rulebook import read_guards
from bot.guards.trial import Proof, Trial, try_guards
from bot.heavy_jobs import run_in_process, run_on_heavy_thread
from bot.register.filenames import get_record_stem
from bot.register.names import split_record_name
from bot.repository.reading.ast_grep import ENDINGS_BY_GRAMMAR
from bot.repository.reading.patterns import Globs
from bot.repository.reading.snapshot import Snapshot
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.repository.tree import decode_path
from bot.tools.interview.questions import refuse_if_checks_failed
from bot.wording import clip_to_line, format_count, format_inline_code, join_with_or
from bot.workspace.checkouts import get_main_checkout_name, get_session_repo, open_main_snapshot, save_checkout
from bot.workspace.results import end_work
from storage import events as ev
from storage.values import Finding

MAX_PROPOSED_GUARDS = 5
SHOWN_TO_THE_TEAM = 5
SHOWN_TO_THE_MODEL = 40


class GuardExamples(BaseModel):
    breaks: list[str] = Field(min_length=1, description="Source text that breaks it. For `forbid_paths`, paths.")
    fine: list[str] = Field([], description="The nearest things that are allowed.")


class GuardFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str | None = Field(
        None, description="Its id, such as `no-direct-redis`. An existing name replaces that guard."
    )
    record: str = Field(description="The path of the record that it serves.")
    message: str = Field(max_length=300, description="One sentence for whoever breaks it: what to do instead.")
    level: Literal["warning", "error"] | None = None
    include: list[str] | None = Field(None, description="Globs, as in .gitignore.")
    exclude: list[str] | None = None
    all_files: bool | None = Field(None, description="Also tests, prose, and generated or vendored files.")
    language: str | list[str] | None = Field(
        None, description=f"For `rule`: {join_with_or(ENDINGS_BY_GRAMMAR)}. `typescript` covers .tsx too."
    )
    rule: dict[str, Any] | None = Field(None, description="An ast-grep rule object.")
    constraints: dict[str, Any] | None = Field(None, description="ast-grep's constraints on the rule's metavariables.")
    utils: dict[str, Any] | None = None
    regex: str | None = Field(None, description="In RE2's syntax, tried on each line.")
    forbid_paths: list[str] | None = Field(None, description="Globs of files that may not be added.")
    examples: GuardExamples

    @property
    def file_name(self) -> str:
        from slugify import slugify

        return (
            slugify(self.name or self.message, max_length=50, word_boundary=True, regex_pattern=r"[^\w-]+") or "guard"
        )


class ProposeGuards(BaseModel):
    summary: str = Field("", max_length=2_000, description="For the team: what these check, and what no rule can.")
    guards: list[GuardFile] = Field(
        max_length=MAX_PROPOSED_GUARDS, description="Empty if no rule can check the decision."
    )
    dry_run: bool | None = Field(None, description="True to see what they find, without showing the team.")


async def propose_guards(session: Session, call: Call, arguments: ProposeGuards) -> str | None:
    """Prove the proposed guards, and deliver those that pass as a change. A dry run reports to the model alone."""
    snapshot = await open_main_snapshot(session)
    if snapshot is None or not snapshot.commit:
        raise Refused("This session has no repository, so there is nothing to guard.")
    if not arguments.guards:
        _deliver_proposal(
            session, call, f"**This decision cannot be checked by rule.** {arguments.summary}".strip(), ""
        )
        return None
    files, trial = await _prove_guards(snapshot, arguments.guards, session.state.started.false_alarms)
    problems = [str(failure) for failure in trial.failures]
    shown = SHOWN_TO_THE_MODEL if arguments.dry_run else SHOWN_TO_THE_TEAM
    described = [_describe_proof(session, proof, trial.replayed, shown) for proof in trial.proofs]
    if arguments.dry_run:
        return "\n\n".join([*problems, *described, "The team has seen nothing yet."])
    refuse_if_checks_failed(session, problems, "proposal")
    if not trial.proofs:
        raise Refused(
            f"No guard passed, so the team has seen nothing. Mend them, or propose none. {' '.join(problems)}"
        )
    left_out = [f"Left out, since it failed its proof: {problem}" for problem in problems]
    diff = await _write_guard_files(
        session, snapshot, {proof.guard.path: files[proof.guard.path] for proof in trial.proofs}
    )
    records = dict.fromkeys(_shorten_record_name(proof.guard.record) for proof in trial.proofs)
    verb = "Mend the guards of" if session.state.started.false_alarms else "Guard"
    summary = "\n\n".join(filter(None, [arguments.summary, *described, *left_out]))
    _deliver_proposal(session, call, summary, diff, clip_to_line(f"{verb} {', '.join(records)}", 100))
    return None


def _shorten_record_name(name: str) -> str:
    path, anchor = split_record_name(name)
    return anchor or get_record_stem(path)


async def _prove_guards(
    snapshot: Snapshot, wanted: list[GuardFile], false_alarms: list[Finding]
) -> tuple[dict[str, str], Trial]:
    """Try the guards on their examples and the repository. Returns each one's file text by path, and the trial."""
    from bot.guards.guard_yaml import write_fields

    def read_existing() -> dict[str, Guard]:
        with open_local_git(snapshot.use_mirror()) as git:
            return {guard.name: guard for guard in read_guards(list_committed_files(git, snapshot.commit))[0]}

    existing = await run_on_heavy_thread(read_existing)
    files: dict[str, str] = {}
    guards = []
    failures = []
    for each in wanted:
        present = existing.get(each.file_name)
        path = present.path if present else f"{FOLDER}/{each.file_name}.yml"
        try:
            if path in files or (present and present.record != each.record):
                raise BadGuard(path, "another guard has this name.")
            files[path] = write_fields(each.model_dump(exclude_defaults=True))
            guards.append(read_guard(path, files[path].encode()))
        except BadGuard as failure:
            failures.append(failure)
    trial = await run_in_process(try_guards, snapshot.use_mirror(), snapshot.commit, guards)
    trial.failures += failures
    for proof in list(trial.proofs):
        if cause := _explain_unmended_alarm(proof, existing.get(proof.guard.name), false_alarms):
            trial.proofs.remove(proof)
            trial.failures.append(BadGuard(proof.guard.path, cause))
    return files, trial


def _explain_unmended_alarm(proof: Proof, old: Guard | None, false_alarms: list[Finding]) -> str | None:
    """Say how a guard still fails to mend a false alarm that the team reported, or return None."""
    for alarm in false_alarms:
        if old is None or alarm.guard != proof.guard.name:
            continue
        if any(hit.path == alarm.path and hit.whole_line == alarm.text for hit in proof.today):
            return f"it still reports {alarm.path}:{alarm.line}, which the team says is no breach."
        if alarm.path in proof.files_in_scope and set(proof.guard.fine) <= set(old.fine):
            return f"its `fine` examples lack the case of {alarm.path}:{alarm.line}. Add it."
    return None


async def _write_guard_files(session: Session, snapshot: Snapshot, files: dict[str, str]) -> str:
    """Make these files the session's only change, and return its diff."""
    name = get_main_checkout_name(session) or ""
    checkout = await session.services.checkouts.open(session.id, name, snapshot, b"")
    for path, text in files.items():
        await checkout.write(path, text)
    await save_checkout(session, name, checkout)
    return await checkout.render_diff()


def _deliver_proposal(session: Session, call: Call, summary: str, diff: str, title: str = "") -> None:
    session.emit(ev.CallEnded(call_id=call.id, text=f"The team has this, with the proof:\n{summary}", wake=False))
    end_work(session, "success", summary, diff, title=title)


def _describe_proof(session: Session, proof: Proof, replayed: int, shown: int) -> str:
    """Describe a guard's examples, scope and findings, today and in recent commits, in Markdown."""
    guard = proof.guard
    scope = proof.files_in_scope
    lines = [
        f"**{guard.name}** ({guard.level}): {guard.message}",
        f"- It passes its {format_count(len(guard.breaks) + len(guard.fine), 'example')}.",
    ]
    if isinstance(guard.matcher, Globs):
        globs = [format_inline_code(glob) for glob in guard.matcher.globs]
        lines.append(f"- It forbids new files at{_format_first_few(globs, shown)}")
    else:
        paths = [format_inline_code(decode_path(path)) for path in scope]
        lines.append(f"- In scope: {format_count(len(scope), 'file')}{_format_first_few(paths, 3)}")
    if proof.today:
        places = _format_first_few([_format_hit(session, hit) for hit in proof.today], shown)
        lines.append(
            f"- Today it finds {format_count(len(proof.today), 'place')}, "
            f"which a check of new changes leaves be{places}"
        )
    else:
        lines.append("- Today it finds nothing.")
    past = [
        f"{commit.id[:7]} {format_inline_code(clip_to_line(commit.subject, 60))} ({format_count(len(hits), 'place')})"
        for commit, hits in proof.would_have_reported
    ]
    commits = _format_first_few(past, shown)
    lines.append(
        f"- Of the last {format_count(replayed, 'commit')}, it would have reported {len(past) or 'none'}{commits}"
    )
    return "\n".join(lines)


def _format_hit(session: Session, hit: Hit) -> str:
    repo = get_session_repo(session)
    path = decode_path(hit.path)
    shown = format_inline_code(f"{path}:{hit.line}")
    if repo is None:
        return shown
    commit = session.state.checkouts[get_main_checkout_name(session) or ""].commit
    if url := repo.build_file_link(commit, path, hit.line):
        return f"[{shown}]({url})"
    return shown


def _format_first_few(items: list[str], most: int) -> str:
    """Format the end of a sentence, which names the first few items and counts the rest."""
    if not items:
        return "."
    listed = ", ".join(items[:most])
    if len(items) > most:
        return f": {listed}, and {len(items) - most:,} more."
    return f": {listed}."


TOOLS = [
    Tool(
        "propose_guards",
        "Propose guards. Codeplot runs their examples, and tries them on the repository and its recent history.",
        ProposeGuards,
        READ,
        propose_guards,
        ends_turn=True,
    )
]
