"""Where a session stands. It is only ever read from the log, one event after another."""

from collections import deque

from bot.agent.models.caching import SHORT
from bot.agent.roles import ANVIL
from bot.agent.state.asks import Asks
from bot.agent.state.cost import Cost
from bot.agent.state.following import Following, FollowingEvent
from bot.agent.state.plan import Plan
from bot.agent.state.quotables import Quotables
from bot.agent.state.records import Concern, Draft, Exchange, goal_in
from bot.agent.state.work import Work, WorkEvent
from bot.wording import one_line
from storage import events as ev
from storage.usage import day_of
from storage.values import Alert, Person, Quorum

NEW_SEGMENT = (
    ev.Heard,
    ev.Answered,
    ev.Asked,
    ev.Settled,
    ev.Drafted,
    ev.Halted,
    ev.Stopped,
    ev.Finished,
    ev.FeedbackTaken,
)


class State:
    started: ev.Started

    def __init__(self) -> None:
        self.seq = 0
        self.status = ev.StatusChanged(state="analyzing")
        self.asks = Asks()
        self.plan = Plan()
        self.following = Following()
        self.quotables = Quotables()
        self.work = Work()
        self.goal = ""
        self.phase = ""
        self.people: dict[str, Person] = {}
        self.checkouts: dict[str, ev.CheckedOut] = {}
        self.jobs: dict[str, Person | None] = {}
        self.drafts: list[Draft] = []
        self.results: list[ev.Finished] = []
        self.active_files: dict[str, None] = {}
        self.recent_errors: list[str] = []
        self.published: dict[str, ev.Published] = {}
        self.answers: list[Exchange] = []
        self.places: set[str] = set()
        """The links and repositories that full members have named."""
        self.knows_other_channels = False
        self.alert: Alert | None = None
        self.alert_settled: ev.AlertSettled | None = None

        self.paused = self.muted = self.stopped = self.archived = self.finished = self.writes_allowed = False
        self.halt: ev.Halted | None = None
        self.autonomy = 0
        self.model = ""
        self.approvers: list[Person] = []
        self.quorum: Quorum = 0
        self.departed: list[Person] = []
        """Approvers who left the workspace while their signature was awaited."""
        self.concerns: list[Concern] = []
        self.named_hosts: list[str] = []
        self.guest_spoke_last = False
        self.latest_words: deque[ev.Heard] = deque(maxlen=12)

        self.prompted = False
        """Someone has said something that the model has not heard."""
        self.has_results = False
        self.greeted = False
        self.turn_calls = self.cutoffs = self.failed_checks = 0
        self.tokens = self.tokens_at_continue = 0
        self.cost = Cost()
        self.dollars_at_continue = 0.0
        self.day_waived = ""
        self.delayed = False
        """It waits before it tries the model again."""
        self.outage = ""
        """What is wrong with the model, until it answers again."""
        self.outage_since = 0.0
        self.long_waits: deque[float] = deque(maxlen=2)
        """The latest gaps between the agent's replies that outlasted the cache's short lifetime, in seconds."""
        self._replied_at = 0.0
        self.segment = 0
        """Counts the stretches of work between things that people see. Prose within one goes into one message."""
        self.spoke_in_segment = False
        self.spoke_at = 0
        """The last event with which the agent handed the word to people, other than by a request."""

    @property
    def title(self) -> str:
        return self.drafts[-1].drafted.heading if self.drafts else one_line(self.goal, 120)

    @property
    def version(self) -> int:
        """The number of the newest draft or result."""
        return len(self.drafts or self.results)

    @property
    def is_signed(self) -> bool:
        """Someone has approved or rejected the newest draft."""
        return bool(self.drafts and (self.drafts[-1].signatures or self.drafts[-1].rejection))

    @property
    def next_job(self) -> str | None:
        waiting = {asking.request.job for asking in self.asks.open.values()}
        return next((job for job in self.jobs if job not in waiting), None)

    @property
    def has_work(self) -> bool:
        if self.next_job == "publish" and not self.archived:
            return True  # A person asked for it just now, and it needs no model.
        if self.held or self.archived or self.delayed:
            return False
        results_ready = self.has_results and not self.asks.unanswered
        return bool(self.next_job or self.asks.next_call or self.prompted or results_ready)

    @property
    def held(self) -> bool:
        """It goes on only when someone resumes it."""
        return self.paused or self.stopped or self.halt is not None

    @property
    def capped(self) -> bool:
        return self.halt is not None and self.halt.reason in ("session_cap", "session_cost_cap", "daily_cap")

    @property
    def open_concerns(self) -> list[Concern]:
        return [concern for concern in self.concerns if not concern.ended]

    def leads(self, person: Person) -> bool:
        return not person.guest and (person.admin or person.id == self.started.owner.id)

    def knows_more_than(self, person: Person) -> bool:
        """Whether the agent has read threads that this person cannot see, which their words could draw out of it."""
        return person.guest and self.knows_other_channels

    def may_approve(self, person: Person) -> bool:
        return self.leads(person) or (not person.guest and any(person.id == named.id for named in self.approvers))

    def apply(self, entry: ev.Entry) -> None:
        event = entry.event
        self.seq = entry.seq
        if person := event.actor:
            self.people[person.id] = person
        self._apply_to_life(event, entry.at)
        self._apply_to_talk(event, entry.seq)
        self._apply_to_keeping(event)
        self._apply_to_drafts(event, entry.at)
        self.quotables.apply(event)
        self._apply_to_model(event, entry.at)
        self.asks.apply(entry)
        self.plan.apply(event)
        if isinstance(event, WorkEvent):
            self.work.apply(event)
        if isinstance(event, FollowingEvent):
            self.following.apply(event, self.version)
        if isinstance(event, NEW_SEGMENT) or (isinstance(event, ev.Replied) and event.stop_reason == "end_turn"):
            self.segment += 1
            self.spoke_in_segment = False

    def _apply_to_life(self, event: ev.Event, at: float) -> None:
        match event:
            case ev.Started():
                self.started, self.goal, self.autonomy = event, event.goal, event.autonomy
            case ev.StatusChanged():
                self.status = event
            case ev.Configured():
                for name, value in event:
                    if name != "person" and value is not None:
                        setattr(self, name, value)
            case ev.Halted():
                self.halt = event
            case ev.Continued():
                if self.halt and self.halt.reason == "session_cap":
                    self.tokens_at_continue = self.tokens
                if self.halt and self.halt.reason == "session_cost_cap":
                    self.dollars_at_continue = self.cost.dollars
                if self.halt and self.halt.reason == "daily_cap":
                    self.day_waived = day_of(at)
                self.halt, self.paused, self.stopped = None, False, False
                self.turn_calls = self.cutoffs = 0
            case ev.Stopped():
                self.stopped = True
            case ev.Finished():
                self.results.append(event)
                self.finished, self.has_results, self.halt = True, False, None
                # What someone wrote while the result was reviewed is still to be heard. Nobody writes to a subagent.
                self.prompted &= self.started.assignment is None
            case ev.Archived() | ev.Reopened():
                self.archived = isinstance(event, ev.Archived)
            case ev.JobQueued():
                self.jobs[event.job] = event.person
            case ev.JobEnded():
                del self.jobs[event.job]
            case ev.CheckedOut():
                self.checkouts[event.name] = event
            case ev.Published():
                self.published[event.repo] = event

    def _apply_to_drafts(self, event: ev.Event, at: float) -> None:
        match event:
            case ev.Drafted():
                self.drafts.append(Draft(event, self.seq, at))
                self.finished, self.failed_checks, self.phase = False, 0, "Review"
            case ev.Signed():
                self.drafts[-1].signatures[event.person.id] = event.person
            case ev.Approved():
                draft = self.drafts[-1]
                draft.approvals.append(event)
                draft.signatures[event.person.id] = event.person
                draft.at, self.finished, self.phase = at, True, "Accepted"
            case ev.Rejected():
                draft = self.drafts[-1]
                draft.approvals, draft.rejection = [], event
                draft.at, self.finished, self.phase = at, True, "Rejected"
            case ev.AnswerChanged() if self.drafts:
                # The document lists the decisions, so it is no longer the one that was signed.
                self.drafts[-1].signatures.clear()
                self._reopen_draft()
            case ev.ConcernRaised():
                self.concerns.append(Concern(len(self.concerns) + 1, event))
                self._reopen_draft()
            case ev.ConcernEnded():
                self.concerns[event.number - 1].ended = event
            case ev.SignersReminded():
                self.drafts[-1].reminded.update(person.id for person in event.people)
            case ev.ApproverLeft():
                self.approvers = [approver for approver in self.approvers if approver.id != event.person.id]
                self.departed.append(event.person)

    def _reopen_draft(self) -> None:
        draft = self.drafts[-1]
        if draft.conclusion:
            draft.approvals, draft.rejection = [], None
            self.finished, self.phase = False, "Review"

    def _apply_to_model(self, event: ev.Event, at: float) -> None:
        if isinstance(event, ev.Replied):
            if self._replied_at and at - self._replied_at > SHORT:
                self.long_waits.append(at - self._replied_at)
            self._replied_at = at
        match event:
            case ev.Spent():
                self.tokens += event.tokens
                self.cost.add(event)
            case ev.ModelDelayed():
                self.delayed, self.outage, self.outage_since = True, event.text, self.outage_since or at
            case ev.DelayEnded():
                self.delayed = False
            case ev.Replied() | ev.Decided() | ev.Asked() | ev.Halted() | ev.Continued() | ev.Stopped():
                self.delayed, self.outage, self.outage_since = False, "", 0
            case ev.Configured(model=model) if model:
                self.delayed, self.outage, self.outage_since = False, "", 0

    def _apply_to_keeping(self, event: ev.Event) -> None:
        match event:
            case ev.OtherChannelsRead():
                self.knows_other_channels = True
            case ev.Linked():
                self.places.update(event.places)
            case ev.Answered():
                asked = next((heard for heard in reversed(self.latest_words) if not heard.aside), None)
                question = f"{asked.person.name}: {asked.text}" if asked else f"{self.started.owner.name}: {self.goal}"
                self.answers.append(Exchange(question, event))
                self.finished, self.failed_checks, self.spoke_at = True, 0, self.seq
            case ev.Finished():
                self.failed_checks = 0
            case ev.Alerted():
                self.alert = event.alert
                self.finished = event.alert.kind == "notice" or not event.alert.is_told
            case ev.AlertSettled():
                self.alert_settled, self.finished = event, True

    def _apply_to_talk(self, event: ev.Event, seq: int) -> None:
        match event:
            case ev.Heard():
                self.latest_words.append(event)
                self.guest_spoke_last = event.person.guest or (event.aside and self.guest_spoke_last)
                if not event.aside:
                    self.goal = self.goal or goal_in(event)
                    self.turn_calls = 0
                    if self.drafts and event.text and all(each.request.job for each in self.asks.open.values()):
                        self.drafts[-1].comments.append(event)
                    if self.halt and self.halt.reason in ("failure", "step_limit"):
                        self.halt = None
            case ev.FeedbackTaken():
                self.turn_calls = 0
                # Someone without write access is trusted no more than a guest.
                self.guest_spoke_last = bool(self.following.feedback[event.feedback - 1].picked)
            case ev.Greeted():
                self.greeted = True
            case ev.Told():
                self.prompted |= event.wake
            case ev.Replied():
                self.prompted &= event.agent == ANVIL.name  # What Anvil says does not answer for Forge.
                self.has_results = False
                self.greeted = True
                self.turn_calls += 1
                self.cutoffs = 0 if event.stop_reason in ("end_turn", "tool_use") else self.cutoffs + 1
                self.spoke_in_segment |= bool(event.text)
                if not event.calls:
                    self.spoke_at = seq
                    if self.drafts and event.stop_reason == "end_turn":
                        self.drafts[-1].comments.clear()
            case ev.CallEnded():
                self.has_results |= event.wake
                call = self.asks.calls[event.call_id]
                if event.status == "failed":
                    self.recent_errors = [*self.recent_errors[-2:], one_line(f"{call.name}: {event.text}", 160)]
                elif event.status == "ok" and call.name.endswith("_file"):
                    path = one_line(str(call.input.get("path")), 200)
                    self.active_files = dict.fromkeys(
                        [*(seen for seen in self.active_files if seen != path), path][-10:]
                    )
            case ev.IterationStarted():
                self.finished = False
            case ev.ChecksFailed():
                self.failed_checks += 1
            case ev.Asked(request=request):
                self.failed_checks = 0
                self.phase = request.phase or self.phase
                # The goal is held back until the repository can be read.
                self.prompted &= request.job != "analyze"
            case ev.Settled(how="option" | "text" | "unknown", person=person):
                self.turn_calls = 0
                self.guest_spoke_last |= bool(person and person.guest)
                if event.answer and not self.goal:
                    self.goal = f"{self.asks.all[event.request_id].request.question} {event.answer}"
            case ev.Drafted():
                self.spoke_at = seq
