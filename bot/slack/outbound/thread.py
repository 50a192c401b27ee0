"""What a session's thread should show, read from its log.

Each item keeps its key, and is rendered from the latest state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from bot.agent.kinds import ROLES, ROLES_BY_NAME
from bot.agent.state.session_state import State
from bot.agent.tool import SHOWN_BY_THEIR_RESULT, describe_call
from bot.slack.outbound.document_items import DocumentItems, Renderer
from bot.slack.views import results
from bot.slack.views.activity import Activity, CallLine, render_activity
from bot.slack.views.alerts import render_alert
from bot.slack.views.answers import render_answer
from bot.slack.views.blocks import Piece, SlackMessage, build_paragraphs, choose_speaker, render_prose
from bot.slack.views.card import render_card, render_subagent_card
from bot.slack.views.guests import render_guest_offer
from bot.slack.views.requests import render_change_offer, render_request
from storage import events as ev

CARD = "card"
MAX_INLINE_PROSE_CHARS = 300
"""Characters of an agent's words that go into a step's message. More get a message of their own."""


@dataclass
class ThreadItem:
    """One thing that a thread shows, such as its card, a question or a draft. It may take several posts."""

    key: str
    render: Renderer
    created_seq: int
    """The event that made it."""
    changed_seq: int
    """The last event that changed it."""
    changed_at: float = 0

    def render_pieces(self) -> dict[str, Piece]:
        """Render the item's messages and files, by their keys: the item's own, then `key+1`, `key+2` and so on."""
        rendered = self.render()
        if isinstance(rendered, Piece):
            return {self.key: rendered}
        return {f"{self.key}+{number}" if number else self.key: piece for number, piece in enumerate(rendered)}


class _ListedCall(NamedTuple):
    """A tool call's line, and the progress message that it is in."""

    activity_key: str
    activity: Activity
    line: CallLine


def build_prose_key(state: State) -> str:
    """Build the key of the item that holds the agent's prose in the current segment of the conversation."""
    return f"text:{state.conversation.segment}"


def build_request_key(request_id: str) -> str:
    return f"request:{request_id}"


