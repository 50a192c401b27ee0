"""The state of a session. It is only ever read from the log, one event after another.

Each part of it has a file in this folder. This one holds the parts, and what depends on several of them.
"""

from bot.agent.state.controls import Controls
from bot.agent.state.conversation import Conversation
from bot.agent.state.following import Following, FollowingEvent
from bot.agent.state.guests import Guests
from bot.agent.state.hand_offs import HandOffs
from bot.agent.state.histories import Draft, Exchange, extract_goal
from bot.agent.state.lessons import Lessons
from bot.agent.state.outage import Outage
from bot.agent.state.plan import Plan
from bot.agent.state.quotables import Quotables
from bot.agent.state.reach import Reach
from bot.agent.state.recent import Recent
from bot.agent.state.requests_and_calls import RequestsAndCalls
from bot.agent.state.sign_off import SignOff
from bot.agent.state.spending import Spending
from bot.agent.state.team_words import TeamWords, list_words_under_question
from bot.agent.state.work import Work, WorkEvent
from bot.wording import clip_to_line, remove_backticks
from storage import events as ev
from storage.values import Alert, Person, Request

PUBLISHING_JOBS = ("publish", "hand_off")
"""The jobs that put a session's work on a host, each after a person's click."""


class State:
    started: ev.Started

    def __init__(self) -> None:
        self.asks = RequestsAndCalls()
        self.controls = Controls()
        self.conversation = Conversation()
        self.following = Following()
        self.guests = Guests()
        self.hand_offs = HandOffs()
        self.lessons = Lessons()
        self.outage = Outage()
        self.plan = Plan()
        self.quotables = Quotables()
        self.reach = Reach()
        self.recent = Recent()
        self.sign_off = SignOff()
        self.spending = Spending()
        self.work = Work()

        self.seq = 0
        self.status = ev.StatusChanged(state="analyzing")
        self.goal = ""
        self.phase = ""
        self.people: dict[str, Person] = {}
        self.checkouts: dict[str, ev.CheckedOut] = {}
        self.jobs: dict[str, Person | None] = {}
        """The queued work that is no model turn, such as publishing, each with who asked for it."""

        # What the session has delivered. A session has drafts, results, answers or an alert, by its kind.
        self.finished = False
        self.drafts: list[Draft] = []
        self.results: list[ev.Finished] = []
        self.answers: list[Exchange] = []
        self.alert: Alert | None = None
        self.alert_settled: ev.AlertSettled | None = None
        self.published: dict[str, ev.Published] = {}
        self.edited_seq = 0
        """The event that last reported a change to the published document."""
        self.withdrawn_version = 0
        """The draft or result that drew on a deleted message, if one did."""
        self.has_merged_record = False
        """Some version of the document in hand has been merged."""
        self.record_begun_at = 0.0
        """When the session went on from a merged record to another, if it has."""

    @property
    def title(self) -> str:
        if self.drafts:
            return remove_backticks(self.drafts[-1].drafted.heading)
        return clip_to_line(self.goal, 120)

    @property
    def version(self) -> int:
        """The number of the newest draft or result."""
        return len(self.drafts or self.results)

    @property
    def record_drafts(self) -> list[Draft]:
        """The versions of the document in hand, without those of a record that was merged before it."""
        return self.drafts[self.following.merged_versions :]

    @property
    def is_merged(self) -> bool:
        """Whether the newest draft or result has been merged."""
        branches = self.following.branches.values()
        return any(each.state == "merged" and each.published.version == self.version for each in branches)

    @property
    def is_signed(self) -> bool:
        """Whether someone has approved or rejected the newest draft."""
        return bool(self.drafts and (self.drafts[-1].signatures or self.drafts[-1].rejection))

    @property
    def next_job(self) -> str | None:
        """The first queued job that does not wait for a person."""
        waiting = {tracked.request.job for tracked in self.asks.open.values()}
        return next((job for job in self.jobs if job not in waiting), None)

    @property
    def publishing_person(self) -> Person | None:
        """The person whose Publish or Hand off is running, or else is queued."""
        due = [job for job in (self.next_job, *self.jobs) if job in PUBLISHING_JOBS]
        return next((self.jobs[job] for job in due if job), None)

    @property
    def has_work(self) -> bool:
        """Whether a worker could take a step now, with nothing new in the inbox."""
        if self.next_job in PUBLISHING_JOBS and not self.controls.archived:
            return True  # A person asked for it just now, and it needs no model.
        if self.controls.is_held or self.controls.archived or self.outage.is_delaying:
            return False
        results_ready = self.conversation.has_unread_results and not self.asks.calls_without_result
        return bool(self.next_job or self.asks.next_call or self.conversation.has_unread_message or results_ready)

    def list_team_words(self) -> list[TeamWords]:
        """List everything that teammates wrote or confirmed, in its current wording."""
        found = [TeamWords(self.started.owner, self.started.goal, "typed")]
        found += [TeamWords(each.person, each.text, "typed", url=each.url) for each in self.quotables.messages]
        for tracked in self.asks.all.values():
            found += list_words_under_question(tracked)
        found += [TeamWords(each.raised.person, each.raised.text, "typed") for each in self.sign_off.concerns]
        return [words for words in found if words.text]

    def is_owner_or_admin(self, person: Person) -> bool:
        """Whether a person is the session's owner or an admin, and still a full member."""
        return not person.guest and (person.admin or person.id == self.started.owner.id)

    def has_read_threads_hidden_from(self, person: Person) -> bool:
        """Whether the agent has read threads that this person cannot see, which their words could draw out of it."""
        return person.guest and self.reach.has_read_other_channels

    def may_approve(self, person: Person) -> bool:
        """Whether a person may approve a draft or a step: the owner, an admin or a named approver."""
        if self.is_owner_or_admin(person):
            return True
        return not person.guest and any(person.id == named.id for named in self.sign_off.approvers)

    def apply(self, entry: ev.Entry) -> None:
        """Bring the state up to date with the next event of the log."""
        event = entry.event
        self.seq = entry.seq
        if person := event.actor:
            self.people[person.id] = person
        # These read the parts as they were before the event, so they go first.
        self._apply_across_parts(event, entry.at)
        self._apply_to_progress(event)
        self._apply_to_goal(event)
        self._apply_to_drafts(event, entry.at)
        self._apply_to_published_draft(event, entry.at)
        self._apply_to_comments(event)
        self._apply_to_outcome(event)

        self.asks.apply(entry)
        self._apply_to_offer_to_stop(event)
        self.controls.apply(event)
        self.conversation.apply(entry)
        self.guests.apply(event)
        self.hand_offs.apply(entry)
        self.lessons.apply(event, self.goal, follows_guest=self.guests.have_spoken)
        self.outage.apply(event, entry.at)
        self.plan.apply(event)
        self.quotables.apply(event)
        self.reach.apply(event)
        self.sign_off.apply(event)
        if isinstance(event, WorkEvent):
            self.work.apply(event)
        if isinstance(event, FollowingEvent):
            self.following.apply(event, self.version)

    def _apply_across_parts(self, event: ev.Event, at: float) -> None:
        """Make the changes for which one part needs to know of another."""
        match event:
            case ev.Spent():
                self.spending.add(event)
            case ev.Continued() if self.controls.halt:
                self.spending.lift_cap(self.controls.halt, at)
            case ev.CallEnded():
                call = self.asks.calls[event.call_id]
                self.recent.add(call, event)
                if event.status == "refused" and call.name.startswith("submit_"):
                    self.conversation.keep_returned_submission(call.input)
            case ev.FeedbackTaken() if self.following.feedback[event.feedback - 1].picked:
                # Someone without write access is trusted no more than a guest.
                self.guests.note_words()
            case ev.Finished() if self.started.assignment:
                # Nobody writes to a subagent. Elsewhere, what was written during the result's review is still unread.
                self.conversation.has_unread_message = False

    def _apply_to_offer_to_stop(self, event: ev.Event) -> None:
        """End an interview when its team agrees that no record is needed, and take it up again if it goes on."""
        if self.drafts:
            return
        match event:
            case ev.Settled() | ev.AnswerChanged() if self.asks.all[event.request_id].request.stop_option:
                self.finished = self.asks.all[event.request_id].ends_session
                if self.finished:
                    self.conversation.has_unread_results = False
            case ev.Asked(request=Request(kind="question")) if not self.answers:
                self.finished = False

    def _apply_to_progress(self, event: ev.Event) -> None:
        match event:
            case ev.StatusChanged():
                self.status = event
            case ev.Asked() if event.request.phase:
                self.phase = event.request.phase
            case ev.JobQueued():
                self.jobs[event.job] = event.person
            case ev.JobEnded():
                del self.jobs[event.job]
            case ev.CheckedOut():
                self.checkouts[event.name] = event
            case ev.Published():
                self.published[event.repo] = event

    def _apply_to_goal(self, event: ev.Event) -> None:
        """Take the goal from the start, or else from the first message or answer."""
        match event:
            case ev.Started():
                self.started = event
                self.goal = event.goal
            case ev.Heard(aside=False) if not self.goal:
                self.goal = extract_goal(event)
            case ev.Settled(how="option" | "text" | "unknown") if event.answer and not self.goal:
                self.goal = f"{self.asks.all[event.request_id].request.question} {event.answer}"

    def _apply_to_drafts(self, event: ev.Event, at: float) -> None:
        match event:
            case ev.Drafted():
                self.drafts.append(Draft(event, self.seq, at))
                self.finished = False
                self.phase = "Review"
            case ev.Signed():
                self.drafts[-1].signatures[event.person.id] = event.person
            case ev.Approved():
                self.drafts[-1].approvals.append(event)
                self.drafts[-1].signatures[event.person.id] = event.person
                self._conclude_draft("Accepted", at)
            case ev.Rejected():
                self.drafts[-1].approvals = []
                self.drafts[-1].rejection = event
                self._conclude_draft("Rejected", at)
            case ev.AnswerChanged() if self.drafts:
                # The document lists the decisions, so it is no longer the one that was signed.
                self._clear_signatures()
            case ev.ConcernRaised():
                self._reopen_draft()
            case ev.SignersReminded():
                self.drafts[-1].reminded.update(person.id for person in event.people)

    def _apply_to_published_draft(self, event: ev.Event, at: float) -> None:
        """Apply what happens to a draft from outside: an edit, a merge, or the deletion of a message behind it."""
        match event:
            case ev.RecordEdited():
                self.drafts[event.version - 1].edit = event
                self.edited_seq = self.seq
                self.drafts[-1].reminded.clear()
                self._clear_signatures()
            case ev.MessageErased(withdraws_version=True):
                self.withdrawn_version = self.version
                self._clear_signatures()
            case ev.TookIn() if self.drafts:
                self.record_begun_at = at
                self.has_merged_record = False
            case ev.ReviewMoved(state="merged") if self.following.current_record:
                self.has_merged_record = True

    def _clear_signatures(self) -> None:
        if self.drafts:
            self.drafts[-1].signatures.clear()
            self._reopen_draft()

    def _conclude_draft(self, phase: str, at: float) -> None:
        self.drafts[-1].at = at
        self.finished = True
        self.phase = phase

    def _reopen_draft(self) -> None:
        draft = self.drafts[-1]
        if draft.conclusion:
            draft.approvals = []
            draft.rejection = None
            self.finished = False
            self.phase = "Review"

    def _apply_to_comments(self, event: ev.Event) -> None:
        """Keep the replies to the newest draft, until the agent has answered them in words."""
        if not self.drafts:
            return
        match event:
            case ev.Heard(aside=False) if event.text and all(each.request.job for each in self.asks.open.values()):
                self.drafts[-1].comments.append(event)
            case ev.Replied(stop_reason="end_turn") if not event.calls:
                self.drafts[-1].comments.clear()

    def _apply_to_outcome(self, event: ev.Event) -> None:
        """Keep a run's results, Guide's answers and a watch's alert."""
        match event:
            case ev.IterationStarted():
                self.finished = False
            case ev.Finished():
                self.results.append(event)
                self.finished = True
            case ev.Answered():
                self.answers.append(Exchange(self._describe_latest_question(), event))
                self.finished = True
            case ev.Alerted():
                self.alert = event.alert
                self.finished = event.alert.kind == "notice" or not event.alert.is_posted
            case ev.AlertSettled():
                self.alert_settled = event
                self.finished = True

    def _describe_latest_question(self) -> str:
        """Give the latest message that was meant for the agent, or else the goal, after its author's name."""
        for message in reversed(self.conversation.latest_messages):
            if not message.aside:
                return f"{message.person.name}: {message.text}"
        return f"{self.started.owner.name}: {self.goal}"
