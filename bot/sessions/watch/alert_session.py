"""An alert's own session: its start, and the click that resolves it."""

from contextlib import suppress

from bot.agent.kinds import DEV, GUARD, RUN
from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.errors import Problem
from bot.repository.repo import Repo
from bot.sessions.start import sequels
from bot.sessions.start.create import NewSession, start_session
from bot.sessions.start.sequels import Sequel
from bot.sessions.watch.second_look import review_findings
from bot.workspace.checkouts import open_snapshot
from bot.workspace.organisation.session_sources import check_out_sources
from storage import events as ev
from storage import inbox, sessions
from storage.values import RESOLUTION_WORDS, Alert, Json, Person, PullReference, RecordHome


async def begin_alert_session(session: Session, item: inbox.Begin) -> None:
    """Write the first events of an alert's session, after a model has had a second look at its findings.

    A reply in the alert's thread goes to Guide, who is told here what it is about.
    """
    alert = item.alert
    assert alert
    session.emit(item.started, *item.checkouts)
    if alert.findings:
        alert = await review_findings(session, alert)
    session.emit(ev.Alerted(alert=alert))
    if not alert.is_posted:
        session.emit(ev.Archived())
        session.on_commit(lambda db: sessions.update(db, session.id, thread=""))  # It will never have one.
        return
    if repo := session.state.started.repo:
        session.emit(ev.Configured(named_hosts=[Repo.model_validate(repo).hostname]))
    if alert.record and item.checkouts:
        with suppress(NeedsPerson, Problem):  # The alert is told in any case.
            own = await open_snapshot(session, item.checkouts[0].name)
            session.emit(*(await check_out_sources(session, item.checkouts[0], own))[0])
    session.emit(
        ev.Told(text=f"[Codeplot] This thread is under a message of the drift watch.\n{_describe_alert(alert)}")
    )


async def resolve_alert(session: Session, person: Person, ruling: inbox.Ruling) -> None:
    """Resolve an alert as a person's click says: waive it, or start the session that mends or revisits it."""
    state = session.state
    alert = state.alert
    if settled := state.alert_settled:
        raise Problem(f"This is settled: {settled.person.name} {RESOLUTION_WORDS[settled.how]}.")
    assert alert
    sequel_id = None
    if wanted := _build_next_session(session, person, alert, ruling):
        row, _ = await start_session(session.services, wanted)
        sequel_id = row.id
    session.emit(ev.AlertSettled(person=person, how=ruling.how, reason=ruling.reason, session_id=sequel_id))
    if ruling.how == "read" and alert.pull and (repo := state.started.repo):
        await _allow_reading(session, alert.pull, repo)
    if ruling.how == "waive":
        comments = dict.fromkeys(
            f"codeplot: allow {each.guard} because …" for each in alert.undismissed_findings if each.text
        )
        advice = [f"To quiet `codeplot check` too, put this comment on the line: {comment}" for comment in comments]
        session.emit(ev.Noted(text="\n".join([f"{person.name} waived this: {ruling.reason}", *advice])))


def _build_next_session(session: Session, person: Person, alert: Alert, ruling: inbox.Ruling) -> NewSession | None:
    """Build the session that a ruling starts. An inherited record, or its guard, is changed where it is kept."""
    repo = session.state.started.repo
    home = alert.home
    private_words = []
    if home and ruling.how in ("not_a_breach", "revisit"):
        alert = _name_as_at_home(alert, home, Repo.model_validate(repo))
        repo = home.repo
    elif home and home.is_private:
        title = alert.record_name.split(": ", 1)[-1]
        private_words = [title, home.text, *(finding.message for finding in alert.findings)]
    sequel = _build_sequel(alert, ruling)
    if sequel is None:
        return None
    return NewSession(
        key=f"alert:{session.id}:{ruling.how}",
        owner=person,
        channel=session.row.channel,
        repo=Repo.model_validate(repo),
        false_alarms=alert.undismissed_findings if ruling.how == "not_a_breach" else [],
        private_words=private_words,
        **vars(sequel),
    )


def _name_as_at_home(alert: Alert, home: RecordHome, code_repo: Repo) -> Alert:
    """Give an inherited record and its guards the names that they have in their own repository."""
    prefix = alert.record.partition(":")[0] + ":"
    findings = [each.model_copy(update={"guard": each.guard.removeprefix(prefix)}) for each in alert.findings]
    changes = {"record": home.name, "findings": findings, "home": None, "governed": code_repo.name}
    return alert.model_copy(update=changes)


async def _allow_reading(session: Session, pull: PullReference, repo: Json) -> None:
    """Tell the session that reviews a pull request that the model may read it."""
    if await session.services.db.read(sessions.get, pull.review_id):
        allowed = inbox.ReviewWanted(channel=session.row.channel, repo=repo, number=pull.number, is_allowed=True)
        session.send_to_session(pull.review_id, allowed)


def _build_sequel(alert: Alert, ruling: inbox.Ruling) -> Sequel | None:
    """Build the session that a ruling on an alert starts. None if it starts none."""
    occasion = _describe_alert(alert)
    match ruling.how:
        case "fix":
            task = "Read the record, and change that code to follow it. Do not edit the guard or add a waiver."
            return Sequel(RUN.command, f"Bring the code back in line with {alert.record_name}", f"{occasion}\n{task}")
        case "not_a_breach":
            names = ", ".join(dict.fromkeys(finding.guard for finding in alert.undismissed_findings))
            task = "The team says that this is no breach. Mend the guard, so that it stops reporting such cases."
            return Sequel(GUARD.command, f"Mend {names}, the guard of {alert.record}", f"{occasion}\n{task}")
        case "write_down" if alert.pull:
            task = (
                "A model saw this decision in the pull request, and the team wants a record of it. Read the pull "
                "request, and ask for what it does not say, above all the reason. Take nothing above for a fact."
            )
            return Sequel(DEV.command, f"Write down the decision in {alert.pull.url}", f"{occasion}\n{task}")
        case "revisit":
            return sequels.build_revisit_sequel(alert.record, alert.record_name, occasion)
    return None


def _describe_alert(alert: Alert) -> str:
    """Describe an alert and its findings for a model."""
    lines = []
    if alert.record:
        lines.append(f"About {alert.record_name}, `{alert.record}`:")
    if alert.pull:
        lines.append(f"{alert.title}, {alert.pull.url}:")
    if alert.home:
        lines.append(
            f"It is kept in {Repo.model_validate(alert.home.repo).name}:\n<record>\n{alert.home.text}\n</record>"
        )
    if alert.governed:
        lines.append(f"The code is in {alert.governed}.")
    lines.append(alert.text)
    for each in alert.undismissed_findings:
        lines.append(f"- {each.path}:{each.line} `{each.text}` breaks the guard {each.guard}: {each.message}")
        lines.append(f"  It came with commit {each.commit[:10]} by {each.author}: {each.subject}")
    body = "\n".join(filter(None, lines))
    return f"<watch>\n{body}\n</watch>"
