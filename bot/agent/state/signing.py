"""Whose signatures a draft still needs."""

from bot.agent.state.session_state import State
from bot.wording import all_of
from storage.values import Person, SignOff


def missing(state: State) -> int:
    """Count the signatures that the newest draft still needs."""
    signatures = state.drafts[-1].signatures
    if not (state.quorum and state.approvers):
        if any(state.may_approve(person) for person in signatures.values()):
            return 0
        return 1
    needed = len(state.approvers)
    if state.quorum != "all":
        needed = min(state.quorum, needed)
    return max(needed - sum(approver.id in signatures for approver in state.approvers), 0)


def awaited(state: State) -> list[Person]:
    """List the approvers who have not signed, while the rule needs some of them to."""
    if not (state.quorum and state.drafts) or state.drafts[-1].conclusion or not missing(state):
        return []
    return [approver for approver in state.approvers if approver.id not in state.drafts[-1].signatures]


def awaited_names(state: State) -> str:
    """Format whose signatures are awaited, such as "Ben and Cy", or "1 of Ben and Cy". Empty if none is."""
    people = awaited(state)
    names = all_of(person.name for person in people)
    if people and missing(state) < len(people):
        return f"{missing(state)} of {names}"
    return names


def describe_rule(rule: SignOff, owner: str) -> str:
    """Describe in a sentence who must approve a draft."""
    names = [approver.name for approver in rule.approvers]
    if not rule.quorum:
        return f"Besides {owner} and admins, {', '.join(names) or 'nobody'} may approve."
    who = all_of(names)
    if rule.quorum != "all":
        who = f"{rule.quorum} of {who}"
    return f"A draft is Accepted once it is approved by {who}."
