"""The words and buttons that steer a session."""

from bot.agent import autonomy
from bot.agent.requests import restart_deadlines, schedule_signature_reminder, withdraw_request
from bot.agent.session import Session
from bot.agent.state.signing import describe_rule
from bot.errors import Problem
from bot.sessions.controls import reports
from bot.sessions.controls.refresh import queue_refresh
from bot.sessions.conversation.answers import explain_if_held, give_outcome_to_agent
from bot.sessions.sign_off.approvers import build_sign_off_event, is_at_least_as_strict, read_sign_off
from bot.sessions.sign_off.signatures import conclude_if_due
from bot.sessions.start.create import build_default_approvers, derive_session_id, enforce_start_limit
from bot.workspace.episodes.keeping import keep_episode
from bot.workspace.results import end_work
from bot.workspace.subagents import direct_subagents
from storage import channels, inbox, sessions, templates
from storage import events as ev
from storage.sessions import SessionRow
from storage.values import Person

MID_STEP_CONTROLS = (*inbox.REPORTS, "pause", "resume")
"""These are safe to act on in the middle of a step."""

DRAFT_NOW = (
    "[Codeplot] {name} wants the draft now. Ask nothing more, and read nothing back: submit it, and list what is "
    "undecided as open."
)


async def handle_control(session: Session, person: Person, name: str, argument: str) -> None:
    """Carry out a control, such as “pause” or “autonomy 7”. Raises Problem if the person may not, or it cannot be."""
    if name in inbox.REPORTS or (name == "autonomy" and not argument):
        session.emit(await reports.build_report(session, name))
        return
    match name:
        case "autonomy" | "model" | "approvers":
            await _change_setting(session, person, name, argument)
        case "mute" | "unmute":
            _set_muted(session, person, muted=name == "mute")
        case "draft":
            _ask_for_draft(session, person)
        case "refresh":
            await queue_refresh(session, person)
        case _:
            await _change_run_state(session, person, name)


async def _change_run_state(session: Session, person: Person, name: str) -> None:
    """Pause, resume, stop or archive the session, or start a new one in its place."""
    state = session.state
    match name:
        case "pause" | "stop" if state.status.state == "done" and not (state.controls.stopped or state.has_work):
            raise Problem(f"This session has ended, so there is nothing to {name}.")
        case "pause" if state.controls.paused:
            raise Problem("This session is already paused.")
        case "pause":
            configure_session(session, ev.Configured(person=person, paused=True))
            session.emit(ev.Noted(text=f"Paused by {person.name}. Say “resume” to go on."))
        case "resume":
            _resume_session(session, person)
        case "stop" if not state.controls.stopped:
            stop_session(session, person)
            session.emit(ev.Noted(text=f"Stopped by {person.name}. Nothing is lost: say “resume” to take it up again."))
        case "archive":
            archive_session(session, person, f"Archived by {person.name}.")
        case "new-session":
            await _start_new_session(session, person)
        case _:
            raise Problem("This session is already stopped.")


async def _change_setting(session: Session, person: Person, name: str, argument: str) -> None:
    """Set the session's autonomy, model or approvers, which only its owner or an admin may do."""
    state = session.state
    if not state.is_owner_or_admin(person):
        raise Problem(f"Only {state.started.owner.name}, who started this session, or an admin can change its {name}.")
    match name:
        case "autonomy":
            _set_autonomy(session, person, argument)
        case "model":
            await _set_model(session, person, argument)
        case "approvers":
            await _set_approvers(session, person, argument)


def _set_muted(session: Session, person: Person, *, muted: bool) -> None:
    session.emit(ev.Configured(person=person, muted=muted))
    if muted:
        text = "Muted. I keep what you say as context, and reply to none of it until someone says “unmute”."
    else:
        text = "Unmuted. I am listening again."
    session.emit(ev.Noted(text=text))


def configure_session(session: Session, change: ev.Configured) -> None:
    """Apply a change of settings to the session and to its running subagents."""
    session.emit(change)
    direct_subagents(session, inbox.Directive(change=change))


