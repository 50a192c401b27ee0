"""No reader of the log passes over an event by accident.

A reader is a module with a `match` arm on an event. For each type of event, it either names the type in its code or is
listed for it below. So a new type of event, or a new reader, fails here until each pair has been decided.
"""

import ast

from storage import events
from tests.harness import ROOT

READERS = {
    "bot/agent/context/turns.py": "context",
    "bot/agent/redacting.py": None,  # Its last line takes every other event.
    "bot/agent/state/requests_and_calls.py": "asks",
    "bot/agent/state/following.py": None,  # mypy proves that it takes each event of its own union.
    "bot/agent/state/guests.py": None,  # It takes every event, and knows a guest's by who made it.
    "bot/agent/state/hand_offs.py": None,  # A part of "state", for Hand off alone.
    "bot/agent/state/plan.py": "plan",
    "bot/agent/state/quotables.py": None,  # A part of "state", for people's messages alone.
    "bot/agent/state/session_state.py": "state",
    "bot/sessions/archive/facts.py": None,  # A part of "stats", which lists the events that it is given.
    "bot/sessions/archive/statistics.py": "stats",
    "bot/sessions/archive/transcript.py": "archive",
    "bot/slack/outbound/document_items.py": None,  # A part of "slack", for documents alone.
    "bot/slack/outbound/thread.py": "slack",
    "bot/terminal/transcript.py": "terminal",
    "storage/derived.py": "tables",
}
PARTS_OF_THE_STATE = {"controls.py", "conversation.py", "outage.py", "reach.py", "sign_off.py"}

