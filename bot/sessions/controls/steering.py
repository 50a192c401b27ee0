"""The words and buttons that steer a session."""

from bot.agent import autonomy
from bot.agent.requests import await_signatures, restart_deadlines, withdraw
from bot.agent.session import Session
from bot.agent.state.signing import describe_rule
from bot.errors import Problem
from bot.sessions.controls import reports
from bot.sessions.controls.refresh import ask_to_refresh
from bot.sessions.conversation.answers import say_if_held, tell_outcome
from bot.sessions.sign_off.approvers import as_change, read_sign_off
from bot.sessions.sign_off.signatures import conclude_if_due
from bot.sessions.start.create import default_approvers, limit_starts, session_id_for
from bot.workspace.results import end
from bot.workspace.subagents import direct_agents
from storage import channels, inbox, sessions, templates
from storage import events as ev
from storage.sessions import SessionRow
from storage.values import Person

REPORTS = ("status", "tasks", "debt", "help")
AT_ONCE = (*REPORTS, "pause", "resume")
"""These are safe to act on in the middle of a step."""

DRAFT_NOW = "[Codeplot] {name} wants the draft now. Ask nothing more: submit it, and list what is undecided as open."


async def control(session: Session, person: Person, name: str, argument: str) -> None:
    state = session.state
    if name in REPORTS or (name == "autonomy" and not argument):
        session.emit(await reports.report(session, name))
        return
    if person.guest:
        raise Problem("Guests and people from other organisations can talk and answer here, but not steer the session.")
    if name in ("autonomy", "model", "approvers") and not state.leads(person):
        raise Problem(f"Only {state.started.owner.name}, who started this session, or an admin can change its {name}.")
    match name:
        case "pause" | "stop" if state.status.state == "done" and not (state.stopped or state.has_work):
            raise Problem(f"This session has ended, so there is nothing to {name}.")
        case "pause" if not state.paused:
            configure(session, ev.Configured(person=person, paused=True))
            session.emit(ev.Noted(text=f"Paused by {person.name}. Say “resume” to go on."))
        case "resume":
            _resume(session, person)
        case "stop" if not state.stopped:
            stop(session, person)
            session.emit(ev.Noted(text=f"Stopped by {person.name}. Nothing is lost: say “resume” to take it up again."))
        case "draft":
            _draft(session, person)
        case "refresh":
            await ask_to_refresh(session, person)
        case "mute" | "unmute":
            session.emit(ev.Configured(person=person, muted=name == "mute"))
            muted = "Muted. I keep what you say as context, and reply to none of it until someone says “unmute”."
            session.emit(ev.Noted(text=muted if name == "mute" else "Unmuted. I am listening again."))
        case "archive":
            archive(session, person, f"Archived by {person.name}.")
        case "new-session":
            await _start_afresh(session, person)
        case "autonomy":
            _set_autonomy(session, person, argument)
        case "model":
            await _set_model(session, person, argument)
        case "approvers":
            await _set_approvers(session, person, argument)
        case _:
            raise Problem(f"This session is already {'paused' if name == 'pause' else 'stopped'}.")


def configure(session: Session, change: ev.Configured) -> None:
    session.emit(change)
    direct_agents(session, inbox.Directive(change=change))


def stop(session: Session, person: Person | None) -> None:
    state = session.state
    for asking in list(state.asks.open.values()):
        if asking.request.kind == "approval" and asking.request.call_id:
            withdraw(session, asking, "Not run: the session was stopped.", wake=True)
    for call in list(state.asks.calls.values()):
        if not call.request_id:
            text = "Cancelled midway by a stop. Its outcome is unknown." if call.started else "Not run: it was stopped."
            if call.agent_id:
                text = f"{call.agent_id} was stopped midway. Its changes so far are kept, and wait_agent gives them."
            session.emit(ev.CallEnded(call_id=call.id, text=text, status="skipped"))
    direct_agents(session, inbox.Directive(stop=True))
    if session.row.parent_id and not state.finished:
        end(session, "failed", f"It was stopped. {reports.progress(session)}")
    session.emit(ev.Stopped(person=person))


def archive(session: Session, person: Person | None, why: str) -> None:
    if not session.state.archived:
        direct_agents(session, inbox.Directive(stop=True))
        session.emit(ev.Archived(person=person), ev.Noted(text=f"{why} Reply here to reopen it."))


def _resume(session: Session, person: Person) -> None:
    state = session.state
    if state.capped and not state.leads(person):
        raise Problem(f"Only {state.started.owner.name} or an admin can continue past a cap.")
    if not state.held:
        raise Problem("This session is not paused, so there is nothing to resume.")
    if state.paused or state.stopped:
        session.emit(ev.Noted(text=f"Resumed by {person.name}."))
        restart_deadlines(session)
    session.emit(ev.Continued(person=person))
    direct_agents(session, inbox.Directive(change=ev.Configured(paused=False)))