def stop_session(session: Session, person: Person | None) -> None:
    """Stop the session and its subagents: withdraw its approvals, and end the tool calls that wait for nobody."""
    state = session.state
    for tracked in list(state.asks.open.values()):
        if tracked.request.kind == "approval" and tracked.request.call_id:
            withdraw_request(session, tracked, "Not run: the session was stopped.", wake=True)
    for call in list(state.asks.calls.values()):
        if not call.request_id:
            if call.agent_id:
                text = f"{call.agent_id} was stopped midway. Its changes so far are kept, and wait_agent gives them."
            elif call.started:
                text = "Cancelled midway by a stop. Its outcome is unknown."
            else:
                text = "Not run: it was stopped."
            session.emit(ev.CallEnded(call_id=call.id, text=text, status="skipped"))
    direct_subagents(session, inbox.Directive(stop=True))
    if session.row.parent_id and not state.finished:
        end_work(session, "failed", f"It was stopped. {reports.describe_partial_result(session)}")
    session.emit(ev.Stopped(person=person))
    keep_episode(session)


def archive_session(session: Session, person: Person | None, why: str) -> None:
    """Archive the session, stop its subagents, and post `why` in the thread. Does nothing if it is archived."""
    if not session.state.controls.archived:
        if not (session.state.finished or session.state.controls.stopped):
            keep_episode(session)
        direct_subagents(session, inbox.Directive(stop=True))
        session.emit(ev.Archived(person=person), ev.Noted(text=f"{why} Reply here to reopen it."))


def _resume_session(session: Session, person: Person) -> None:
    """Let a paused, stopped or halted session go on."""
    state = session.state
    if state.controls.is_capped and not state.is_owner_or_admin(person):
        raise Problem(f"Only {state.started.owner.name} or an admin can continue past a cap.")
    if not state.controls.is_held:
        raise Problem("This session is not paused, so there is nothing to resume.")
    if state.controls.paused or state.controls.stopped:
        session.emit(ev.Noted(text=f"Resumed by {person.name}."))
        restart_deadlines(session)
    session.emit(ev.Continued(person=person))
    direct_subagents(session, inbox.Directive(change=ev.Configured(paused=False)))


def _ask_for_draft(session: Session, person: Person) -> None:
    """Ask the agent for the draft now, leaving its unanswered questions open."""
    if not session.role.interviews or session.role.about_records:
        raise Problem("“draft” is for interviews. This session ends with its result.")
    if not session.state.goal:
        raise Problem("There is nothing to draft yet. Tell me first what you want to build.")
    state = session.state
    if state.asks.open_vote:
        raise Problem(f"A vote is open. {state.started.owner.name} can close it from the question's menu.")
    is_draft_last_word = state.drafts and state.drafts[-1].seq == state.conversation.spoke_at
    if is_draft_last_word and not (state.asks.open or state.has_work or state.controls.halt):
        raise Problem("The draft is in the thread. To revise it, reply with what should change.")
    for tracked in list(state.asks.open.values()):
        if tracked.request.kind != "question" or tracked.has_fresh_answer:
            continue
        if tracked.request.read_back:
            session.emit(ev.Settled(request_id=tracked.request.id, how="skipped", person=person))
            give_outcome_to_agent(session, tracked, "Skipped, so none of the statements is confirmed.")
        else:
            session.emit(ev.Settled(request_id=tracked.request.id, how="unknown", person=person))
            give_outcome_to_agent(session, tracked, "Not answered. It is kept as an open question.")
    session.emit(ev.Told(text=DRAFT_NOW.format(name=person.name), wake=True))
    explain_if_held(session, person, "request")


