"""Proposing guards. Code proves each one, and the team sees only those that pass, as a change to publish."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import READ, Refused, Tool
from bot.guards.guard import FOLDER, BadGuard, Guard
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
from bot.tools.interview.questions import refuse_if_checks_failed
from bot.wording import clip_to_line, format_count, join_with_or
from bot.workspace.checkouts import get_main_checkout_name, get_session_repo, open_main_snapshot
from bot.workspace.guard_proofs import describe_governed_proofs, describe_proof, find_governed_proof
from bot.workspace.organisation.governed_trials import GovernedTrial, try_on_governed
from bot.workspace.organisation.governing import list_governed_repos
from bot.workspace.organisation.private_words import is_open_to_anyone
from bot.workspace.proposals import deliver_proposal, write_proposed_files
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
    repos: list[str] | None = Field(None, description="Globs on owner/name, to limit it to some governed repositories.")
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
        deliver_proposal(session, call, f"**This decision cannot be checked by rule.** {arguments.summary}".strip(), "")
        return None
    snapshot = replace(snapshot, repo=get_session_repo(session) or snapshot.repo)
    files, trial, governed = await _prove_guards(session, snapshot, arguments.guards)
    problems = [str(failure) for failure in trial.failures]
    shown = SHOWN_TO_THE_MODEL if arguments.dry_run else SHOWN_TO_THE_TEAM
    # The proof goes into the pull request, so that of a private repository stays out of a public one's.
    withheld = []
    if governed and await is_open_to_anyone(session, get_main_checkout_name(session) or ""):
        withheld = [each for each in governed if each.is_private and each.trial]
    published = [each for each in governed if each not in withheld]
    described = [_describe_guard(proof, snapshot, trial.replayed, published, shown) for proof in trial.proofs]
    if withheld:
        described.append(f"The proof on {format_count(len(withheld), 'private one')} of those governed is left out.")
    if arguments.dry_run:
        return "\n\n".join([*problems, *described, "The team has seen nothing yet."])
    refuse_if_checks_failed(session, problems, "proposal")
    if not trial.proofs:
        raise Refused(
            f"No guard passed, so the team has seen nothing. Mend them, or propose none. {' '.join(problems)}"
        )
    left_out = [f"Left out, since it failed its proof: {problem}" for problem in problems]
    diff = await write_proposed_files(
        session, snapshot, {proof.guard.path: files[proof.guard.path] for proof in trial.proofs}
    )
    records = dict.fromkeys(_shorten_record_name(proof.guard.record) for proof in trial.proofs)
    verb = "Mend the guards of" if session.state.started.false_alarms else "Guard"
    summary = "\n\n".join(filter(None, [arguments.summary, *described, *left_out]))
    for proof in trial.proofs if withheld else []:
        lines = describe_governed_proofs(proof.guard.path, withheld, shown)
        session.emit(ev.Noted(text="\n".join([f"For this thread only, {proof.guard.name}:", *lines])))
    deliver_proposal(session, call, summary, diff, clip_to_line(f"{verb} {', '.join(records)}", 100))
    return None


def _shorten_record_name(name: str) -> str:
    path, anchor = split_record_name(name)
    return anchor or get_record_stem(path)


async def _prove_guards(
    session: Session, snapshot: Snapshot, wanted: list[GuardFile]
) -> tuple[dict[str, str], Trial, list[GovernedTrial]]:
    """Try the guards on their examples, the repository and those that it governs.

    Returns each one's file text by path, the trial here, and the trials there.
    """
    from bot.guards.guard_yaml import write_fields

    def read_existing() -> dict[str, Guard]:
        with open_local_git(snapshot.use_mirror()) as git:
            return {guard.name: guard for guard in read_guards(list_committed_files(git, snapshot.commit))[0]}

    existing = await run_on_heavy_thread(read_existing)
    repos = await list_governed_repos(snapshot)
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
            guards.append(replace(read_guard(path, files[path].encode()), needs_file_in_scope=not repos))
        except BadGuard as failure:
            failures.append(failure)
    trial = await run_in_process(try_guards, snapshot.use_mirror(), snapshot.commit, guards)
    trial.failures += failures
    governed = await try_on_governed(session, snapshot, repos, [proof.guard for proof in trial.proofs])
    for proof in list(trial.proofs):
        everywhere = _join_proofs(proof, snapshot, governed)
        cause = _explain_unmended_alarm(everywhere, existing.get(proof.guard.name), session.state.started.false_alarms)
        if repos and not (everywhere.files_in_scope or isinstance(proof.guard.matcher, Globs)):
            cause = "no file is in its scope, here or in a governed repository that could be read."
        if cause:
            trial.proofs.remove(proof)
            trial.failures.append(BadGuard(proof.guard.path, cause))
    return files, trial, governed


def _join_proofs(own: Proof, snapshot: Snapshot, governed: list[GovernedTrial]) -> Proof:
    """Join a guard's files and findings in all the repositories that it applies to."""
    proofs = [proof for each in governed if (proof := find_governed_proof(each, own.guard.path))]
    if not governed or own.guard.applies_to_repo([snapshot.repo.project]):
        proofs.append(own)
    paths = [path for proof in proofs for path in proof.files_in_scope]
    return Proof(own.guard, paths, [hit for proof in proofs for hit in proof.today])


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


def _describe_guard(proof: Proof, snapshot: Snapshot, replayed: int, governed: list[GovernedTrial], shown: int) -> str:
    """Describe a guard and its proof in Markdown. A central repository that it does not concern is left out."""
    guard = proof.guard
    lines = [
        f"**{guard.name}** ({guard.level}): {guard.message}",
        f"- It passes its {format_count(len(guard.breaks) + len(guard.fine), 'example')}.",
    ]
    has_scope_here = bool(proof.files_in_scope) or isinstance(guard.matcher, Globs)
    if guard.needs_file_in_scope or (has_scope_here and guard.applies_to_repo([snapshot.repo.project])):
        lines += describe_proof(proof, snapshot, replayed, shown)
    return "\n".join([*lines, *describe_governed_proofs(guard.path, governed, shown)])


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
