"""Whose signatures a draft still needs."""

from bot.agent.state.session_state import State
from bot.wording import all_of
from storage.values import Person, SignOff


def missing(state: State) -> int:
    """How many more signatures the newest draft needs."""
    signatures = state.drafts[-1].signatures
    if not (state.quorum and state.approvers):
        return 0 if any(map(state.may_approve, signatures.values())) else 1
    needed = len(state.approvers) if state.quorum == "all" else min(state.quorum, len(state.approvers))
    return max(needed - sum(approver.id in signatures for approver in state.approvers), 0)


def awaited(state: State) -> list[Person]:
    """The approvers who have not signed, while the rule needs some of them to."""
    if not (state.quorum and state.drafts) or state.drafts[-1].conclusion or not missing(state):
        return []
    return [approver for approver in state.approvers if approver.id not in state.drafts[-1].signatures]


def awaited_names(state: State) -> str:
    """Such as "Ben and Cy", or "1 of Ben and Cy"."""
    people = awaited(state)
    names = all_of(person.name for person in people)
    return f"{missing(state)} of {names}" if people and missing(state) < len(people) else names


def describe_rule(rule: SignOff, owner: str) -> str:
    names = [approver.name for approver in rule.approvers]
    if not rule.quorum:
        return f"Besides {owner} and admins, {', '.join(names) or 'nobody'} may approve."
    who = all_of(names) if rule.quorum == "all" else f"{rule.quorum} of {all_of(names)}"
    return f"A draft is Accepted once it is approved by {who}."