def _draft(session: Session, person: Person) -> None:
    if not session.role.interviews or session.role.about_records:
        raise Problem("“draft” is for interviews. This session ends with its result.")
    if not session.state.goal:
        raise Problem("There is nothing to draft yet. Tell me first what you want to build.")
    state = session.state
    if state.asks.voting:
        raise Problem(f"A vote is open. {state.started.owner.name} can close it from the question's menu.")
    if (
        state.drafts
        and state.drafts[-1].seq == state.spoke_at
        and not (state.asks.open or state.has_work or state.halt)
    ):
        raise Problem("The draft is in the thread. To revise it, reply with what should change.")
    for asking in list(state.asks.open.values()):
        if asking.request.kind == "question" and not asking.has_fresh_answer:
            session.emit(ev.Settled(request_id=asking.request.id, how="unknown", person=person))
            tell_outcome(session, asking, "Not answered. It is kept as an open question.")
    session.emit(ev.Told(text=DRAFT_NOW.format(name=person.name), wake=True))
    say_if_held(session, person, "request")


async def _start_afresh(session: Session, person: Person) -> None:
    row, db = session.row, session.services.db
    if session.state.started.unprompted:
        raise Problem("This thread belongs to the drift watch. Start a session with /codeplot.")
    fresh = SessionRow(
        # The same until the conversation has moved on, so that two people who say it get one thread.
        id=session_id_for(f"after:{row.id}:{session.state.segment}"),
        front_end=row.front_end,
        agent=row.agent,
        channel=row.channel,
        owner=person.id,
    )
    if await db.read(sessions.get, fresh.id):
        raise Problem("A new session has been started from this one already. It has its own thread in this channel.")
    await db.read(limit_starts, person.id, more=1)
    channel = await db.read(channels.get, row.channel)
    template = (await db.read(templates.of_channel, row.channel)).get(session.state.started.template)
    level, sign_off = (template.autonomy, template.sign_off) if template else (None, None)
    autonomy_level = level or channel.autonomy or session.services.settings.autonomy
    choices = {"autonomy": autonomy_level, "adr_folder": channel.adr_folder, "adr_style": channel.adr_style}
    afresh: dict[str, object] = {"owner": person, "goal": "", "source": None, "false_alarms": []}
    started = session.state.started.model_copy(update=afresh | choices)
    if session.state.archived:
        session.emit(ev.Noted(text=f"{person.name} started a new session."))
    archive(session, person, f"{person.name} started a new session, and this one is archived.")
    session.also(sessions.create, fresh)
    session.send(fresh.id, inbox.Begin(started=started, settings=default_approvers(channel, sign_off)))


def parse_level(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 3 and int(text) in autonomy.LEVELS):
        raise Problem("Autonomy is a whole number from 1 (ask about everything) to 10 (ask only when it must).")
    return int(text)


def _set_autonomy(session: Session, person: Person, argument: str) -> None:
    level = parse_level(argument)
    # Lowering the level takes back "allow file writes", or it would not do what it says.
    writes_allowed = False if level < session.state.autonomy else None
    configure(session, ev.Configured(person=person, autonomy=level, writes_allowed=writes_allowed))
    kinds = [asking.request.kind for asking in session.state.asks.open.values()]
    waits = "approval" in kinds or bool(session.state.plan.agents_wait_for)
    still = " The step that is waiting still needs its click." if waits else ""
    session.emit(ev.Noted(text=f"Set by {person.name}: {autonomy.describe(level)}{still}"))


async def _set_model(session: Session, person: Person, argument: str) -> None:
    model, settings = session.services.model, session.services.settings
    name = {"default": settings.model, "fast": settings.fast_model}.get(argument.casefold(), argument)
    facts = await model.facts(name)
    if not facts.listed and (await model.facts(settings.model)).listed:
        raise Problem(f"The API has no model named {name}.")
    configure(session, ev.Configured(person=person, model=name))
    session.emit(ev.Noted(text=f"{person.name} switched to {name}, with a context budget of {facts.budget:,} tokens."))
    if session.state.halt and session.state.halt.reason in ("failure", "context"):
        _resume(session, person)


async def _set_approvers(session: Session, person: Person, argument: str) -> None:
    rule = await read_sign_off(session.services.front_end, session.row.channel, argument)
    configure(session, as_change(rule, person))
    session.emit(ev.Noted(text=describe_rule(rule, session.state.started.owner.name)))
    await_signatures(session)
    await conclude_if_due(session)
