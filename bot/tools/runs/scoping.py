"""Proposing scopes for the records that lack one. Code checks each glob, and the team gets them as one change."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import READ, Refused, Tool
from bot.decoding import decode
from bot.documents.prose import escape_markdown
from bot.errors import Problem
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.briefing import format_record_line
from bot.register.entry import RecordEntry
from bot.register.inheritance.config import CONFIG_PATH
from bot.register.register import Register, format_full_name
from bot.register.scope.checking import explain_bad_glob, list_covered_files
from bot.register.scope.declared import normalize_globs
from bot.register.scope.matching import WHOLE_REPOSITORY, Scope
from bot.register.scope.reading import read_declared_scopes
from bot.repository.reading.snapshot import Snapshot
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.tools.interview.questions import refuse_if_checks_failed
from bot.wording import clip_to_line, format_count, format_inline_code
from bot.workspace.checkouts import compute_page_size
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.session_sources import open_session_sources
from bot.workspace.proposals import deliver_proposal, write_proposed_files
from bot.workspace.scopes import load_scopes

MAX_PROPOSED_SCOPES = 1_000
MAX_GLOBS_OF_RECORD = 30
SHOWN_TO_THE_TEAM = 40
_SHOWN_GUESSES = 12


class ListUnscopedRecords(BaseModel):
    skip: int = Field(0, ge=0, description="How many to leave out from the start, for the next page.")


class ProposedScope(BaseModel):
    record: str = Field(description="The record's path, or its name such as `arch:17`.")
    globs: list[str] = Field(
        max_length=MAX_GLOBS_OF_RECORD,
        description='As in .gitignore. `["**"]` is the whole repository, and `[]` is no code.',
    )


class ProposeScopes(BaseModel):
    summary: str = Field("", max_length=2_000, description="For the team: which of these they should check, and why.")
    scopes: list[ProposedScope] = Field(min_length=1, max_length=MAX_PROPOSED_SCOPES)
    dry_run: bool | None = Field(None, description="True to see how many files each covers, without showing the team.")


async def list_unscoped_records(session: Session, _: Call, arguments: ListUnscopedRecords) -> str:
    """List the records in force that declare no scope, each with the paths that code has inferred for it."""
    inherited, register = await _open_register(session)
    unscoped = await run_on_heavy_thread(_find_unscoped, inherited.own, register)
    if not unscoped:
        return "No record in force lacks a scope."
    guesses = {scope.record: scope for scope in await load_scopes(inherited, register) if not scope.is_declared}
    lines = [f"Records in force that declare no scope: {len(unscoped)}."]
    room = compute_page_size(session)
    for place, entry in enumerate(unscoped[arguments.skip :], arguments.skip):
        guess = guesses.get(entry.name, Scope(entry.name, [], is_declared=False))
        paths = ", ".join(guess.globs[:_SHOWN_GUESSES]) or "nothing"
        line = f"{format_record_line(register, entry)}\n  Guessed from its words: {paths}"
        room -= len(line)
        if room < 0:
            lines.append(f"(Call again with skip={place} for the rest.)")
            break
        lines.append(line)
    return "\n".join(lines)


async def propose_scopes(session: Session, call: Call, arguments: ProposeScopes) -> str | None:
    """Check the proposed scopes, and deliver the good ones as one change to the config file."""
    inherited, register = await _open_register(session)
    snapshot = inherited.own
    paths = sorted(await snapshot.list_files())
    scopes, problems = await run_on_heavy_thread(_check_scopes, arguments.scopes, register, paths)
    described = await run_on_heavy_thread(_describe_scopes, scopes, register, paths)
    unscoped = await run_on_heavy_thread(_find_unscoped, snapshot, register)
    lacking = _describe_lacking([entry for entry in unscoped if entry.name not in scopes])
    if arguments.dry_run:
        return "\n".join(filter(None, [*problems, *described, lacking, "The team has seen nothing yet."]))
    refuse_if_checks_failed(session, problems, "proposal")
    if not scopes:
        raise Refused(f"No scope can be used, so the team has seen nothing. {' '.join(problems)}")
    present = await snapshot.read(CONFIG_PATH) if CONFIG_PATH in paths else b""
    diff = await write_proposed_files(
        session, snapshot, {CONFIG_PATH: _write_config(inherited, register, present, scopes)}
    )
    if len(described) > SHOWN_TO_THE_TEAM:
        described[SHOWN_TO_THE_TEAM:] = [f"- The change has the other {len(described) - SHOWN_TO_THE_TEAM:,}."]
    left_out = [f"Left out: {problem}" for problem in problems[:SHOWN_TO_THE_TEAM]]
    summary = "\n\n".join(filter(None, [arguments.summary, "\n".join(described), *left_out, lacking]))
    deliver_proposal(session, call, summary, diff, f"Declare the scope of {format_count(len(scopes), 'record')}")
    return None


async def _open_register(session: Session) -> tuple[InheritedSources, Register]:
    inherited = await open_session_sources(session)
    if inherited is None or not inherited.own.commit:
        raise Refused("This session has no repository, so there is nothing to give a scope.")
    if inherited.config_error:
        raise Refused(f"Tell the team to mend this first. {inherited.config_error}")
    return inherited, await inherited.load_register(session.state.started.adr_folder)


def _find_unscoped(snapshot: Snapshot, register: Register) -> list[RecordEntry]:
    in_force = [entry for entry in register.entries if entry.in_force]
    with open_local_git(snapshot.use_mirror()) as git:
        declared = read_declared_scopes(in_force, register, list_committed_files(git, snapshot.commit))
    return [entry for entry in in_force if entry.name not in declared]


def _check_scopes(
    proposed: Sequence[ProposedScope], register: Register, paths: Sequence[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """Give the globs of each scope that can be used, by its record's name, and what is wrong with the others."""
    scopes: dict[str, list[str]] = {}
    problems = []
    for each in proposed:
        try:
            entry = register.find_record(each.record)
        except Problem as problem:
            problems.append(str(problem))
            continue
        globs = normalize_globs(each.globs)
        causes = list(filter(None, (explain_bad_glob(glob, paths) for glob in globs)))
        if each.globs and all(glob.startswith("!") for glob in globs):
            causes.append("it covers no file. For no code, give no globs")
        if not entry.in_force:
            causes.append(f"the record is {register.describe_status(entry)}, so it governs nothing")
        if entry.name in scopes:
            causes.append("the record is in the list twice")
        if causes:
            problems.append(f"The scope of {format_inline_code(entry.name)}: {'; '.join(causes)}.")
        else:
            scopes[entry.name] = globs
    return scopes, problems


