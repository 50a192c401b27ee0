"""A session's first steps: what it is told, and the analysis of its repository."""

import asyncio
from typing import NamedTuple

from bot.agent.context.turns import BYTES_PER_TOKEN, estimate_text_tokens
from bot.agent.kinds import SESSION_KINDS
from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.documents.adr.guidance import build_guidance
from bot.documents.conventions.finding import discover_convention
from bot.documents.kinds.survey import SURVEY
from bot.drafts.destination import send_record_instructions
from bot.errors import Problem
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.briefing import describe_records
from bot.repository.reading.file_tree import render_file_tree
from bot.repository.reading.pack_size import is_surely_too_large
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.repository.tree import is_within
from bot.sessions.conversation.attachments import read_attachments
from bot.sessions.conversation.messages import HAD_SECRET, MAX_GOAL_CHARS, record_hosts_and_links, resolve_mentions
from bot.sessions.message_parsing import is_write_down_request
from bot.sessions.start.create import IF_NOT_MEANT
from bot.sessions.start.discussion import Discussion, read_discussion
from bot.sessions.start.handover import receive_handover
from bot.sessions.start.organisation import build_organisation_events
from bot.sessions.start.survey_briefing import give_suggestions_to_agent
from bot.wording import clip_to_line, format_count
from bot.workspace.checkouts import check_out_repo, get_main_checkout_name, get_session_repo
from bot.workspace.linked_issues import build_linked_issue_events
from bot.workspace.memories import format_memories, note_quoted_threads, read_memories
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.session_sources import check_out_sources
from storage import events as ev
from storage.inbox import Begin
from storage.usage import format_day
from storage.values import Assignment, Section

MAX_BRIEFING_CHARS = 24_000
"""For each of the outline, the repository's own guidance and memory."""
NO_REPOSITORY = "[Codeplot] This session has no repository. You cannot see any code, so make no claims about it."


class _CodeBriefing(NamedTuple):
    text: str
    """For the model."""
    warning: str = ""
    """For the thread, if packing failed."""


