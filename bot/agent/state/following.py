"""What has happened to a session's pull requests since they were published."""

from dataclasses import dataclass, field
from typing import assert_never

from storage import events as ev
from storage.values import Person, ReviewComment, ReviewState

FeedbackEvent = (
    ev.FeedbackArrived
    | ev.CommentPicked
    | ev.CommentsEdited
    | ev.FeedbackTaken
    | ev.RepliesDrafted
    | ev.RepliesPosted
    | ev.RuleKept
)
BranchEvent = (
    ev.RecordEdited | ev.Published | ev.ReviewMoved | ev.NumberTaken | ev.BranchRead | ev.RevisionCompared | ev.TookIn
)
FollowingEvent = BranchEvent | FeedbackEvent

MAX_REQUIRED_REPLIES = 30
"""Up to this many comments, the agent must reply to each. More replies would not fit in one answer of the model."""


@dataclass
class Feedback:
    """Review comments and failed checks that arrived together, and what people have done about them."""

    arrived: ev.FeedbackArrived
    picked: set[str] = field(default_factory=set)
    edited: set[str] = field(default_factory=set)
    taken_by: Person | None = None
    rules_kept_by: dict[str, Person] = field(default_factory=dict)
    """Who had the rule in a comment remembered, by the comment's id."""

    @property
    def comments_for_agent(self) -> list[ReviewComment]:
        """The comments that the agent may be given: those of people with write access, and those that were picked."""
        return [comment for comment in self.arrived.comments if comment.may_write or comment.id in self.picked]

    def apply_edits(self, texts: dict[str, str]) -> None:
        """Give comments their new words, and drop those that have none. An edited one must be picked again."""
        comments = [each.model_copy(update={"text": texts.get(each.id, each.text)}) for each in self.arrived.comments]
        self.arrived = self.arrived.model_copy(update={"comments": [each for each in comments if each.text]})
        self.edited.update(texts)
        self.picked.difference_update(texts)


@dataclass
class FollowedBranch:
    """One repository's branch, as it was last published."""

    published: ev.Published
    path: str | None
    state: ReviewState = "open"
    number_taken: ev.NumberTaken | None = None
    readings: list[tuple[int, ev.BranchRead]] = field(default_factory=list)
    """Each time that the agent was given the branch's files, after the number of versions that it had written."""
    fork_commit: str = ""
    """Set once a run has taken in the branch as it stands: the commit that the copy it keeps is a patch to."""
    is_left_behind: bool = False
    """It was merged, and the run has gone on from the new base."""
    edit: ev.RecordEdited | None = None
    """The latest change to its document that the thread was shown."""


class Following:
    """The session's published branches, and the feedback on their pull requests."""

    def __init__(self) -> None:
        self.branches: dict[str, FollowedBranch] = {}
        self.left_behind = 0
        """How many merged branches the run has gone on from."""
        self.feedback: list[Feedback] = []
        self.replies: dict[str, str] = {}
        """Those that wait for Publish, by the id of their comment."""
        self.posted: set[str] = set()
        self.compared = 0
        """The last version whose difference from the repository was shown."""
        self.merged_versions = 0
        """How many versions belong to the merged branches that the session has gone on from."""
        self.merged_paths: set[str] = set()
        """Their records. The session's commit lacks them, and their numbers are taken."""

    @property
    def current_record(self) -> FollowedBranch | None:
        """In a session that writes documents, the branch of the one in hand, if that is published."""
        return next((followed for followed in self.branches.values() if not followed.is_left_behind), None)

    @property
    def record_path(self) -> str | None:
        """Where the session's published record is, as far as is known."""
        return self.current_record.path if self.current_record else None

    @property
    def addressed_comments(self) -> dict[str, tuple[str, ReviewComment]]:
        """The comments that the agent was given, by id, each after its repository's name."""
        taken = [feedback for feedback in self.feedback if feedback.taken_by]
        return {comment.id: (each.arrived.repo, comment) for each in taken for comment in each.comments_for_agent}

    def apply(self, event: FollowingEvent, versions: int) -> None:
        """Apply an event. `versions` is how many drafts or results the session has had so far."""
        match event:
            case ev.Published():
                self.branches[event.repo] = FollowedBranch(event, event.path)
                self.compared = versions
            case ev.ReviewMoved():
                self.branches[event.repo].state = event.state
                self.branches[event.repo].path = event.path
            case ev.RecordEdited():
                self.branches[event.repo].edit = event
            case ev.NumberTaken():
                self.branches[event.repo].number_taken = event
            case ev.BranchRead():
                self.branches[event.repo].readings.append((versions, event))
            case ev.RevisionCompared():
                self.compared = event.version
            case ev.TookIn():
                self._apply_merge_from_remote(event)
            case _:
                self._apply_to_feedback(event)

    def _apply_to_feedback(self, event: FeedbackEvent) -> None:
        match event:
            case ev.FeedbackArrived():
                self.feedback.append(Feedback(event))
            case ev.CommentPicked():
                picked = self.feedback[event.feedback - 1].picked
                if event.comment_id in picked:
                    picked.remove(event.comment_id)
                else:
                    picked.add(event.comment_id)
            case ev.CommentsEdited():
                self.feedback[event.feedback - 1].apply_edits(event.texts)
            case ev.FeedbackTaken():
                self.feedback[event.feedback - 1].taken_by = event.person
            case ev.RuleKept():
                self.feedback[event.feedback - 1].rules_kept_by[event.comment_id] = event.person
            case ev.RepliesDrafted():
                self.replies.update(event.replies)
            case ev.RepliesPosted():
                self.posted.update(event.comment_ids)
                self.replies = {key: text for key, text in self.replies.items() if key not in event.comment_ids}
            case _:
                assert_never(event)

    def _apply_merge_from_remote(self, event: ev.TookIn) -> None:
        if followed := self.branches.get(event.repo):
            followed.fork_commit = event.fork_commit
            if event.was_merged:
                followed.is_left_behind = True
                followed.readings = []
                self.merged_paths.update(filter(None, [followed.path]))
                self.merged_versions = followed.published.version
                self.left_behind += 1
                self.replies = {}  # They belong to a pull request that is over.
