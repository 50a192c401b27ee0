"""Whose signatures a draft still needs."""

from bot.agent.state.session_state import State
from bot.wording import join_with_and
from storage.values import Person, SignOff


def count_missing_signatures(state: State) -> int:
    """Count the signatures that the newest draft still needs."""
    signatures = state.drafts[-1].signatures
    if not (state.sign_off.quorum and state.sign_off.approvers):
        if any(state.may_approve(person) for person in signatures.values()):
            return 0
        return 1
    needed = len(state.sign_off.approvers)
    if state.sign_off.quorum != "all":
        needed = min(state.sign_off.quorum, needed)
    return max(needed - sum(approver.id in signatures for approver in state.sign_off.approvers), 0)


def list_awaited_approvers(state: State) -> list[Person]:
    """List the approvers who have not signed, while the rule needs some of them to."""
    if (
        not (state.sign_off.quorum and state.drafts)
        or state.drafts[-1].conclusion
        or not count_missing_signatures(state)
    ):
        return []
    return [approver for approver in state.sign_off.approvers if approver.id not in state.drafts[-1].signatures]


def format_awaited_approvers(state: State) -> str:
    """Format whose signatures are awaited, such as "Ben and Cy", or "1 of Ben and Cy". Empty if none is."""
    people = list_awaited_approvers(state)
    names = join_with_and(person.name for person in people)
    if people and count_missing_signatures(state) < len(people):
        return f"{count_missing_signatures(state)} of {names}"
    return names


def describe_rule(rule: SignOff, owner: str) -> str:
    """Describe in a sentence who must approve a draft."""
    names = [approver.name for approver in rule.approvers]
    if not rule.quorum:
        return f"Besides {owner} and admins, {', '.join(names) or 'nobody'} may approve."
    who = join_with_and(names)
    if rule.quorum != "all":
        who = f"{rule.quorum} of {who}"
    return f"A draft is Accepted once it is approved by {who}."