async def begin_session(session: Session, item: Begin) -> None:
    """Write a new session's first events: its goal, its settings, and what its agent is told to begin with."""
    started = item.started
    goal = await resolve_mentions(session, started.goal)
    discussion = Discussion(opening="", events=[])
    if item.discussion:
        discussion = await read_discussion(session, goal)
    goal = _complete_goal(goal, discussion.opening)
    files = await read_attachments(session, item.attachments, started.owner, session.row.first_ts or "")
    session.emit(started.model_copy(update={"goal": goal}), *item.checkouts, *item.installs)
    if item.settings:
        session.emit(item.settings)
    if started.assignment:
        session.emit(ev.Told(text=_describe_assignment(session, started.assignment), section="goal", wake=True))
        return
    if item.had_secret:
        session.emit(ev.Whispered(person=started.owner, text=HAD_SECRET))
    _record_first_hosts(session, item)
    _brief_agent(session, item, discussion)
    if goal:
        _give_goal_to_agent(session, started, goal)
    session.emit(*files)
    if not started.repo:
        await _give_channel_memories(session, MAX_BRIEFING_CHARS // 4)


def _complete_goal(goal: str, opening: str) -> str:
    """Fill in a goal that names no subject with the opening words of the discussion."""
    if not goal:
        return opening
    if opening and is_write_down_request(goal):
        return (
            f"{goal} (the discussion of “{clip_to_line(opening, 200)}”)"  # Records are looked up by the goal's words.
        )
    return goal


def _record_first_hosts(session: Session, item: Begin) -> None:
    """Log the repository's host, and the hosts and links in a goal that a person has typed."""
    started = item.started
    if started.repo:
        repo = Repo.model_validate(started.repo)
        if not repo.is_local:
            session.emit(ev.Configured(named_hosts=[repo.hostname]))
    if not (started.source or item.briefing):  # The goal is then made of a title, which no person has typed.
        record_hosts_and_links(session, started.owner, started.goal)


def _brief_agent(session: Session, item: Begin, discussion: Discussion) -> None:
    """Give the agent the date and what led to this session, and queue the analysis of its repository."""
    if session.role.interviews:  # "Until April" needs its year before it can go into a record.
        day = format_day(session.row.created_at)
        session.emit(ev.Told(text=f"[Codeplot] This session began on {day}.", section="retrieved"))
    if item.started.repo:
        session.emit(ev.JobQueued(job="analyze"))
    else:
        session.emit(ev.Told(text=NO_REPOSITORY, section="retrieved"))
    session.emit(*discussion.events)
    if item.started.source:
        receive_handover(session, item.started.source)
    if item.briefing:
        session.emit(ev.Told(text=f"[Codeplot] {item.briefing}"))


def _give_goal_to_agent(session: Session, started: ev.Started, goal: str) -> None:
    said = "[Codeplot] Take your goal from that discussion."
    if started.goal:
        said = f"{started.owner.name}: {goal}"
    section: Section = "goal" if len(goal) < MAX_GOAL_CHARS else "recent"
    session.emit(ev.Told(text=said, section=section, wake=True))


async def analyze_repository(session: Session) -> None:
    """Pin the repository to a commit and brief the agent. Raises NeedsPerson if it cannot be read."""
    services = session.services
    repo = Repo.model_validate(session.state.started.repo)
    (checked_out, snapshot), facts = await asyncio.gather(
        _check_out_first_commit(session, repo), services.model.load_facts(session.model)
    )
    room = min(MAX_BRIEFING_CHARS, int(facts.budget * BYTES_PER_TOKEN) // 12)
    sources, inherited = await check_out_sources(session, checked_out, snapshot)
    code, rules = await asyncio.gather(
        _describe_code(session, snapshot, min(services.settings.pack_tokens, facts.budget // 4), room),
        _describe_rules(session, inherited, room),
    )

    intro = f"[Codeplot] The repository is {repo.name} at {checked_out.commit[:7] or 'no commit'}."
    if snapshot.repo.folder:
        intro += f" The team is working in its folder {snapshot.repo.folder}."
    session.emit(checked_out, *sources, ev.Told(text=f"{intro} {code.text}", section="retrieved"))
    session.emit(*build_organisation_events(session, inherited))
    if rules:
        session.emit(ev.Told(text=rules, section="retrieved"))
    session.emit(*await build_linked_issue_events(session))
    await _give_channel_memories(session, room // 2)
    if code.warning:
        session.emit(ev.Noted(text=code.warning))
    await send_record_instructions(session, inherited)
    if SURVEY.tool in session.role.tools:
        await give_suggestions_to_agent(session, room)
    session.emit(ev.JobEnded(job="analyze"))
    if session.state.goal:
        session.emit(ev.Told(text="[Codeplot] Now take up the team's goal.", section="minor", wake=True))


def greet_if_no_goal(session: Session) -> None:
    """Greet the thread and ask for a goal, once, if the session has none yet. That needs no model."""
    state = session.state
    if state.conversation.greeted or state.goal or state.jobs or state.controls.halt or state.controls.archived:
        return
    read = "I have no repository to read here, so we will work without the code."
    if repo := get_session_repo(session):
        checkout = state.checkouts[get_main_checkout_name(session) or ""]
        read = f"I have read {repo.name} ({format_count(checkout.files, 'file')})."
    text = f"{read} {SESSION_KINDS[session.row.agent].greeting}"
    session.emit(ev.Greeted(text=text))


async def _check_out_first_commit(session: Session, repo: Repo) -> tuple[ev.CheckedOut, Snapshot]:
    """Check out the repository's newest commit. A failure gets advice that fits the start of a session."""
    try:
        return await check_out_repo(session, repo)
    except NeedsPerson as need:
        # A host answers alike for a private repository and for "carts/orders", which is none.
        if not session.state.started.repo_guessed or need.request.kind != "credential" or session.state.asks.all:
            raise
        context = f"{need.request.context} {IF_NOT_MEANT}"
        raise NeedsPerson(need.request.model_copy(update={"context": context})) from None
    except Problem as problem:
        raise Problem(f"{problem} A session keeps its repository, so to read another, start again.") from None


async def _describe_code(session: Session, snapshot: Snapshot, max_tokens: int, room: int) -> _CodeBriefing:
    """Describe the code for the model: all of it if it fits in `max_tokens`, else an outline of `room` characters."""
    files = [path for path in await snapshot.list_files() if is_within(path, snapshot.repo.folder or "")]
    if not files:
        return _CodeBriefing("It has no files yet.")
    warning = ""
    if session.role.about_records:
        room //= 3
    elif session.services.settings.repomix_command != "off" and not await is_surely_too_large(snapshot, max_tokens):
        try:
            pack = await session.services.packer.pack_snapshot(snapshot)
            if pack.content and pack.tokens <= max_tokens and estimate_text_tokens(pack.content) <= max_tokens * 1.25:
                content = await asyncio.to_thread(session.services.redactor.redact, pack.content)
                return _CodeBriefing(
                    f"All of it follows, without line numbers.\n<repository>\n{content}\n</repository>"
                )
        except Problem as problem:
            warning = f"I could not pack the codebase, so I am going on from git's file list. {problem}"
    listing = await asyncio.to_thread(render_file_tree, files, room)
    text = f"You have only its outline, so search and read what you need.\n<outline>\n{listing}\n</outline>"
    return _CodeBriefing(text, warning)


async def _describe_rules(session: Session, inherited: InheritedSources, room: int) -> str:
    """Describe for the model what the repository has decided, and the rules that it sets. Empty if there are none."""
    snapshot = inherited.own
    within = snapshot.repo.folder
    adr_folder = session.state.started.adr_folder
    goal = session.state.goal
    register = await inherited.load_register(adr_folder)
    if session.role.about_records:
        return f"[Codeplot] {await run_on_heavy_thread(describe_records, register, goal, room)}"
    convention = await discover_convention(snapshot, adr_folder, within)
    found = await build_guidance(snapshot, convention, room, within, register=register, goal=goal)
    if not found:
        return ""
    intro = "[Codeplot] Its own decisions and rules follow. If the goal conflicts with one, raise that first."
    return f"{intro}\n<guidance>\n{found}\n</guidance>"


async def _give_channel_memories(session: Session, room: int) -> None:
    """Give the agent the channel's memories, decisions first, up to about `room` characters."""
    lines: list[str] = []
    decisions_first = sorted(await read_memories(session), key=lambda found: found.kind != "decision")
    for line in await format_memories(session, decisions_first):
        room -= len(line)
        if room < 0 and lines:
            break
        lines.append(line)
    if lines:
        intro = (
            "[Codeplot] From earlier sessions in this channel. When you rely on one in the thread, link to its source. "
            "In a document, state the fact and leave Slack links out, since its readers may not be able to open them:"
        )
        note_quoted_threads(session, [found.thread for found in decisions_first[: len(lines)]])
        session.emit(ev.Told(text="\n".join([intro, *lines]), section="memory"))


def _describe_assignment(session: Session, assignment: Assignment) -> str:
    """Write a subagent's first message: its task, the files that it may write, and its limit of steps."""
    files = "You may write no files."
    if assignment.files:
        files = f"You may write only: {', '.join(assignment.files)}"
    limit = f"You have {format_count(assignment.max_iterations, 'step')}, the call to finish included."
    return "\n\n".join(filter(None, [f"Your task: {session.state.goal}", assignment.context, f"{files}\n{limit}"]))
