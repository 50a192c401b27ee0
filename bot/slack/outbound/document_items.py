"""Which of a thread's items each event of a document makes or changes, from its first draft to its merge."""

from collections.abc import Callable, Sequence
from functools import partial

from bot.agent.state.session_state import State
from bot.documents.kinds import DOCUMENT_KINDS
from bot.sessions.pull_requests.several_records import list_record_titles
from bot.slack.views import drafts
from bot.slack.views import pull_requests as views
from bot.slack.views.blocks import Piece
from bot.slack.views.concerns import render_concern
from storage import events as ev
from storage.values import UNDER_REVIEW

Renderer = Callable[[], Piece | Sequence[Piece]]
"""Renders an item from the session's state at the time of the call."""
ItemChanges = dict[str, Renderer | None]
"""The keys of the items that an event makes or changes, each with its renderer if the item is new."""


class DocumentItems:
    """Maps the events of a session's document to the items of its thread."""

    def __init__(self, session_id: str, state: State) -> None:
        self._id = session_id
        self._state = state
        self._with_buttons: list[str] = []
        """The items whose buttons depend on the newest version, and on what is published."""
        self._previous_event: ev.Event | None = None

    def find_changes(self, event: ev.Event) -> ItemChanges:
        """Find the items that an event makes or changes. Call it after the event is applied to the state."""
        changes = (
            self._find_draft_changes(event) | self._find_issue_changes(event) | self._find_pull_request_changes(event)
        )
        self._previous_event = event
        return changes

    def _find_draft_changes(self, event: ev.Event) -> ItemChanges:
        state = self._state
        newest = f"draft:{len(state.drafts)}"
        match event:
            case ev.Drafted(version=version):
                return {f"draft:{version - 1}": None, newest: partial(drafts.render_draft, self._id, state, version)}
            case ev.Approved() if self._has_owner_just_approved_alone():
                return {newest: None, f"approved:{state.seq}": partial(drafts.render_accepted_file, event)}
            case ev.Approved():
                signers = []
                if len(state.drafts[-1].approvals) == 1:
                    signers = [person.name for person in state.drafts[-1].signatures.values()]
                return {newest: None, f"approved:{state.seq}": partial(drafts.render_approval, event, signers)}
            case ev.Rejected():
                return {newest: None, f"rejected:{state.seq}": partial(drafts.render_rejection, event)}
            case ev.ConcernRaised():
                concern = state.sign_off.concerns[-1]
                return {newest: None, f"concern:{concern.number}": partial(render_concern, self._id, concern)}
            case ev.ConcernEnded():
                return {newest: None, f"concern:{event.number}": None}
            case ev.AnswerChanged() | ev.Signed() | ev.ApproverLeft() | ev.MessageErased() | ev.AudienceChecked():
                return {newest: None}
            case ev.Configured() if event.approvers is not None:
                return {newest: None}
        return {}

    def _has_owner_just_approved_alone(self) -> bool:
        """Whether the owner's own click accepted the draft, and no approver waits for the news."""
        state = self._state
        if not isinstance(self._previous_event, ev.Signed) or state.sign_off.approvers:
            return False
        return list(state.drafts[-1].signatures) == [state.started.owner.id]

    def _find_issue_changes(self, event: ev.Event) -> ItemChanges:
        key = f"issue:{self._state.seq}"
        match event:
            case ev.IssuePosted():
                return {key: partial(drafts.render_issue, event)}
            case ev.IssueWritten():
                return {key: partial(drafts.render_issue_file, event)}
        return {}

    def _find_pull_request_changes(self, event: ev.Event) -> ItemChanges:
        following = self._state.following
        key = f"following:{self._state.seq}"
        match event:
            case ev.FeedbackArrived():
                number = len(following.feedback)
                return {f"feedback:{number}": partial(views.render_feedback, self._id, number, following.feedback[-1])}
            case ev.CommentPicked() | ev.CommentsEdited() | ev.FeedbackTaken() | ev.RuleKept():
                return {f"feedback:{event.feedback}": None}
            case ev.ReviewMoved() if event.state not in UNDER_REVIEW:
                accepted = self._is_accepted_record()
                followed = following.branches[event.repo]
                return {key: partial(views.render_review_end, self._id, followed, event, is_accepted_record=accepted)}
            case ev.RecordEdited():
                self._with_buttons.append(key)
                newest = f"draft:{len(self._state.drafts)}"
                return {newest: None, key: partial(views.render_record_edit, self._id, self._state, event)}
            case ev.RevisionCompared() if event.diff:
                return {key: partial(views.render_comparison, event)}
            case ev.RepliesDrafted():
                self._with_buttons.append(key)
                return {key: partial(views.render_replies, self._id, self._state, event)}
            case ev.NumberTaken():
                self._with_buttons.append(key)
                return {key: partial(self._render_number_taken, event)}
            case ev.Published() | ev.RepliesPosted() | ev.Drafted() | ev.Finished() | ev.AudienceChecked():
                return dict.fromkeys(self._with_buttons)
        return {}

    def _is_accepted_record(self) -> bool:
        """Whether the newest draft is a decision record that was approved."""
        if not self._state.drafts:
            return False
        draft = self._state.drafts[-1]
        is_record = DOCUMENT_KINDS[draft.drafted.kind].has_house_style or list_record_titles(self._state)
        return bool(draft.approvals and is_record)

    def _render_number_taken(self, event: ev.NumberTaken) -> Piece:
        followed = self._state.following.branches[event.repo]
        return views.render_number_taken(
            self._id, self._state, followed, event, is_current=followed.number_taken is event
        )
