"""Everything that teammates wrote or confirmed. A record gives nothing else as the team's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bot.agent.state.histories import TrackedRequest, is_preference
from storage.values import Person


@dataclass(frozen=True)
class TeamWords:
    """Words that one person wrote, or made their own."""

    person: Person
    text: str
    kind: Literal["typed", "reason", "ticked", "confirmed"]
    """Their own words; their reason for a choice or a vote; a fact that they ticked; a statement that was read back."""
    question: str = ""
    """The question that they were given under. A ticked fact means little without it."""
    url: str = ""


def list_words_under_question(tracked: TrackedRequest) -> Iterator[TeamWords]:
    """List what people gave under one question with a form, a tick or Confirm. A click on a choice gives no words."""
    question = tracked.request.question
    yield from _list_words_of_answer(tracked)
    for given in tracked.reasons:
        yield TeamWords(given.person, given.text, "reason", question)
    for ballot in tracked.ballots.values():
        if ballot.reason:
            yield TeamWords(ballot.person, ballot.reason, "reason", question)
    for dissent in tracked.dissent:
        if not is_preference(dissent.text):
            yield TeamWords(dissent.person, dissent.text, "typed", question)


def _list_words_of_answer(tracked: TrackedRequest) -> Iterator[TeamWords]:
    request = tracked.request
    settled = tracked.settlement
    if settled is None or settled.person is None:
        return
    person = settled.person
    if settled.how == "confirmed":
        for statement in request.read_back:
            yield TeamWords(person, statement, "confirmed")
    for number in settled.ticked:
        yield TeamWords(person, request.options[number - 1].full_text, "ticked", request.question)
    if settled.reason:
        yield TeamWords(person, settled.reason, "reason", request.question)
    # An answer that was a message is listed with the messages, which follow edits and deletions.
    if settled.words:
        yield TeamWords(person, settled.words, "typed", request.question)
    elif settled.how in ("text", "corrected") and not tracked.was_answered_by_message:
        yield TeamWords(person, settled.answer, "typed", request.question)