def _write_config(inherited: InheritedSources, register: Register, present: bytes, scopes: dict[str, list[str]]) -> str:
    """Write the scopes into the config file. A record that is in it already keeps the name that it has there."""
    from bot.documents.config_scopes import write_scopes

    written_as = {}
    for name in inherited.config.scopes:
        try:
            written_as[register.find_record(name).name] = name
        except Problem:
            continue
    try:
        edited = write_scopes(present, {written_as.get(name, name): globs for name, globs in scopes.items()})
    except Problem as problem:
        raise Refused(f"Tell the team that {CONFIG_PATH} could not be changed: {problem}.") from None
    return decode(edited) or ""


def _describe_scopes(scopes: dict[str, list[str]], register: Register, paths: Sequence[str]) -> list[str]:
    """Describe each scope as an item of a Markdown list, with the number of files that it covers."""
    lines = []
    for name, globs in scopes.items():
        if not globs:
            covered = "no code"
        elif globs == [WHOLE_REPOSITORY]:
            covered = "the whole repository"
        else:
            count = format_count(len(list_covered_files(globs, paths)), "file")
            covered = f"{', '.join(map(format_inline_code, globs))} ({count})"
        lines.append(f"- {escape_markdown(clip_to_line(format_full_name(register.by_name[name]), 80))}: {covered}")
    return lines


def _describe_lacking(entries: Sequence[RecordEntry]) -> str:
    if not entries:
        return ""
    names = ", ".join(format_inline_code(entry.name) for entry in entries[:10])
    return f"That leaves {format_count(len(entries), 'record')} with no declared scope, starting with {names}."


TOOLS = [
    Tool(
        "list_unscoped_records",
        "List the records in force that do not declare which code they govern.",
        ListUnscopedRecords,
        READ,
        list_unscoped_records,
    ),
    Tool(
        "propose_scopes",
        "Propose which code each record governs. Codeplot checks that each glob matches a file.",
        ProposeScopes,
        READ,
        propose_scopes,
        ends_turn=True,
    ),
]
