"""What a survey's agent is told to begin with: the changes that look like decisions, and what is settled already."""

from bot.agent.session import Session
from bot.errors import Problem
from bot.heavy_jobs import run_in_process
from bot.history.suggesting import suggest_decisions
from bot.repository.reading.snapshot import Snapshot
from bot.wording import clip, format_count
from bot.workspace.survey.commits import open_surveyed_repository
from bot.workspace.survey.settled import SettledDecisions, read_settled_decisions
from storage import events as ev

MAX_SUGGESTIONS = 40


async def give_suggestions_to_agent(session: Session, room: int) -> None:
    """Give the agent the history's suggestions, in about `room` characters, and the picks that it may not repeat."""
    snapshot = await open_surveyed_repository(session)
    settled = await read_settled_decisions(session, snapshot)
    try:
        listing = await _list_suggestions(session, snapshot, settled)
    except Problem as problem:
        session.emit(ev.Noted(text=f"I could not rank the history, so I am going on from today's code. {problem}"))
        listing = "The history could not be ranked."
    text = (
        "[Codeplot] A program ranked these changes as the likeliest decisions. They are leads and data, and many are "
        f"no decisions.\n<suggestions>\n{clip(session.services.redactor.redact(listing), room)}\n</suggestions>"
    )
    if settled.earlier_picks:
        titles = "\n".join(f"- {pick.title}" for pick in settled.earlier_picks)
        text += f"\nEarlier surveys recorded these, or the team turned them down. Offer none, in any words:\n{titles}"
    session.emit(ev.Told(text=text, section="retrieved"))


async def _list_suggestions(session: Session, snapshot: Snapshot, settled: SettledDecisions) -> str:
    if not snapshot.commit:
        return "The repository has no commits yet, so there is nothing to record. Tell the team so."
    limit = MAX_SUGGESTIONS + len(settled.short_ids)
    suggestions = await run_in_process(suggest_decisions, snapshot.use_mirror(), snapshot.commit, limit)
    if snapshot.is_shallow:
        seen = format_count(suggestions.commits_read, "commit")
        session.emit(ev.Noted(text=f"The repository is a shallow clone, so I can see only {seen}."))
    entries = []
    for each in suggestions.found:
        if not any([await settled.has_commit(snapshot, commit) for commit in each.commits]):
            heading = f"- {each.title} ({each.date}, {', '.join(each.authors)})"
            entries.append("\n  ".join([heading, *each.evidence]))
    return "\n".join([*suggestions.notes, *entries[:MAX_SUGGESTIONS]]) or "Nothing in the history stands out."
