"""The HTTP face of the fake: reads a call, checks it, lets faults at it, and answers."""

import json
import traceback
from functools import partial

from aiohttp import web

from tests.fakes.slack import chat, directory, files, views
from tests.fakes.slack.limits import require
from tests.fakes.slack.methods import Rejected, check_call

HANDLERS = chat.HANDLERS | directory.HANDLERS | views.HANDLERS | files.HANDLERS
JSON_ARGUMENTS = {"blocks", "attachments", "metadata", "view", "message", "files", "chunks"}


def application(slack):
    def route(handler):
        async def handle(request):
            return await handler(slack, request)

        return handle

    app = web.Application(client_max_size=64 << 20)
    app.router.add_route("*", "/api/{method}", route(call_method))
    app.router.add_post("/respond/{id}", route(use_response_url))
    app.router.add_post("/upload/{id}", route(files.upload))
    app.router.add_get("/files-pri/{id}/{name}", route(files.download))
    app.router.add_get("/socket", slack.delivery.accept)
    return app


async def arguments(request):
    args = dict(request.query)
    if request.content_type == "application/json":
        args.update(json.loads(await request.text() or "{}"))
    else:
        args.update(await request.post())
    return {key: value for key, value in args.items() if value is not None}


def carry_out(slack, name, token, args):
    require(token, "no token", "not_authed")
    require(token in (slack.bot_token, slack.app_token), "a wrong token", "invalid_auth")
    expected = slack.app_token if name == "apps.connections.open" else slack.bot_token
    require(token == expected, "the wrong kind of token", "not_allowed_token_type")
    for key in JSON_ARGUMENTS & set(args):
        if isinstance(args[key], str):
            args[key] = json.loads(args[key])
    check_call(name, args, slack.scopes)
    return HANDLERS[name](slack, args)


def outcome(slack, name, action):
    """Slack's answer to an action. A rejection that is the bot's fault is kept as a violation."""
    try:
        return {"ok": True, **(action() or {})}
    except Rejected as rejection:
        if not rejection.why:
            return {"ok": False, "error": rejection.error}
        slack.violations.append(f"{name}: {rejection.error}: {rejection.why}")
        details = rejection.details or {"response_metadata": {"messages": [rejection.why]}}
        return {"ok": False, "error": rejection.error, **details}
    except (ValueError, TypeError, KeyError, AttributeError):
        slack.violations.append(f"{name}: malformed arguments:\n{traceback.format_exc()}")
        return {"ok": False, "error": "invalid_arguments"}


async def call_method(slack, request):
    name, args = request.match_info["method"], await arguments(request)
    token = args.pop("token", None) or request.headers.get("Authorization", "").removeprefix("Bearer ")
    call = slack.record(name, args)
    fault, value = slack.faults.meet(name, args)
    if fault == "rate_limit":
        call.error = "ratelimited"
        return web.json_response({"ok": False, "error": call.error}, status=429, headers={"Retry-After": str(value)})
    if fault == "status":
        call.error = f"http_{value}"
        return web.Response(status=value, text="Server error")
    if fault == "error":
        answer = {"ok": False, "error": value}
    else:
        answer = outcome(slack, name, partial(carry_out, slack, name, token, args))
    call.error = answer.get("error")
    if fault == "hold":
        await value.hold()
    if fault == "drop":
        request.transport.abort()
    return web.json_response(answer, headers={"x-oauth-scopes": ",".join(sorted(slack.scopes))})


async def use_response_url(slack, request):
    args = await arguments(request)
    call = slack.record("response_url", args)

    def respond():
        require(request.match_info["id"] in slack.response_urls, "an unknown response_url", "invalid_url")
        target = slack.response_urls[request.match_info["id"]]
        target["uses"] += 1
        require(target["uses"] <= 5, "a response_url was used more than five times", "used_url")
        chat.respond(slack, target["person"], target["channel"], target["source"], args)

    answer = outcome(slack, "response_url", respond)
    call.error = answer.get("error")
    return web.json_response(answer, status=200 if answer["ok"] else 404)
