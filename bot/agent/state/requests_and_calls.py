"""A session's requests and pending tool calls, read from its log. Each waits on the other."""

from bot.agent.roles import ANVIL
from bot.agent.state.histories import Call, Iteration, TrackedRequest, format_preference, is_question
from storage import events as ev
from storage.values import Request


class RequestsAndCalls:
    """The requests that a session has made of people, and its tool calls that have not ended."""

    def __init__(self) -> None:
        self.all: dict[str, TrackedRequest] = {}
        """Every request so far, by id."""
        self.open: dict[str, TrackedRequest] = {}
        self.calls: dict[str, Call] = {}
        """The tool calls that have not ended, in order."""
        self.iteration: Iteration | None = None
        self.revisions = 0
        """Proposals in a row that Anvil sent back."""
        self.supplied: list[str] = []
        """Credentials that a person gave or allowed for this session."""
        self._question_count = 0

    @property
    def decisions(self) -> list[TrackedRequest]:
        return [tracked for tracked in self.all.values() if tracked.decider]

    def list_settled_as(self, how: str) -> list[TrackedRequest]:
        """List the requests that were settled in this way."""
        return [tracked for tracked in self.all.values() if tracked.settlement and tracked.settlement.how == how]

    @property
    def open_vote(self) -> TrackedRequest | None:
        """The question on which a vote is open."""
        return next((tracked for tracked in self.open.values() if tracked.vote), None)

    def find_current_question(self, tracked: TrackedRequest) -> TrackedRequest:
        """Find the question that takes answers meant for this one: itself, or its open repeat if it was withdrawn."""
        if not (tracked.settlement and tracked.settlement.how == "withdrawn"):
            return tracked
        return next((other for other in self.open.values() if _list_wording(other) == _list_wording(tracked)), tracked)

    @property
    def next_call(self) -> Call | None:
        """The call whose turn it is. Calls run in order, so those behind a waiting one wait too."""
        for call in self.calls.values():
            if not call.is_waiting:
                return call
            if not call.deferred:
                break
        return None

    @property
    def calls_without_result(self) -> list[Call]:
        """The calls for which the model has had no result, not even that they are pending."""
        return [call for call in self.calls.values() if not call.deferred]

    def list_covered_calls(self, request: Request) -> list[Call]:
        """List the calls, after its own, that an approval is for."""
        return [self.calls[call_id] for call_id in request.later_call_ids if call_id in self.calls]

    def apply(self, entry: ev.Entry) -> None:
        self._apply_to_calls(entry.event)
        self._apply_to_iteration(entry.event)
        self._apply_to_requests(entry)
        self._apply_to_discussion(entry.event)

    def _apply_to_calls(self, event: ev.Event) -> None:
        match event:
            case ev.Replied():
                self._add_calls(event)
            case ev.CallStarted():
                self.calls[event.call_id].started = True
            case ev.CallDeferred():
                self.calls[event.call_id].deferred = True
            case ev.CallEnded():
                del self.calls[event.call_id]
            case ev.AgentAwaited():
                self.calls[event.call_id].agent_id = event.agent_id
                self.calls[event.call_id].started = False
            case ev.Heard(aside=False):
                for call in self.calls.values():
                    if call.decided and not call.is_waiting:
                        call.has_newer_message = True

    def _add_calls(self, reply: ev.Replied) -> None:
        blocks = reply.calls
        for block in blocks:
            siblings = [other["name"] for other in blocks if other is not block]
            call = Call(block["id"], block["name"], block["input"], siblings)
            call.decided = reply.agent == ANVIL.name  # Anvil's own call needs no review.
            self.calls[call.id] = call

    def _apply_to_iteration(self, event: ev.Event) -> None:
        match event:
            case ev.IterationStarted():
                self.iteration = Iteration(event.number, event.call_ids)
                for call in self._list_proposed_calls():
                    call.retry = False
            case ev.Reviewed() if self.iteration:
                self.iteration.reviews.append(event)
                if event.high_risk:
                    for call in self._list_proposed_calls():
                        call.high_risk = True
            case ev.Decided() if self.iteration:
                self.iteration.decision = event
                self._apply_decision(event)
            case ev.Heard(aside=False):
                self.revisions = 0

    def _apply_decision(self, decision: ev.Decided) -> None:
        if decision.action == "revise":
            self.revisions += 1
        else:
            self.revisions = 0
        for call in self._list_proposed_calls():
            call.decided = decision.action != "revise"
            call.escalation = decision.reason if decision.action == "escalate" else ""

    def _list_proposed_calls(self) -> list[Call]:
        """List the current iteration's calls that have not ended."""
        assert self.iteration
        return [self.calls[call_id] for call_id in self.iteration.call_ids if call_id in self.calls]

    def _apply_to_requests(self, entry: ev.Entry) -> None:
        """Apply an event that opens or settles a request, or changes its answer."""
        event = entry.event
        match event:
            case ev.Asked():
                self._open_request(event.request, entry)
            case ev.Settled():
                self._settle_request(event, entry.at)
            case ev.Retracted():
                tracked = self.all[event.request_id]
                tracked.settlement = ev.Settled(request_id=event.request_id, how="withdrawn")
                if _is_numbered(tracked.request):
                    self._question_count -= 1
            case ev.AnswerChanged():
                _change_answer(self.all[event.request_id], event, entry.at)

    def _open_request(self, request: Request, entry: ev.Entry) -> None:
        """Track a new request, and have the calls that it is about wait for it."""
        if _is_numbered(request):
            self._question_count += 1
        tracked = TrackedRequest(request, entry.seq, entry.at, self._question_count)
        self.all[request.id] = tracked
        self.open[request.id] = tracked
        if call := self.calls.get(request.call_id or ""):
            call.request_id = request.id
            call.started = False
            if request.kind == "approval" and not request.host_key:
                call.later_ids = request.later_call_ids
        for later in self.list_covered_calls(request):
            later.request_id = request.id
            later.approved_with_step = False

    def _settle_request(self, settlement: ev.Settled, at: float) -> None:
        tracked = self.open.pop(settlement.request_id)
        tracked.settlement = settlement
        tracked.settled_at = at
        if _is_numbered(tracked.request) and settlement.how == "withdrawn":
            self._question_count -= 1
        if settlement.person:
            self.revisions = 0
        if settlement.credential_id:
            self.supplied.append(settlement.credential_id)
        self._release_calls(tracked.request, settlement)

    def _release_calls(self, request: Request, settlement: ev.Settled) -> None:
        """Let the calls that waited for a request go on, and note on them what was approved."""
        for later in self.list_covered_calls(request):
            later.request_id = None
            if settlement.how == "approved":
                later.approved_for = request.digest
                later.approved_with_step = True
        call = self.calls.get(request.call_id or "")
        if call is None:
            return
        call.request_id = None
        call.retry = settlement.how == "supplied"
        if settlement.how == "approved" and not request.host_key:
            call.approved_for = request.digest
        # The model has had its result, and there is nothing more to send it.
        is_typed_or_withdrawn = settlement.how in ("text", "corrected", "withdrawn")
        if call.deferred and request.kind in ("question", "clarification") and is_typed_or_withdrawn:
            del self.calls[call.id]

    def _apply_to_discussion(self, event: ev.Event) -> None:
        """Apply what people say around a request without settling it: typed text, dissent, referrals and votes."""
        match event:
            case ev.Suggested():
                _add_suggestion(self.all[event.request_id], event)
            case ev.Replied(calls=[]):
                for tracked in self.open.values():
                    _mark_suggestion_replied_to(tracked)
            case ev.Dissented():
                self.all[event.request_id].dissent.append(event)
            case ev.ReasonGiven() if event.text:  # It is empty if it was the copy of a deleted message.
                self.all[event.request_id].reasons.append(event)
            case ev.Referred():
                self.all[event.request_id].colleague = event.colleague
            case ev.VoteOpened():
                tracked = self.all[event.request_id]
                tracked.vote = event
                tracked.suggestion = None
                tracked.came_second = {}
            case ev.VoteCast():
                self.all[event.request_id].ballots[event.person.id] = event
            case ev.Reworded() if event.request_id:
                _apply_rewording(self.all[event.request_id], event)


