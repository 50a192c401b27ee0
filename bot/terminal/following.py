"""The terminal's view of a session and its subagents: what is printed of their logs, and what is on offer."""

from typing import NamedTuple

from bot.agent.kinds import ROLES
from bot.agent.reads import is_read, summarize_reads
from bot.agent.state.conversation import SEGMENT_ENDS
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from bot.terminal import menus, transcript
from bot.terminal.keyboard import Scene
from bot.terminal.menus import Menu
from bot.terminal.screen import Screen, render_line
from storage import events as ev
from storage.values import Json

MAX_TASK_TREE_ROWS = 8


class _SubagentRequest(NamedTuple):
    session_id: str
    tracked: TrackedRequest


class SessionView:
    """Reads the logs' entries in order, prints each, and keeps the states that they add up to."""

    def __init__(self, screen: Screen, session_id: str, user: str) -> None:
        self._screen = screen
        self._id = session_id
        self._user = user
        self.state = State()
        self._states = {session_id: self.state}
        self._last_shown_request: tuple[str, str] | None = None
        """Its session's id and its own."""
        self.saved_version = 0
        self._unshown_reads: list[tuple[str, Json]] = []
        """The tool and input of each read that an interview has made since the last thing was printed."""

    def show_entry(self, session_id: str, entry: ev.Entry, *, replay: bool = False) -> None:
        """Print an entry of the session's log or of a subagent's, and apply it to that session's state."""
        state = self._states.setdefault(session_id, State())
        event = entry.event
        self._collect_reads(event, state)
        if isinstance(event, ev.Heard) and replay:  # A live one was echoed as it was typed.
            self._screen.show(*transcript.render_typed_text(event.text))
        if isinstance(event, ev.Settled) and event.how != "withdrawn":
            was_just_shown = self._last_shown_request == (session_id, event.request_id)
            if not was_just_shown:
                self._screen.show("", render_line(state.asks.all[event.request_id].request.question, "bold"))
        if session_id == self._id:
            self._screen.show(*transcript.render_session_event(event, state))
        else:
            self._screen.show(*transcript.render_subagent_event(event, state))
        state.apply(entry)

    def _collect_reads(self, event: ev.Event, state: State) -> None:
        """Keep an interview's reads, and print them as one line once the agent turns to people."""
        if isinstance(event, ev.CallEnded) and event.status == "ok" and ROLES[state.started.agent].interviews:
            call = state.asks.calls[event.call_id]
            if is_read(call.name):
                self._unshown_reads.append((call.name, call.input))
        speaks = isinstance(event, ev.Replied) and bool(event.text)
        if self._unshown_reads and (speaks or isinstance(event, SEGMENT_ENDS)):
            self._screen.show(render_line(summarize_reads(self._unshown_reads), "dim"))
            self._unshown_reads = []

    def prepare_scene(self, active: set[str], streaming: str, *, piped: bool) -> Scene:
        """Build what is drawn below the transcript, and print the request that its menu is for.

        `active` holds the ids of the sessions that are at work.
        """
        delayed = {
            session_id
            for session_id, state in self._states.items()
            if state.outage.is_delaying and not state.controls.is_held
        }
        active = active | delayed
        menu = None
        if not (active and piped):
            menu = self._build_menu(active)
        if menu and menu.tracked:
            self._show_request_once(menu.session_id, menu.tracked)
        if not active:
            return Scene(menu=menu, preview=streaming)
        tasks = None
        if self.state.plan.tasks:
            height = min(MAX_TASK_TREE_ROWS, self._screen.console.height // 3)
            tasks = transcript.render_tasks(self.state, max(height, 3))
        return Scene(menu=menu, activity=transcript.describe_activity(self.state), preview=streaming, tasks=tasks)

    def _show_request_once(self, session_id: str, tracked: TrackedRequest) -> None:
        """Print a request when its menu is offered, so that what is approved is what was shown last."""
        key = (session_id, tracked.request.id)
        if self._last_shown_request != key:
            self._last_shown_request = key
            self._screen.show(*transcript.render_request(tracked))

    def _build_menu(self, active: set[str]) -> Menu | None:
        """Build the menu of the subagent's request that has waited longest, or else the session's, if it is idle."""
        state = self.state
        waiting = [
            _SubagentRequest(agent.session_id, tracked)
            for agent in state.plan.running_agents
            if agent.session_id not in active and agent.session_id in self._states
            for tracked in self._states[agent.session_id].asks.open.values()
        ]
        if waiting and not (state.controls.paused or state.controls.stopped or state.controls.archived):
            oldest = min(waiting, key=lambda each: each.tracked.at)
            return menus.build_request_menu(oldest.session_id, oldest.tracked, self._user)
        if active:
            return None
        return menus.build_session_menu(self._id, state, self._user, saved=self.saved_version == len(state.drafts))
