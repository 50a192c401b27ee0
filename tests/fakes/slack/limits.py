"""Block Kit's rules. Each check raises Rejected at the first one broken."""

import re

from tests.fakes.slack.methods import Rejected

# type: (required fields, most characters or items in each field)
SHAPES = {
    "plain_text": ("text", {"text": 3000}),
    "mrkdwn": ("text", {"text": 3000}),
    "section": ("", {"text": 3000, "fields": 10}),
    "header": ("text", {"text": 150}),
    "divider": ("", {}),
    "markdown": ("text", {"text": 12000}),
    "actions": ("elements", {"elements": 25}),
    "context": ("elements", {"elements": 10}),
    "context_actions": ("elements", {"elements": 5}),
    "image": ("alt_text", {"alt_text": 2000, "image_url": 3000}),
    "input": ("label element", {"label": 2000, "hint": 2000}),
    "rich_text": ("elements", {}),
    "table": ("rows", {"rows": 100}),
    "plan": ("title", {}),
    "task_card": ("task_id title status", {}),
    "text": ("text", {}),
    "button": ("text", {"text": 75, "value": 2000, "url": 3000, "accessibility_label": 75}),
    "overflow": ("options", {"options": 5}),
    "checkboxes": ("options", {"options": 10}),
    "radio_buttons": ("options", {"options": 10}),
    "static_select": ("", {"options": 100, "option_groups": 100, "placeholder": 150}),
    "multi_static_select": ("", {"options": 100, "option_groups": 100, "placeholder": 150}),
    "plain_text_input": ("", {"placeholder": 150, "initial_value": 3000}),
    "option": ("text value", {"text": 75, "value": 150, "description": 75, "url": 3000}),
    "confirm": ("title text confirm deny", {"title": 100, "text": 300, "confirm": 30, "deny": 30}),
    "modal": ("title blocks", {"title": 24, "submit": 24, "close": 24, "private_metadata": 3000, "callback_id": 255}),
    "home": ("blocks", {"private_metadata": 3000, "callback_id": 255}),
}
MESSAGE_ONLY = {"markdown", "plan", "task_card", "context_actions", "table"}
BLOCKS = {"section", "header", "divider", "actions", "context", "image", "input", "rich_text"} | MESSAGE_ONLY
PLAIN_ONLY = {
    "header": "text",
    "button": "text",
    "input": "label hint",
    "modal": "title submit close",
    "static_select": "placeholder",
    "plain_text_input": "placeholder",
}


def require(condition, why, error="invalid_blocks"):
    if not condition:
        raise Rejected(error, why)


def nodes(value):
    """Every object in a tree of blocks, parents first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from nodes(child)


def options_of(element):
    return element.get("options") or [o for group in element.get("option_groups", []) for o in group["options"]]


def check_shape(kind, node):
    required, limits = SHAPES.get(kind, ("", {}))
    for key in required.split():
        require(node.get(key), f"{kind} has an empty or missing {key}")
    for key in PLAIN_ONLY.get(kind, "").split():
        value = node.get(key, {"type": "plain_text"})
        require(isinstance(value, dict) and value.get("type") == "plain_text", f"{kind}.{key} must be plain_text")
    for key, most in {**limits, "action_id": 255, "block_id": 255}.items():
        value = node.get(key, "")
        value = value.get("text", "") if isinstance(value, dict) else value
        require(isinstance(value, str | list), f"{kind}.{key} may not be {value!r}")
        require(len(value) <= most, f"{kind}.{key} is {len(value)} long; the limit is {most}")


def check_node(node):
    kind = node.get("type")
    check_shape(kind, node)
    require(None not in node.values(), f"{kind} has a null field")
    if kind == "section":
        require(node.get("text") or node.get("fields"), "section has neither text nor fields")
        require(isinstance(node.get("text", {}), dict), "section.text must be a text object")
        require(all(len(f.get("text", "")) <= 2000 for f in node.get("fields", [])), "a field is over 2000 long")
    elif kind == "button":
        require(node.get("style", "primary") in ("primary", "danger"), "a button's style is primary or danger")
        require(node.get("value") != "", "button has an empty value")
    elif kind == "plain_text":
        require("verbatim" not in node, "plain_text takes no verbatim")
    elif kind == "mrkdwn":
        require("emoji" not in node, "mrkdwn takes no emoji")
    elif kind == "plain_text_input":
        require(node.get("max_length", 0) <= 3000, "a text input holds at most 3000 characters")
    elif kind == "task_card":
        require(node["status"] in ("pending", "in_progress", "complete", "error"), "unknown task_card status")
    elif kind in ("static_select", "multi_static_select"):
        require(options_of(node), f"{kind} has no options")
    if isinstance(node.get("confirm"), dict) and kind:
        check_shape("confirm", node["confirm"])
    if kind:
        check_options(kind, node)


def check_options(kind, node):
    options = options_of(node)
    for option in options:
        check_shape("option", option)
    require(len({option["value"] for option in options}) == len(options), f"{kind} repeats an option value")
    initial = [node["initial_option"]] if "initial_option" in node else node.get("initial_options", [])
    require(all(option in options for option in initial), f"{kind} starts on an option that it does not offer")
    require(node.get("initial_options") != [], f"{kind} has empty initial_options")


def check_blocks(blocks, in_view=False):
    require(isinstance(blocks, list) and all(isinstance(b, dict) for b in blocks), "blocks must be a list of objects")
    most = 100 if in_view else 50
    require(len(blocks) <= most, f"{len(blocks)} blocks; the limit is {most}")
    block_ids = [block["block_id"] for block in blocks if "block_id" in block]
    require(len(block_ids) == len(set(block_ids)), f"duplicate block_id in {block_ids}")
    for block in blocks:
        kind = block.get("type")
        require(kind in BLOCKS, f"unknown block type {kind!r}")
        require(not (in_view and kind in MESSAGE_ONLY), f"{kind} blocks do not work in views")
        inside = list(nodes(block))
        for node in inside:
            check_node(node)
        action_ids = [node["action_id"] for node in inside if "action_id" in node]
        require(len(action_ids) == len(set(action_ids)), f"duplicate action_id in {action_ids}")
    markdown = sum(len(block["text"]) for block in blocks if block["type"] == "markdown")
    require(markdown <= 12000, f"markdown blocks hold {markdown} characters in all; the limit is 12000")


def check_view(view, kind):
    require(isinstance(view, dict) and view.get("type") == kind, f"the view must be a {kind}", "invalid_arguments")
    check_shape(kind, view)
    check_blocks(view["blocks"], in_view=True)
    if kind == "modal" and any(block["type"] == "input" for block in view["blocks"]):
        require("submit" in view, "a modal with inputs needs a submit button")


def check_metadata(metadata):
    error = "invalid_metadata_format"
    require(isinstance(metadata, dict) and isinstance(metadata.get("event_payload"), dict), "no event_payload", error)
    require(re.fullmatch(r"[\w-]+", metadata.get("event_type", "")), "event_type allows no dots or spaces", error)