def _add_suggestion(tracked: TrackedRequest, typed: ev.Suggested) -> None:
    """Take text that was typed under a question as its likely answer, as more of that, or as one that came second."""
    first = tracked.suggestion
    if first is None or not tracked.has_fresh_answer:
        tracked.suggestion = typed
        tracked.suggestion_replied_to = False
        tracked.came_second = {}
    elif is_question(typed.text):
        return
    elif first.person.id != typed.person.id:
        tracked.came_second[typed.person.id] = typed.person
    else:
        # People send one answer in several messages.
        tracked.suggestion = typed.model_copy(update={"text": f"{first.text}\n{typed.text}"})


def _mark_suggestion_replied_to(tracked: TrackedRequest) -> None:
    """Note that the agent spoke without going on. A question that it has answered can no longer become the answer."""
    tracked.suggestion_replied_to = True
    if tracked.suggestion and is_question(tracked.suggestion.text):
        tracked.suggestion = None


def _change_answer(tracked: TrackedRequest, change: ev.AnswerChanged, at: float) -> None:
    if tracked.settlement and tracked.decider:
        tracked.earlier.append(tracked.settlement)
    if tracked.request.read_back:
        tracked.settlement = ev.Settled(how="corrected", **dict(change))
    elif change.option or change.ticked:
        tracked.settlement = ev.Settled(how="option", **dict(change))
    else:
        tracked.settlement = ev.Settled(how="text", **dict(change))
    tracked.reasons = []
    tracked.settled_at = at
    # Whoever preferred this answer no longer disagrees.
    tracked.dissent = [dissent for dissent in tracked.dissent if dissent.text != format_preference(change.answer)]


def _apply_rewording(tracked: TrackedRequest, event: ev.Reworded) -> None:
    """Apply the edit or deletion of a message typed under a question, or note the change of answer that it offers."""
    if event.offer:
        tracked.offers[event.person.id] = event.offer
        return
    typed = tracked.suggestion
    if tracked.settlement or typed is None or typed.person.id != event.person.id:
        return
    if event.text:
        tracked.suggestion = typed.model_copy(update={"text": event.text})
    else:
        tracked.suggestion = None


def _is_numbered(request: Request) -> bool:
    return request.kind == "question" and not request.read_back


def _list_wording(tracked: TrackedRequest) -> list[str]:
    """List what an answer to a question agrees to. A click on an old copy counts only if all of it is the same."""
    request = tracked.request
    if request.several:
        return ["several", request.question, *(option.full_text for option in request.options)]
    return [request.kind, request.question, *(option.label for option in request.options), *request.read_back]
