"""Closing a question that was left open, once a later reply has answered it."""

import difflib
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.tool import Refused
from bot.drafts.quoting import find_quotation
from bot.errors import Problem
from bot.workspace.memories import forget_decision
from storage import events as ev


class LateAnswer(BaseModel):
    question: str = Field(description="The question that was left open, as you asked it.")
    quote: str = Field(description="The words that settle it, copied exactly from a person's message.")


LateAnswers = Annotated[
    list[LateAnswer] | None,
    Field(description="Questions that were left open with “Don't know”, and that someone has answered since."),
]


def record_late_answers(session: Session, answers: Sequence[LateAnswer]) -> bool:
    """Record each late answer to a question that was left open as its author's decision.

    Returns True if one of them was the reply under the current question, which that reply therefore does not answer.
    """
    asks = session.state.asks
    took_the_reply = False
    for answer in answers:
        questions = {tracked.request.question: tracked for tracked in asks.all.values() if tracked.settlement}
        near = difflib.get_close_matches(answer.question, questions, n=1)
        if not near:
            raise Refused(f"`settles` names “{answer.question}”, which is no question that was left open.")
        tracked = questions[near[0]]
        if not tracked.is_left_open:
            continue  # An earlier try of this call has closed it.
        try:
            message, words = find_quotation(answer.quote, session.state.quotables.messages)
        except Problem as problem:
            raise Refused(f"An item of `settles` cannot be used: {problem}.") from None
        session.emit(ev.AnswerChanged(request_id=tracked.request.id, person=message.person, answer=words))
        forget_decision(session)
        replies = [other.suggestion.text for other in asks.open.values() if other.suggestion]
        if words in [" ".join(reply.split()) for reply in replies]:
            took_the_reply = True
    return took_the_reply
