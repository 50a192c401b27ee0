"""Filling in a view's inputs, and clicking its controls, by their labels."""

from tests.fakes.slack.content import label_of
from tests.fakes.slack.limits import nodes, options_of
from tests.fakes.slack.text import unescape

# element type: (its key in the view's state, the field with its initial value)
STATE = {
    "plain_text_input": ("value", "initial_value"),
    "url_text_input": ("value", "initial_value"),
    "number_input": ("value", "initial_value"),
    "static_select": ("selected_option", "initial_option"),
    "radio_buttons": ("selected_option", "initial_option"),
    "multi_static_select": ("selected_options", "initial_options"),
    "checkboxes": ("selected_options", "initial_options"),
    "datepicker": ("selected_date", "initial_date"),
    "users_select": ("selected_user", "initial_user"),
    "multi_users_select": ("selected_users", "initial_users"),
    "conversations_select": ("selected_conversation", "initial_conversation"),
    "channels_select": ("selected_channel", "initial_channel"),
}


def pick(prefix, labelled):
    """The item with exactly this label, else the first whose label starts with it."""
    __tracebackhide__ = True
    found = [item for label, item in labelled if label == prefix]
    found += [item for label, item in labelled if label.startswith(prefix)]
    assert found, f"Nothing is labelled {prefix!r}. There is: {[label for label, _ in labelled]}"
    return found[0]


def fields(surface):
    """(label, (block, element)) for each element with a value. Outside input blocks, its placeholder is its label."""
    return [
        (unescape((block.get("label") or element.get("placeholder") or {}).get("text", "")), (block, element))
        for block in surface.blocks
        for element in nodes(block)
        if element.get("type") in STATE
    ]


def entered(element, value):
    key = STATE[element["type"]][0]
    options = [(label_of(option), option) for option in options_of(element)]
    if key == "selected_options":
        if isinstance(value, bool):
            return [option for _, option in options if value]
        return [pick(label, options) for label in ([value] if isinstance(value, str) else value)]
    if key == "selected_users":
        return [person.id for person in (value if isinstance(value, list) else [value])]
    if key == "selected_option":
        return value and pick(value, options)
    if key == "value":
        assert len(value) <= element.get("max_length", 3000), "Slack would not let a person type this much"
    return getattr(value, "id", value) or None


def state(surface, values, submitting=False):
    __tracebackhide__ = True
    labelled = fields(surface)
    typed = {id(pick(label, labelled)[1]): value for label, value in values.items()}
    found = {}
    for label, (block, element) in labelled:
        key, initial = STATE[element["type"]]
        untouched = element.get(initial, [] if key.endswith("s") else None)
        value = entered(element, typed[id(element)]) if id(element) in typed else untouched
        if submitting and block["type"] == "input":
            assert value or block.get("optional"), f"Slack would not submit this: {label!r} is required"
        found.setdefault(block["block_id"], {})[element["action_id"]] = {"type": element["type"], key: value}
    return {"values": found}


def clicked(surface, label):
    """The action that a click on a button or an option sends."""
    __tracebackhide__ = True
    block, element, option = pick(label, [(text, rest) for text, *rest in surface.controls])
    action = {"type": element["type"], "block_id": block["block_id"], "action_id": element["action_id"]}
    if not option:
        return action | {key: element[key] for key in ("text", "value", "style", "url") if key in element}
    if element["type"] not in ("checkboxes", "multi_static_select"):
        return action | {"selected_option": option}
    ticked = element.get("initial_options", [])
    return action | {"selected_options": [o for o in options_of(element) if (o in ticked) != (o == option)]}
