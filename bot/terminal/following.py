"""Following a session's log and those of its subagents: what stands on the screen, and what is on offer."""

from bot.agent.state.session_state import State
from bot.terminal import menus, transcript
from bot.terminal.keyboard import Scene
from bot.terminal.menus import Menu
from bot.terminal.screen import Screen, line
from storage import events as ev

TREE_HEIGHT = 8


class Follower:
    def __init__(self, screen: Screen, session_id: str, user: str) -> None:
        self._screen, self._id, self._user = screen, session_id, user
        self.state = State()
        self._states = {session_id: self.state}
        self._last_put: tuple[str, str] | None = None
        self.saved_version = 0

    def show(self, session_id: str, entry: ev.Entry, *, replay: bool = False) -> None:
        state, event = self._states.setdefault(session_id, State()), entry.event
        if isinstance(event, ev.Heard) and replay:  # A live one was echoed as it was typed.
            self._screen.show(*transcript.said(event.text))
        if (
            isinstance(event, ev.Settled)
            and event.how != "withdrawn"
            and self._last_put != (session_id, event.request_id)
        ):
            self._screen.show("", line(state.asks.all[event.request_id].request.question, "bold"))
        shapes = transcript.event_of_session if session_id == self._id else transcript.event_of_subagent
        self._screen.show(*shapes(event, state))
        state.apply(entry)

    def scene(self, active: set[str], streaming: str, *, piped: bool) -> Scene:
        """A request is printed when its menu is offered, so that what is approved is what was shown last."""
        active = active | {key for key, state in self._states.items() if state.delayed and not state.held}
        menu = None if active and piped else self._menu(active)
        if menu and menu.asking and self._last_put != (put := (menu.session_id, menu.asking.request.id)):
            self._last_put = put
            self._screen.show(*transcript.request(menu.asking))
        height = min(TREE_HEIGHT, self._screen.console.height // 3)
        return Scene(
            menu=menu,
            activity=transcript.activity(self.state) if active else "",
            preview=streaming,
            tasks=transcript.tasks(self.state, max(height, 3)) if active and self.state.plan.tasks else None,
        )

    def _menu(self, active: set[str]) -> Menu | None:
        state = self.state
        waiting = [
            (asking.at, agent.session_id, asking)
            for agent in state.plan.running_agents
            if agent.session_id not in active and agent.session_id in self._states
            for asking in self._states[agent.session_id].asks.open.values()
        ]
        if waiting and not (state.paused or state.stopped or state.archived):
            _, session_id, asking = min(waiting, key=lambda found: found[0])
            return menus.for_request(session_id, asking, self._user)
        if active:
            return None
        return menus.for_session(self._id, state, self._user, saved=self.saved_version == len(state.drafts))
