"""Reading `approvers @a @b all`, for a session, a channel or a template."""

from collections.abc import Sequence

from bot.agent.services import FrontEnd
from bot.errors import Problem
from bot.sessions.message_parsing import MENTION
from bot.wording import format_count
from storage import events as ev
from storage.values import Person, Quorum, SignOff

MAX_APPROVERS = 20
HOW_TO_NAME = (
    "No rule was set. Mention each approver, not a group, and add “all” or a number if several must sign: "
    "approvers @Ben @Cy all."
)


async def read_sign_off(front_end: FrontEnd, channel: str, text: str) -> SignOff:
    """Read a sign-off rule from typed words, such as `@a @b all` or `none`."""
    words = [word for word in MENTION.sub(" ", text).replace(",", " ").lower().split() if word != "and"]
    if words == ["none"]:
        return SignOff()
    return await build_sign_off(front_end, channel, MENTION.findall(text), " ".join(words))


async def build_sign_off(front_end: FrontEnd, channel: str, users: Sequence[str], how_many: str) -> SignOff:
    """Build a sign-off rule from the approvers' ids, checking that each can approve.

    `how_many` is "all", a number, or empty where any one approval is enough.
    """
    users = list(dict.fromkeys(users))
    if not users:
        raise Problem(HOW_TO_NAME)
    quorum = _parse_quorum(how_many, len(users))
    if quorum and len(users) > MAX_APPROVERS:
        raise Problem(f"A sign-off can have {MAX_APPROVERS} approvers. To hear from more people, ask the team.")
    approvers = [await front_end.look_up_person(user) for user in users]
    for approver in approvers:
        await _require_eligible_approver(front_end, channel, approver, must_sign=bool(quorum))
    return SignOff(approvers=approvers, quorum=quorum)


def build_sign_off_event(rule: SignOff, person: Person | None = None) -> ev.Configured:
    """Build the event that sets a session's sign-off rule."""
    return ev.Configured(person=person, approvers=rule.approvers, quorum=rule.quorum)


def is_at_least_as_strict(rule: SignOff, required: SignOff) -> bool:
    """Whether every set of signatures that meets `rule` also meets `required`."""
    named = {approver.id for approver in required.approvers}
    others = sum(approver.id not in named for approver in rule.approvers)
    return max(_count_needed(rule) - others, 0) >= _count_needed(required)


def _count_needed(rule: SignOff) -> int:
    if rule.quorum == "all":
        return len(rule.approvers)
    return min(rule.quorum, len(rule.approvers))


def _parse_quorum(how_many: str, named: int) -> Quorum:
    """Read how many of the `named` approvers must sign. 0 means that any one approval is enough."""
    if not how_many:
        return 0
    if how_many == "all":
        return "all"
    if not (how_many.isascii() and how_many.isdigit() and len(how_many) < 10):
        raise Problem(HOW_TO_NAME)
    if not 1 <= int(how_many) <= named:
        raise Problem(f"You named {format_count(named, 'approver')}, so the number who must sign is from 1 to {named}.")
    return int(how_many)


async def _require_eligible_approver(front_end: FrontEnd, channel: str, approver: Person, *, must_sign: bool) -> None:
    """Raise Problem if an approver is a guest, or must sign and is not in the channel."""
    if approver.guest:
        raise Problem(f"{approver.name} is not a full member of this workspace, and so cannot approve.")
    if must_sign and not await front_end.may_act_in_channel(approver.id, channel):
        raise Problem(f"{approver.name} is not in this channel, and could not sign. Invite them first.")
