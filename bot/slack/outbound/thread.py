"""What a session's thread should show, read from its log. An item has a lasting key, and is drawn as it is now."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.agent.kinds import BY_NAME, ROLES
from bot.agent.state.session_state import State
from bot.agent.tool import SHOWN_BY_THEIR_RESULT, describe_call
from bot.slack.outbound.document_items import DocumentItems, Drawing
from bot.slack.views import results
from bot.slack.views.activity import Activity, CallLine, activity_message
from bot.slack.views.alerts import alert_message
from bot.slack.views.answers import answer
from bot.slack.views.blocks import Piece, SlackMessage, paragraphs, prose
from bot.slack.views.card import card, subagent_card
from bot.slack.views.requests import change_offer, request_pieces
from storage import events as ev

CARD = "card"
MAX_SAID = 300
"""Characters of an agent's words that go into a step's message. More get a message of their own."""


@dataclass
class ThreadItem:
    key: str
    draw: Drawing
    born: int
    changed: int
    changed_at: float = 0

    def pieces(self) -> dict[str, Piece]:
        drawn = self.draw()
        pieces = [drawn] if isinstance(drawn, Piece) else drawn
        return {f"{self.key}+{number}" if number else self.key: piece for number, piece in enumerate(pieces)}


def prose_key(state: State) -> str:
    return f"text:{state.segment}"


def request_key(request_id: str) -> str:
    return f"request:{request_id}"


class Thread:
    def __init__(self, session_id: str, input_timeout: float) -> None:
        self.id, self.state, self.seq = session_id, State(), 0
        self.last_born = 0
        """The last event that made a new message."""
        self._now = 0.0
        self._timeout = input_timeout
        self._items: dict[str, ThreadItem] = {}
        self._documents = DocumentItems(session_id, self.state)
        self._texts: list[str] = []
        self._activity: Activity | None = None
        self._activity_key = self._halt_key = self._last_call = ""
        self._calls: dict[str, tuple[str, Activity, CallLine]] = {}

    def changed_after(self, seq: int) -> list[ThreadItem]:
        found = []
        for item in reversed(self._items.values()):
            if item.changed <= seq:
                break
            found.append(item)
        return sorted(found, key=lambda item: (item.key != CARD, item.born, not item.key.startswith("text:")))

    def read(self, entries: Sequence[ev.Entry], upto: int = 0) -> None:
        for entry in entries:
            if entry.seq > self.seq:
                self.seq, self._now = entry.seq, entry.at
                self._apply(entry)
        self.seq = max(self.seq, upto)

    def _touch(self, key: str, draw: Drawing | None = None, *, silent: bool = False) -> None:
        """Mark an item as changed, or make it. Items stay in order of change, so the changed ones are found fast."""
        item = self._items.pop(key, None)
        if item is None and draw:
            item = ThreadItem(key, draw, self.seq, self.seq)
            if not silent:
                self.last_born = self.seq
        if item:
            item.changed, item.changed_at = self.seq, self._now
            self._items[key] = item

    def _apply(self, entry: ev.Entry) -> None:
        state, event = self.state, entry.event
        key, segment, halt = prose_key(state), state.segment, state.halt
        state.apply(entry)
        if state.started.assignment:
            if isinstance(event, ev.Replied) and event.calls:
                self._last_call = describe_call(event.calls[-1]["name"], event.calls[-1]["input"])
            elif isinstance(event, ev.Replied) and event.text and state.asks.open:
                # It answers a custom response. Other prose of a subagent is for its parent.
                self._touch(f"text:{self.seq}", partial(prose, event.text, BY_NAME[event.agent]))
            self._touch(CARD, lambda: subagent_card(state, self._last_call))
        else:
            if not state.started.unprompted:
                self._touch(CARD, partial(card, self.id, state))
            self._show_work(entry, key, segment)
            self._show_results(event)
        self._show_talk(event)
        if halt and state.halt is not halt:
            self._touch(self._halt_key)
        if isinstance(event, ev.Halted) and not state.started.assignment:
            self._halt_key = f"halt:{self.seq}"
            self._touch(self._halt_key, lambda: results.halt(self.id, event, current=state.halt is event))
        if state.segment != segment:
            if not self._texts and ROLES[state.started.agent].interviews:
                self._touch(key, list, silent=True)  # Takes away text that was streamed for a reply that then failed.
            self._texts = []

    def _show_talk(self, event: ev.Event) -> None:
        key = f"note:{self.seq}"
        match event:
            case ev.Noted():
                self._touch(key, partial(results.note, event))
            case ev.Greeted():
                self._touch(key, partial(SlackMessage, event.text, paragraphs(event.text)))
            case ev.Heard(unseen=True):
                self._touch(key, partial(results.unseen, event))
            case ev.Whispered():
                self._touch(key, partial(SlackMessage, event.text, paragraphs(event.text), private_to=event.person.id))
            case ev.Asked(request=request):
                asking = self.state.asks.all[request.id]
                self._touch(request_key(request.id), partial(request_pieces, self.id, asking, self._timeout))
            case ev.Settled() | ev.Retracted() | ev.AnswerChanged() | ev.Dissented() | ev.VoteOpened() | ev.VoteCast():
                self._touch(request_key(event.request_id))
            case ev.Reworded() if event.offer:
                self._touch(key, partial(change_offer, self.id, self.state.asks.all[event.request_id], event))

    def _show_results(self, event: ev.Event) -> None:
        state = self.state
        for key, draw in self._documents.touched_by(event).items():
            self._touch(key, draw)
        match event:
            case ev.Finished():
                number = len(state.results)
                self._touch(f"result:{number - 1}")
                self._touch(f"result:{number}", partial(results.result, self.id, state, number))
            case ev.Answered():
                number = len(state.answers)
                self._touch(f"answer:{number - 1}")
                self._touch(f"answer:{number}", partial(answer, self.id, state, number))
            case ev.Alerted() | ev.AlertSettled() if state.alert and state.alert.is_told:
                self._touch(CARD, partial(alert_message, self.id, state))
            case ev.Published():
                self._touch(f"published:{self.seq}", partial(results.published, event))
            case ev.TaskSaved() | ev.TaskChosen():
                self._touch("tasks", partial(results.tasks, state))

    def _show_work(self, entry: ev.Entry, text_key: str, segment: int) -> None:
        match event := entry.event:
            case ev.Replied():
                self._show_reply(event, entry.at, text_key, segment)
            case ev.IterationStarted():
                lines = {key: self._line(key) for key in event.call_ids}
                # A message may have come since the proposal, which still belongs with its review.
                proposed_in = self._activity.segment if self._activity and event.call_ids[0] in self._calls else segment
                activity = self._open_activity(entry.at, proposed_in)
                activity.iteration = event
                for call_id, line in lines.items():
                    self._list(call_id, line, activity)
                self._touch_activity(self._activity_key, activity, entry.at)
            case ev.Reviewed() | ev.Decided() if self._activity:
                if isinstance(event, ev.Reviewed):
                    self._activity.reviews.append(event)
                else:
                    self._activity.decision = event
                self._touch_activity(self._activity_key, self._activity, entry.at)
            case ev.CallStarted():
                self._mark(event.call_id, "running", entry.at)
            case ev.AgentAwaited():
                self._mark(event.call_id, "running", entry.at)
            case ev.Asked(request=request):
                self._mark(request.call_id or "", "waiting", entry.at)
            case ev.CallEnded():
                ends = event.text if len(event.text) < 1_000 else f"{event.text[:200]}\n{event.text[-800:]}"
                self._mark(event.call_id, event.status, entry.at, ends)
                self._calls.pop(event.call_id, None)

    def _show_reply(self, event: ev.Replied, at: float, text_key: str, segment: int) -> None:
        role = BY_NAME[event.agent]
        listed = [call for call in event.calls if call["name"] not in SHOWN_BY_THEIR_RESULT]
        activity = self._open_activity(at, segment) if listed else None
        said = "\n\n".join(filter(None, [activity.said if activity else "", event.text]))
        if activity and role.leads_run and len(said) <= MAX_SAID:
            activity.said = said
        elif event.text and event.text not in self._texts:
            texts = self._texts
            texts.append(event.text)
            self._touch(text_key, lambda: prose("\n\n".join(texts), None if role.interviews else role))
        if activity:
            for call in listed:
                self._list(call["id"], self._line(call["id"]), activity)
            self._touch_activity(self._activity_key, activity, at)

    def _open_activity(self, at: float, segment: int) -> Activity:
        if self._activity is None or self._activity.iteration or self._activity.segment != segment:
            self._activity = Activity(ROLES[self.state.started.agent], at, segment)
            self._activity_key = f"step:{self.seq}"
        return self._activity

    def _line(self, call_id: str) -> CallLine:
        call = self.state.asks.calls[call_id]
        return CallLine(call.name, describe_call(call.name, call.input))

    def _list(self, call_id: str, line: CallLine, activity: Activity) -> None:
        if (earlier := self._calls.get(call_id)) and earlier[1] is not activity and earlier[2].status == "waiting":
            self._mark(call_id, "failed", 0, "Access was refused.")
        activity.calls[call_id] = line
        self._calls[call_id] = self._activity_key, activity, line

    def _mark(self, call_id: str, status: str, at: float, result: str = "") -> None:
        if call_id in self._calls:
            key, activity, line = self._calls[call_id]
            cut_short = line.status == "running" and status == "skipped"
            line.status, line.result = "stopped" if cut_short else status, result
            self._touch_activity(key, activity, at)

    def _touch_activity(self, key: str, activity: Activity, at: float) -> None:
        activity.updated_at = max(activity.updated_at, at)
        self._touch(key, partial(activity_message, activity))