class Thread:
    """The items that one session's thread should show. It makes no call to Slack."""

    def __init__(self, session_id: str, input_timeout: float) -> None:
        self.id = session_id
        self.state = State()
        self.seq = 0
        self.last_new_item_seq = 0
        """The last event that made a new message."""
        self._entry_time = 0.0
        self._input_timeout = input_timeout
        self._items: dict[str, ThreadItem] = {}
        self._documents = DocumentItems(session_id, self.state)
        self._texts: list[str] = []
        """The agent's prose in the current segment, which shares one item."""
        self._activity: Activity | None = None
        self._activity_key = ""
        self._were_tasks_at_rest = False
        self._halt_key = ""
        self._last_call = ""
        self._calls: dict[str, _ListedCall] = {}

    def list_items_changed_after(self, seq: int) -> list[ThreadItem]:
        """List the items that changed after this event, in the order of posting: the card first, then by age."""
        found = []
        for item in reversed(self._items.values()):
            if item.changed_seq <= seq:
                break
            found.append(item)
        return sorted(found, key=lambda item: (item.key != CARD, item.created_seq, not item.key.startswith("text:")))

    def apply_entries(self, entries: Sequence[ev.Entry], to_seq: int = 0) -> None:
        """Apply the log entries that are new to this thread. `to_seq` says how far the log was read, if further."""
        for entry in entries:
            if entry.seq > self.seq:
                self.seq = entry.seq
                self._entry_time = entry.at
                self._apply_entry(entry)
        self.seq = max(self.seq, to_seq)

    def _touch_item(self, key: str, render: Renderer | None = None, *, silent: bool = False) -> None:
        """Mark an item as changed, or make it if `render` is given. A `silent` one does not count as a new message.

        Items stay in order of change, so the changed ones are found fast.
        """
        item = self._items.pop(key, None)
        if item is None and render:
            item = ThreadItem(key, render, self.seq, self.seq)
            if not silent:
                self.last_new_item_seq = self.seq
        if item:
            item.changed_seq = self.seq
            item.changed_at = self._entry_time
            self._items[key] = item

    def _apply_entry(self, entry: ev.Entry) -> None:
        """Apply one entry to the state, and make or change the items that show it."""
        state = self.state
        event = entry.event
        text_key = build_prose_key(state)
        segment_before = state.conversation.segment
        halt_before = state.controls.halt
        state.apply(entry)
        if state.started.assignment:
            self._show_subagent_work(event)
        else:
            if not state.started.unprompted:
                self._touch_item(CARD, partial(render_card, self.id, state))
            self._show_work(entry, text_key, segment_before)
            self._show_results(event)
        self._show_conversation(event)
        self._show_guests(event)
        self._show_halt(event, halt_before)
        if state.conversation.segment != segment_before:
            self._end_segment(text_key)

    def _show_subagent_work(self, event: ev.Event) -> None:
        """Update a subagent's one-line card. Its prose is for its parent, unless it answers a custom response."""
        if isinstance(event, ev.Replied):
            if event.calls:
                self._last_call = describe_call(event.calls[-1]["name"], event.calls[-1]["input"])
            elif event.text and self.state.asks.open:
                self._touch_item(f"text:{self.seq}", partial(render_prose, event.text, ROLES_BY_NAME[event.agent]))
        self._touch_item(CARD, lambda: render_subagent_card(self.state, self._last_call))

    def _show_halt(self, event: ev.Event, halt_before: ev.Halted | None) -> None:
        """Take the button off a halt that is over, and show a new one."""
        state = self.state
        if halt_before and state.controls.halt is not halt_before:
            self._touch_item(self._halt_key)
        if isinstance(event, ev.Halted) and not state.started.assignment:
            self._halt_key = f"halt:{self.seq}"
            self._touch_item(
                self._halt_key, lambda: results.render_halt(self.id, event, is_current=state.controls.halt is event)
            )

    def _end_segment(self, text_key: str) -> None:
        """Close the item that holds the agent's prose, so that later prose gets a message of its own."""
        if not self._texts and ROLES[self.state.started.agent].interviews:
            # An item with no pieces takes away text that was streamed for a reply that then failed.
            self._touch_item(text_key, list, silent=True)
        self._texts = []

    def _show_conversation(self, event: ev.Event) -> None:
        """Show notes, requests, and what becomes of a request."""
        key = f"note:{self.seq}"
        match event:
            case ev.Noted():
                self._touch_item(key, partial(results.render_note, event))
            case ev.Greeted():
                self._touch_item(key, partial(SlackMessage, event.text, build_paragraphs(event.text)))
            case ev.Heard(unseen=True):
                self._touch_item(key, partial(results.render_relayed_message, event))
            case ev.Whispered():
                self._touch_item(
                    key, partial(SlackMessage, event.text, build_paragraphs(event.text), private_to=event.person.id)
                )
            case ev.Asked(request=request):
                tracked = self.state.asks.all[request.id]
                self._touch_item(
                    build_request_key(request.id), partial(render_request, self.id, tracked, self._input_timeout)
                )
            case ev.Settled() | ev.Retracted() | ev.AnswerChanged() | ev.Dissented() | ev.VoteOpened() | ev.VoteCast():
                self._touch_item(build_request_key(event.request_id))
            case ev.ReasonGiven():
                self._touch_item(build_request_key(event.request_id))
            case ev.Reworded() if event.offer:
                self._touch_item(
                    key, partial(render_change_offer, self.id, self.state.asks.all[event.request_id], event)
                )

    def _show_guests(self, event: ev.Event) -> None:
        """Offer to let a guest take part, once for each, and take the button off when a member has."""
        if isinstance(event, ev.GuestWaits):
            guest = event.person
            self._touch_item(f"guest:{guest.id}", partial(render_guest_offer, self.id, self.state.guests, guest))
        elif isinstance(event, ev.GuestLetIn):
            self._touch_item(f"guest:{event.guest.id}")

    def _show_results(self, event: ev.Event) -> None:
        """Show what a session delivers: drafts, results, answers, alerts, pull requests and tasks."""
        state = self.state
        for key, render in self._documents.find_changes(event).items():
            self._touch_item(key, render)
        match event:
            case ev.Finished():
                number = len(state.results)
                self._touch_item(f"result:{number - 1}")
                self._touch_item(f"result:{number}", partial(results.render_result, self.id, state, number))
            case ev.AudienceChecked():
                self._touch_item(f"result:{len(state.results)}")
            case ev.Answered():
                number = len(state.answers)
                self._touch_item(f"answer:{number - 1}")
                self._touch_item(f"answer:{number}", partial(render_answer, self.id, state, number))
            case ev.Alerted() | ev.AlertSettled() if state.alert and state.alert.is_posted:
                self._touch_item(CARD, partial(render_alert, self.id, state))
            case ev.Published():
                self._touch_item(f"published:{self.seq}", partial(results.render_publication, state, event))
            case ev.TaskSaved() | ev.TaskChosen():
                self._touch_item("tasks", partial(results.render_task_tree, state))
        if self._were_tasks_at_rest != state.plan.is_at_rest:
            self._were_tasks_at_rest = state.plan.is_at_rest
            self._touch_item("tasks")

    def _show_work(self, entry: ev.Entry, text_key: str, segment: int) -> None:
        """Show the agent's prose, its tool calls and their reviews."""
        match event := entry.event:
            case ev.Replied():
                self._show_reply(event, entry.at, text_key, segment)
            case ev.IterationStarted():
                self._show_iteration(event, entry.at, segment)
            case ev.Reviewed() | ev.Decided() if self._activity:
                if isinstance(event, ev.Reviewed):
                    self._activity.reviews.append(event)
                else:
                    self._activity.decision = event
                self._touch_activity(self._activity_key, self._activity, entry.at)
            case ev.CallStarted():
                self._set_call_status(event.call_id, "running", entry.at)
            case ev.AgentAwaited():
                self._set_call_status(event.call_id, "running", entry.at)
            case ev.Asked(request=request):
                self._set_call_status(request.call_id or "", "waiting", entry.at)
            case ev.CallEnded():
                self._set_call_status(event.call_id, event.status, entry.at, _shorten_result(event.text))
                self._calls.pop(event.call_id, None)

    def _show_iteration(self, event: ev.IterationStarted, at: float, segment: int) -> None:
        """Turn the progress message into an iteration's, with a line for each call that is proposed."""
        if self._activity and event.call_ids[0] in self._calls:
            # A message may have come since the proposal, which still belongs with its review.
            segment = self._activity.segment
        activity = self._open_activity(at, segment)
        activity.iteration = event
        for call_id in event.call_ids:
            self._list_call(call_id, activity)
        self._touch_activity(self._activity_key, activity, at)

    def _show_reply(self, event: ev.Replied, at: float, text_key: str, segment: int) -> None:
        """Show a reply of the model: its text as prose, and its tool calls in the progress message."""
        calls = [call for call in event.calls if call["name"] not in SHOWN_BY_THEIR_RESULT]
        if not calls:
            self._show_prose(event, text_key)
            return
        activity = self._open_activity(at, segment)
        said = "\n\n".join(filter(None, [activity.said, event.text]))
        if ROLES_BY_NAME[event.agent].leads_run and len(said) <= MAX_INLINE_PROSE_CHARS:
            activity.said = said
        else:
            self._show_prose(event, text_key)
        for call in calls:
            self._list_call(call["id"], activity)
        self._touch_activity(self._activity_key, activity, at)

    def _show_prose(self, event: ev.Replied, text_key: str) -> None:
        """Add a reply's text to the prose of the current segment, unless it repeats an earlier one."""
        texts = self._texts
        if not event.text or event.text in texts:
            return
        texts.append(event.text)
        speaker = choose_speaker(ROLES_BY_NAME[event.agent])
        self._touch_item(text_key, lambda: render_prose("\n\n".join(texts), speaker))

    def _open_activity(self, at: float, segment: int) -> Activity:
        """Return the progress message that takes further calls, starting a new one if the last is closed."""
        if self._activity is None or self._activity.iteration or self._activity.segment != segment:
            self._activity = Activity(ROLES[self.state.started.agent], at, segment)
            self._activity_key = f"step:{self.seq}"
        return self._activity

    def _list_call(self, call_id: str, activity: Activity) -> None:
        """Add a line for a tool call to the current progress message."""
        earlier = self._calls.get(call_id)
        if earlier and earlier.activity is not activity and earlier.line.status == "waiting":
            self._set_call_status(call_id, "failed", 0, "Access was refused.")
        call = self.state.asks.calls[call_id]
        line = CallLine(call.name, describe_call(call.name, call.input), call.input)
        activity.calls[call_id] = line
        self._calls[call_id] = _ListedCall(self._activity_key, activity, line)

    def _set_call_status(self, call_id: str, status: str, at: float, result: str = "") -> None:
        """Set the status and the result in a tool call's line, if it has one."""
        listed = self._calls.get(call_id)
        if listed is None:
            return
        if listed.line.status == "running" and status == "skipped":
            status = "stopped"
        listed.line.status = status
        listed.line.result = result
        self._touch_activity(listed.activity_key, listed.activity, at)

    def _touch_activity(self, key: str, activity: Activity, at: float) -> None:
        activity.updated_at = max(activity.updated_at, at)
        self._touch_item(key, partial(render_activity, activity))


def _shorten_result(text: str) -> str:
    """Keep the start and the end of a long tool result, which is all that a thread shows of it."""
    if len(text) < 1_000:
        return text
    return f"{text[:200]}\n{text[-800:]}"
