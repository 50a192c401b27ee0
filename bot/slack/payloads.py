"""Slack's payloads, read into the few shapes that handlers take."""

import json
from dataclasses import dataclass, field
from typing import Any

from bot.errors import Problem
from bot.sessions.message_parsing import strip_emphasis
from bot.slack.text import decode
from bot.slack.views.blocks import SEPARATOR
from storage.values import Json


class BadField(Problem):
    """A fault in one field of a form, which is shown under that field."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(text)
        self.name = name


@dataclass(frozen=True)
class Command:
    """A slash command: `/codeplot NAME TEXT`."""

    key: str
    """The same if Slack delivers it again, so that it is stored only once."""
    user: str
    channel: str
    name: str
    text: str
    """What follows the command's name, decoded."""
    trigger_id: str


@dataclass(frozen=True)
class Click:
    """A press of a button, a choice in a menu, or a change of a field outside a form's submission."""

    key: str
    """The same if Slack delivers it again, so that it is stored only once."""
    user: str
    channel: str | None
    """None in a modal or in App Home."""
    thread: str | None
    name: str
    """Names its handler in `intake.CLICKS`."""
    arguments: list[str]
    """What the button was rendered with after that name, such as the session's id."""
    trigger_id: str
    """Lets the handler open a modal, within three seconds."""
    view: Json | None
    """The modal or App Home that it was in."""
    values: dict[str, Any]
    """The fields of the view or the message that it was in."""

    @property
    def modal_id(self) -> str | None:
        """The id of the modal that it was in. None in a message or in App Home."""
        if self.view and self.view.get("type") == "modal":
            return str(self.view["id"])
        return None


@dataclass(frozen=True)
class Form:
    """A submitted modal."""

    key: str
    """The same if Slack delivers it again, so that it is stored only once."""
    user: str
    name: str
    """Names its handler in `intake.FORMS`."""
    carried: Json
    """The hidden values that the modal was rendered with, such as the session's id."""
    values: dict[str, Any] = field(repr=False)


def parse_command(body: Json) -> Command:
    """Read a slash command. Its first word is its name, however that was capitalised or punctuated."""
    words = strip_emphasis(decode(body.get("text", ""))).split(maxsplit=1)
    name = "".join(words[:1])
    return Command(
        key=f"command:{body['channel_id']}:{body['user_id']}:{body['trigger_id']}",
        user=body["user_id"],
        channel=body["channel_id"],
        name=name.lower().rstrip(":,").replace("_", "-"),
        text="".join(words[1:]),
        trigger_id=body["trigger_id"],
    )


def parse_click(body: Json) -> Click:
    """Read a click. A button or menu item names its handler in its value; any other element, in its action id."""
    action = (body.get("actions") or [{}])[0]
    message = body.get("message") or {}
    container = body.get("container") or {}
    view = body.get("view")
    user = body["user"]["id"]
    values = _read_field_values(view or body)
    match action.get("type"):
        case "button":
            target = action.get("value")
        case "overflow":
            target = (action.get("selected_option") or {}).get("value")
        case _:
            target = None
            values[action.get("action_id", "")] = _read_field_value(action)
    name, *arguments = (target or action.get("action_id") or "").split(SEPARATOR)
    return Click(
        key=f"click:{user}:{action.get('action_ts')}:{body.get('trigger_id')}",
        user=user,
        channel=(body.get("channel") or {}).get("id") or container.get("channel_id"),
        thread=message.get("thread_ts") or container.get("thread_ts"),
        name=name,
        arguments=arguments,
        trigger_id=body.get("trigger_id", ""),
        view=view,
        values=values,
    )


def parse_form(body: Json) -> Form:
    view = body["view"]
    return Form(
        key=f"form:{view.get('id')}:{view.get('hash')}",
        user=body["user"]["id"],
        name=view.get("callback_id", ""),
        carried=read_carried_values(view),
        values=_read_field_values(view),
    )


def read_carried_values(view: Json) -> Json:
    """Read the hidden values that a modal was rendered with."""
    try:
        carried = json.loads(view.get("private_metadata") or "{}")
    except ValueError:
        return {}
    if not isinstance(carried, dict):
        return {}
    return carried


def _read_field_values(surface: Json) -> dict[str, Any]:
    """Read each field's text, chosen value or list of ticked values, by its action id."""
    blocks = (surface.get("state") or {}).get("values") or {}
    return {name: _read_field_value(state) for block in blocks.values() for name, state in block.items()}


def _read_field_value(state: Json) -> Any:
    if "selected_options" in state:
        return [chosen["value"] for chosen in state["selected_options"]]
    if "selected_users" in state:
        return state["selected_users"] or []
    if chosen := state.get("selected_option"):
        return chosen["value"]
    return (state.get("value") or state.get("selected_user") or state.get("selected_date") or "").strip()
