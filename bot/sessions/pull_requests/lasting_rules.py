"""A reviewer's comment that states a rule for all later work. It is offered as a memory, and kept on a click."""

import re

from bot.agent.session import Session
from bot.errors import Problem
from bot.wording import clip_to_line
from bot.workspace.memories import MAX_FACT_CHARS, save_memory
from storage import events as ev
from storage.values import Person, ReviewComment

MAX_READ_CHARS = 4_000
_NOT_OWN_WORDS = re.compile(r"(?ms)^```.*?(?:^```|\Z)|^>[^\n]*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
# Not "this always returns None" or "it is never called", which are about the code in hand.
_STATES_A_RULE = re.compile(
    r"(?:^\W*|[:;,—–-] )(?:(?:please|and|but|so) )*(?:always|never(?! mind)|(?:do not|don'?t) ever)\b"
    r"|\b(?:we|you)(?: should| must| will)? (?:always|never)\b|\b(?:must|should) (?:always|never)\b"
    r"|\bwe (?:prefer|avoid|require|only use|no longer use|(?:do not|don'?t) (?:use|allow|commit))\b"
    r"|\b(?:from now on|going forward|in (?:the )?future(?=,| please| use)|as a rule|rule of thumb|by convention)\b"
    r"|\b(?:our|house|team|project) (?:convention|rule|policy|style|standard)s?\b|^\W*(?:rule|convention|policy):"
    r"|\bin this (?:repo|repository|project|codebase|team),? we\b"
    r"|\b(?:all|every|any) (?:new|public) [\w ]{1,40} (?:must|should|needs?|gets?)\b",
    re.IGNORECASE,
)


def find_lasting_rule(comment: ReviewComment) -> str:
    """Return the words to remember of a comment that states a rule: all, or of a long one the rule's sentences.

    Empty if it states none, or if its author has no write access.
    """
    if not comment.may_write:
        return ""
    own_words = _NOT_OWN_WORDS.sub("", comment.text[:MAX_READ_CHARS]).strip()
    sentences = [each for each in _SENTENCE_END.split(own_words) if not each.endswith("?")]
    rules = [each for each in sentences if _STATES_A_RULE.search(each.replace("’", "'"))]
    if rules and len(own_words) <= MAX_FACT_CHARS:
        rules = [own_words]
    return clip_to_line(" ".join(rules), MAX_FACT_CHARS)


def keep_rule(session: Session, person: Person, number: int, comment_id: str) -> None:
    """Remember the rule in a comment of the feedback with this number."""
    feedback = session.state.following.feedback[number - 1]
    if keeper := feedback.rules_kept_by.get(comment_id):
        raise Problem(f"{keeper.name} has had that remembered already.")
    comment = next((each for each in feedback.arrived.comments if each.id == comment_id), None)
    if comment is None or not (rule := find_lasting_rule(comment)):
        raise Problem("That comment has changed, and no longer states a rule.")
    save_memory(session, "fact", f"A rule from a review by {comment.author}, which {person.name} kept: {rule}")
    session.emit(ev.RuleKept(person=person, feedback=number, comment_id=comment_id))
