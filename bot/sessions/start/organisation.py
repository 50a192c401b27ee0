"""What an agent is told of the repositories that its own inherits from, or governs."""

from bot.agent.session import Session
from bot.agent.state.session_state import State
from bot.documents.kinds.adr import ADR
from bot.repository.reading.snapshot import Snapshot
from bot.wording import clip, format_count, join_with_and
from bot.workspace.checkouts import get_main_checkout_name
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.session_sources import check_out_sources, find_source_checkout
from storage import events as ev
from storage.values import Json

INHERITS = (
    "This repository inherits the decisions of {names}. They bind it as its own do, so say so first when the goal "
    "conflicts with one. Cite and name one as `{example}:NUMBER`. A local record may amend one for this repository, "
    "and cannot supersede it."
)
MAY_PUBLISH = (
    "If the decision is the organisation's, and not only this repository's, give the source's name as the draft's "
    "`repository`: the record is then published there. Ask the team if that is not clear. In such a record, name the "
    "repository of each file that you mention. A plan's step may change any repository that you have read, by paths "
    "that start with `@name/`."
)
GOVERNS = (
    "This repository governs {count}, so its decisions and guards apply there. `git_clone` reads one, and you then "
    "cite it and plan for it by paths that start with `@name/`: {urls}"
)
PROVES_ON_GOVERNED = "`propose_guards` tries each guard on them all, and `repos` limits a guard to some."
NOT_SEEN = "You cannot see what is missing. Do not guess at it, and do not say that no decision conflicts."
PRIVATE = (
    "{names} is private and this repository is not, so in what is published here cite its records by number only, "
    "with none of their words."
)


def build_organisation_events(session: Session, inherited: InheritedSources) -> list[ev.Event]:
    """Tell the agent what is inherited and governed, and the thread too what is missing. Nothing if there is none."""
    lines = _describe_sources(session, inherited)
    if governs := inherited.config.governs:
        urls = clip(", ".join(each.repo.url for each in governs), 3_000)
        lines.append(GOVERNS.format(count=format_count(len(governs), "other"), urls=urls))
        if "propose_guards" in session.role.tools:
            lines.append(PROVES_ON_GOVERNED)
    events: list[ev.Event] = []
    if problems := inherited.describe_problems():
        lines += [*problems, NOT_SEEN]
        events.append(ev.Noted(text="\n".join(problems)))
    if lines:
        events.append(ev.Told(text="[Codeplot] " + "\n".join(lines), section="retrieved"))
    return events


def _describe_sources(session: Session, inherited: InheritedSources) -> list[str]:
    if not inherited.opened:
        return []
    state = session.state
    names = []
    for name, opened in inherited.opened.items():
        place = f"the folder {opened.folder}"
        if not opened.folder:
            place = f"{opened.snapshot.repo.name}, whose files are under @{find_source_checkout(state, name)}/"
        names.append(f"`{name}` ({place})")
    lines = [INHERITS.format(names=join_with_and(names), example=next(iter(inherited.opened)))]
    if ADR.tool in session.role.tools and not all(opened.folder for opened in inherited.opened.values()):
        lines.append(MAY_PUBLISH)
    main = state.checkouts[get_main_checkout_name(session) or ""]
    if inherited.private_names and not main.is_private and not inherited.own.repo.is_local:
        lines += [PRIVATE.format(names=f"`{name}`") for name in sorted(inherited.private_names)]
    return lines


def locate_guarded_record(state: State, record: str) -> tuple[Json | None, str]:
    """Find the repository of a record that a session has cited or published, and the record's name there."""
    source, _, within = record.partition(":")
    if name := find_source_checkout(state, source):
        return state.checkouts[name].repo, within
    for followed in state.following.branches.values():
        checked_out = state.checkouts.get(followed.published.checkout)
        if followed.path == record and checked_out and checked_out.inherited_as:
            return checked_out.repo, record
    return state.started.repo, record


async def refresh_sources(session: Session, main: ev.CheckedOut, own: Snapshot) -> None:
    """Move the session to the newest commit of each source, and say which have moved and which are missing."""
    events, inherited = await check_out_sources(session, main, own)
    pinned = {name: each.commit for name, each in session.state.checkouts.items()}
    moved = [event for event in events if pinned.get(event.name) != event.commit]
    for event in moved:
        text = f"The inherited repository `{event.inherited_as}` is now read at {event.commit[:7]}."
        told = f"[Codeplot] {text} List and read its records again before you rely on them."
        session.emit(event, ev.Noted(text=text), ev.Told(text=told))
    if moved or inherited.describe_problems():
        session.emit(*build_organisation_events(session, inherited))