PASSED_OVER_BY = {
    "Started": "context asks plan slack",
    "StatusChanged": "context asks plan stats archive slack tables",
    "Configured": "context asks plan stats archive slack terminal",
    "Halted": "context asks plan tables",
    "Continued": "context asks stats archive slack terminal tables",
    "Stopped": "context asks stats archive slack terminal tables",
    "Finished": "context asks stats",
    "Archived": "context asks plan stats archive slack terminal tables",
    "Reopened": "context asks plan stats archive slack terminal tables",
    "JobQueued": "context asks plan stats archive slack terminal tables",
    "JobEnded": "context asks plan stats archive slack terminal tables",
    "CheckedOut": "context asks plan slack tables",
    "Heard": "context plan stats terminal",
    "Reworded": "context plan state stats terminal tables",
    "DiscussionRead": "context asks plan state stats archive slack terminal tables",
    "MessageErased": "context asks plan stats archive slack terminal tables",
    "GuestWaits": "context asks plan state stats archive terminal tables",
    "GuestLetIn": "context asks plan state stats archive terminal tables",
    "AudienceChecked": "context asks plan stats archive terminal tables",
    "RecordEdited": "context asks plan archive slack tables",
    "Noted": "context asks plan state stats tables",
    "Whispered": "context asks plan state stats archive tables",
    "Greeted": "context asks plan stats tables",
    "Told": "asks plan stats archive slack terminal tables",
    "Replied": "plan",
    "Spent": "context asks slack terminal",
    "ModelDelayed": "context asks plan stats archive slack terminal tables",
    "DelayEnded": "context asks plan stats archive slack terminal tables",
    "ContextStarted": "asks plan state stats archive slack terminal",
    "CallStarted": "context plan state stats archive terminal tables",
    "CallDeferred": "plan state stats archive slack terminal tables",
    "CallEnded": "plan tables",
    "ChecksFailed": "context asks plan archive slack terminal tables",
    "ReadingStarted": "context asks plan stats archive slack terminal tables",
    "IterationStarted": "context stats tables",
    "Reviewed": "context plan state stats tables",
    "Decided": "context plan stats tables",
    "Asked": "context plan terminal",
    "Suggested": "context plan state stats archive slack terminal tables",
    "Settled": "context plan",
    "Retracted": "context plan state archive terminal tables",
    "AnswerChanged": "context plan",
    "ReasonGiven": "context plan state stats",
    "Dissented": "context plan state stats terminal",
    "Referred": "context plan state stats archive slack terminal tables",
    "VoteOpened": "context plan state terminal tables",
    "VoteCast": "context plan state terminal",
    "Drafted": "context asks plan slack",
    "Signed": "context asks plan slack terminal tables",
    "SignersReminded": "context asks plan stats archive slack terminal tables",
    "ApproverLeft": "context asks plan stats archive slack terminal tables",
    "ConcernRaised": "context asks plan slack terminal",
    "ConcernEnded": "context asks plan slack terminal",
    "Rejected": "context asks plan slack",
    "Approved": "context asks plan slack tables",
    "Published": "context asks plan",
    "IssuePosted": "context asks plan state stats slack tables",
    "IssueWritten": "context asks plan state stats slack terminal tables",
    "ReviewMoved": "context asks plan archive slack",
    "FeedbackArrived": "context asks plan state stats archive slack tables",
    "CommentPicked": "context asks plan state stats archive slack terminal tables",
    "CommentsEdited": "context asks plan state stats archive slack tables",
    "FeedbackTaken": "context asks plan stats slack terminal tables",
    "RuleKept": "context asks plan state stats archive slack terminal tables",
    "RepliesDrafted": "context asks plan state stats archive slack tables",
    "RepliesPosted": "context asks plan state stats archive slack tables",
    "NumberTaken": "context asks plan state stats archive slack tables",
    "BranchRead": "context asks plan state stats archive slack terminal tables",
    "RevisionCompared": "context asks plan state stats archive slack tables",
    "PrivateIssueRead": "context asks plan stats archive slack terminal tables",
    "OtherChannelsRead": "context asks plan stats archive slack terminal tables",
    "ThreadsQuoted": "context asks plan state stats archive slack terminal tables",
    "Linked": "context asks plan stats archive slack terminal tables",
    "Answered": "context asks plan stats",
    "Alerted": "context asks plan terminal tables",
    "AlertSettled": "context asks plan terminal tables",
    "PullRequestReviewed": "context asks plan state stats archive slack terminal tables",
    "Installed": "context asks plan state stats archive slack terminal tables",
    "InstallFailed": "context asks plan state stats archive slack terminal tables",
    "SourceIgnored": "context asks plan state stats archive slack terminal tables",
    "SuiteRan": "context asks plan state stats archive slack terminal tables",
    "TookIn": "context asks plan stats archive slack terminal tables",
    "TaskSaved": "context asks state stats archive terminal tables",
    "TaskChosen": "context asks state stats archive terminal tables",
    "DebtRecorded": "context asks state stats archive slack terminal tables",
    "DebtCleared": "context asks state stats archive slack terminal tables",
    "AgentSpawned": "context asks state stats slack tables",
    "AgentAwaited": "context plan state stats archive terminal tables",
    "AgentHeldUp": "context asks state stats archive slack terminal tables",
    "AgentEnded": "context asks state stats archive slack tables",
}


def events_in(node):
    attributes = (each for each in ast.walk(node) if isinstance(each, ast.Attribute))
    return {each.attr for each in attributes if isinstance(each.value, ast.Name) and each.value.id == "ev"}


def readers():
    """The events that each reader names."""
    found = {}
    parts = set()
    for path in [*(ROOT / "bot").rglob("*.py"), *(ROOT / "storage").rglob("*.py")]:
        module = ast.parse(path.read_text("utf-8"))
        if path.name in PARTS_OF_THE_STATE and path.parent.name == "state":
            parts |= events_in(module)
        elif any(events_in(arm) for arm in ast.walk(module) if isinstance(arm, ast.MatchClass)):
            found[path.relative_to(ROOT).as_posix()] = events_in(module)
    found["bot/agent/state/session_state.py"] |= parts
    return found


def test_each_reader_has_decided_about_each_event():
    named = readers()
    assert set(named) == set(READERS), "List each reader in READERS"
    faults = []
    for event in (kind.__name__ for kind in events.TYPES.values()):
        for path, reader in READERS.items():
            listed = reader in PASSED_OVER_BY.get(event, "").split()
            if reader and event not in named[path] and not listed:
                faults.append(f"{path} must handle {event}, or be listed for it as “{reader}”")
            if listed and event in named[path]:
                faults.append(f"{path} handles {event}, and is still listed for it as “{reader}”")
    assert not faults, "\n".join(faults)