async def _start_new_session(session: Session, person: Person) -> None:
    """Archive the session, and start one of the same kind, with no goal, in a thread of its own."""
    row = session.row
    db = session.services.db
    if session.state.started.unprompted:
        raise Problem("This thread belongs to the drift watch. Start a session with /codeplot.")
    fresh = SessionRow(
        # The same until the conversation has moved on, so that two people who say it get one thread.
        id=derive_session_id(f"after:{row.id}:{session.state.conversation.segment}"),
        front_end=row.front_end,
        agent=row.agent,
        channel=row.channel,
        owner=person.id,
    )
    if await db.read(sessions.get, fresh.id):
        raise Problem("A new session has been started from this one already. It has its own thread in this channel.")
    await db.read(enforce_start_limit, person.id, more=1)
    channel = await db.read(channels.get, row.channel)
    template = (await db.read(templates.read_for_channel, row.channel)).get(session.state.started.template)
    level = None
    sign_off = None
    if template:
        level = template.autonomy
        sign_off = template.sign_off
    started = session.state.started.model_copy(
        update={
            "owner": person,
            "goal": "",
            "source": None,
            "false_alarms": [],
            "autonomy": level or channel.autonomy or session.services.settings.autonomy,
            "adr_folder": channel.adr_folder,
            "adr_style": channel.adr_style,
        }
    )
    if session.state.controls.archived:
        session.emit(ev.Noted(text=f"{person.name} started a new session."))
    archive_session(session, person, f"{person.name} started a new session, and this one is archived.")
    session.on_commit(sessions.create, fresh)
    session.send_to_session(fresh.id, inbox.Begin(started=started, settings=build_default_approvers(channel, sign_off)))


def parse_autonomy_level(text: str) -> int:
    """Read an autonomy level. Raises Problem unless it is a number from 1 to 10."""
    if not (text.isdecimal() and len(text) < 3 and int(text) in autonomy.LEVELS):
        raise Problem("Autonomy is a whole number from 1 (ask about everything) to 10 (ask only when it must).")
    return int(text)


def _set_autonomy(session: Session, person: Person, argument: str) -> None:
    level = parse_autonomy_level(argument)
    writes_allowed = None
    if level < session.state.controls.autonomy:
        writes_allowed = False  # Lowering the level takes back "allow file writes", or it would not do what it says.
    configure_session(session, ev.Configured(person=person, autonomy=level, writes_allowed=writes_allowed))
    text = f"Set by {person.name}: {autonomy.describe_level(level)}"
    has_open_approval = any(tracked.request.kind == "approval" for tracked in session.state.asks.open.values())
    if has_open_approval or session.state.plan.agents_wait_for:
        text += " The step that is waiting still needs its click."
    session.emit(ev.Noted(text=text))


async def _set_model(session: Session, person: Person, argument: str) -> None:
    """Switch the session's model, and resume it if a failure or a full context had halted it."""
    model = session.services.model
    settings = session.services.settings
    name = {"default": settings.model, "fast": settings.fast_model}.get(argument.casefold(), argument)
    facts = await model.load_facts(name)
    if not facts.listed and (await model.load_facts(settings.model)).listed:
        raise Problem(f"The API has no model named {name}.")
    if uncounted := await model.explain_uncounted_cost(name):
        raise Problem(uncounted)
    configure_session(session, ev.Configured(person=person, model=name))
    session.emit(ev.Noted(text=f"{person.name} switched to {name}, with a context budget of {facts.budget:,} tokens."))
    if session.state.controls.halt and session.state.controls.halt.reason in ("failure", "context"):
        _resume_session(session, person)


async def _set_approvers(session: Session, person: Person, argument: str) -> None:
    rule = await read_sign_off(session.services.front_end, session.row.channel, argument)
    required = session.state.sign_off.admins_rule
    if not (person.admin or is_at_least_as_strict(rule, required)):
        current = describe_rule(required, session.state.started.owner.name)
        raise Problem(f"An admin set this rule, and only an admin can ask for less. {current}")
    configure_session(session, build_sign_off_event(rule, person))
    session.emit(ev.Noted(text=describe_rule(rule, session.state.started.owner.name)))
    schedule_signature_reminder(session)
    await conclude_if_due(session)
