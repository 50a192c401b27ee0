"""A session that follows from another, and is told what happened there."""

from dataclasses import dataclass

from bot.agent.kinds import DEV, GUARD
from bot.agent.state.session_state import State
from bot.wording import clip, clip_to_line

REVISIT = "Revisit this"
WRITE_DOWN = "Write this down"
GUARD_THIS = "Guard this"
ADVICE = "This is a model's advice. It is no check, and fails no build."
MAX_EXCHANGE_CHARS = 8_000


@dataclass(frozen=True)
class Sequel:
    """The kind, goal and briefing of a session that follows from another."""

    agent: str
    goal: str
    briefing: str = ""
    """What its agent is told before the goal."""


def build_sequel_key(session_id: str, number: int) -> str:
    """Build the key that starts the interview which follows Guide's answer of this number."""
    return f"sequel:{session_id}:{number}"


def choose_sequel_label(state: State, number: int) -> str:
    """Choose the label of the button that starts an interview from Guide's answer of this number."""
    if state.answers[number - 1].answered.record:
        return REVISIT
    return WRITE_DOWN


def build_answer_sequel(state: State, number: int) -> Sequel:
    """Build the interview that follows Guide's answer of this number: it revisits the record, or writes the missing
    one.
    """
    exchanges = state.answers[:number]
    said = "\n\n".join(f"{each.question}\nGuide: {each.answered.text}" for each in exchanges)[-MAX_EXCHANGE_CHARS:]
    last = exchanges[-1]
    sources = "; ".join(cited.text for cited in last.answered.citations) or "none"
    exchange = f"This follows a talk with Guide, a model.\n<exchange>\n{said}\nIts sources: {sources}\n</exchange>"
    if last.answered.record:
        return build_revisit_sequel(last.answered.record, last.answered.record_name, exchange)
    task = (
        "No record covers this, and the team wants one. Ask what Guide could not find, above all the reason, and take "
        "nothing that it inferred for a fact. If the thing is built already, the plan can be short."
    )
    return Sequel(
        DEV.command,
        f"Write down the decision behind “{clip_to_line(last.question.partition(': ')[2], 200)}”",
        f"{exchange}\n{task}",
    )


def build_revisit_sequel(record: str, name: str, occasion: str) -> Sequel:
    """Build the interview that looks at a record again. `occasion` says to its agent what led to that."""
    task = (
        f"The team wants to look at `{record}` again. Read it, and ask first what has changed since. Keeping it is a "
        "good outcome, and needs no draft. A new record that replaces it names it in `supersedes`, and one that "
        "changes a part of it in `amends`."
    )
    return Sequel(DEV.command, f"Revisit {clip(name, 200)}", f"{occasion}\n{task}")


def build_guard_sequel(record: str) -> Sequel:
    """Build the session that writes a guard for the record at this path."""
    return Sequel(GUARD.command, f"Guard {record}")


def build_survey_guard_sequel(titles: list[str]) -> Sequel:
    """Build the session that writes guards for the records that a survey has added."""
    task = (
        "These records were written afterwards, and most describe the code without forbidding anything. Guard only "
        "those whose words rule something out, all in one proposal, and say which you left."
    )
    return Sequel(GUARD.command, f"Guard these records: {'; '.join(titles)}", task)
