"""The views.* methods: modals and App Home. Also blocks.validate, which takes views too."""

import time

from tests.fakes.slack.content import View, with_ids
from tests.fakes.slack.directory import person as find_person
from tests.fakes.slack.limits import check_blocks, check_view, require
from tests.fakes.slack.methods import Rejected
from tests.fakes.slack.workspace import APP, BOT_ID, TEAM


def build(slack, person, data, kind, view_id=None):
    check_view(data, kind)
    view_id = view_id or slack.next_id("V")
    added = {"id": view_id, "hash": slack.next_ts(), "team_id": TEAM, "app_id": APP, "bot_id": BOT_ID}
    full = {"private_metadata": "", "callback_id": "", **data, **added, "blocks": with_ids(data["blocks"])}
    slack.views[view_id] = view = View(person, {**full, "state": {"values": {}}}, slack.names)
    person.changes.notify()
    return view


def use_trigger(slack, trigger_id):
    require(trigger_id in slack.triggers, "unknown trigger_id", "invalid_trigger_id")
    trigger = slack.triggers[trigger_id]
    require(not trigger["used"], "the trigger_id was used before", "exchanged_trigger_id")
    age = time.monotonic() - trigger["at"]
    require(age <= slack.trigger_life, f"the trigger_id is {age:.1f} s old", "expired_trigger_id")
    trigger["used"] = True
    return trigger["person"]


def push(slack, person, data):
    require(len(person.modals) < 3, "at most three modals stack", "push_limit_reached")
    view = build(slack, person, data, "modal")
    person.modals.append(view.id)
    return {"view": view.data}


def open_view(slack, args):
    person = use_trigger(slack, args["trigger_id"])
    require(not person.modals, "a modal is open already: use views.push or views.update", "invalid_trigger_id")
    return push(slack, person, args["view"])


def push_view(slack, args):
    person = use_trigger(slack, args["trigger_id"])
    require(person.modals, "no modal is open to push onto", "not_found")
    return push(slack, person, args["view"])


def update_view(slack, args):
    old = slack.views.get(args.get("view_id"))
    if "external_id" in args:
        old = next((view for view in slack.views.values() if view.data.get("external_id") == args["external_id"]), None)
    require(old, "no such view", "not_found")
    if old.id not in (*old.person.modals, old.person.home_id):
        raise Rejected("not_found")
    if args.get("hash", old.data["hash"]) != old.data["hash"]:
        raise Rejected("hash_conflict")
    return {"view": build(slack, old.person, args["view"], old.data["type"], old.id).data}


def publish_view(slack, args):
    person = find_person(slack, args["user_id"])
    view = build(slack, person, args["view"], "home", person.home_id)
    person.home_id = view.id
    return {"view": view.data}


def validate(slack, args):
    given = [key for key in ("blocks", "message", "view") if key in args]
    require(len(given) == 1, "needs exactly one of blocks, message and view", "invalid_arguments")
    try:
        if "view" in args:
            require(args["view"].get("type") in ("modal", "home"), "a view is a modal or a home")
            check_view(args["view"], args["view"]["type"])
        else:
            check_blocks(args.get("message", args)["blocks"])
    except Rejected as rejection:
        errors = [{"code": "failed_constraint", "message": rejection.why, "pointer": "/blocks"}]
        raise Rejected(f"invalid_{given[0]}", rejection.why, errors=errors) from None


def settle(slack, view, answer):
    """Apply the ack of a view_submission."""
    person, action = view.person, answer.get("response_action")
    if action == "errors":
        inputs = {block["block_id"] for block in view.blocks if block["type"] == "input"}
        named = set(answer.get("errors") or ())
        require(named and named <= inputs, f"errors name {sorted(named)}, not inputs", "invalid_arguments")
    elif action == "update":
        build(slack, person, answer.get("view"), "modal", view.id)
    elif action == "push":
        push(slack, person, answer.get("view"))
    elif action == "clear":
        person.modals.clear()
    else:
        require(not answer, f"a submission was acked with {answer}", "invalid_arguments")
        if view.id in person.modals:
            person.modals.remove(view.id)


HANDLERS = {
    "blocks.validate": validate,
    "views.open": open_view,
    "views.push": push_view,
    "views.update": update_view,
    "views.publish": publish_view,
}
