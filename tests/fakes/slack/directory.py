"""The methods that read the workspace: auth.test, conversations.* and users.*."""

from bisect import bisect_left, bisect_right

from tests.fakes.slack.limits import require
from tests.fakes.slack.methods import Rejected, flag
from tests.fakes.slack.workspace import BOT_ID, BOT_USER, SCOPE_PREFIXES, TEAM


def need_scope(slack, kind, action):
    scope = f"{SCOPE_PREFIXES[kind]}:{action}"
    require(scope in slack.scopes, f"needs {scope}", "missing_scope")


def page(slack, items, args):
    cursor = args.get("cursor") or "at:0"
    require(cursor.startswith("at:"), "the cursor is not one of Slack's", "invalid_cursor")
    start = int(cursor[3:])
    end = start + min(int(args.get("limit") or 100), slack.page_size)
    more = end < len(items)
    return items[start:end], {"has_more": more, "response_metadata": {"next_cursor": f"at:{end}" if more else ""}}


def span(stamps, args):
    """The positions in a sorted list of ts that lie between `oldest` and `latest`."""
    left, right = (bisect_left, bisect_right) if flag(args, "inclusive") else (bisect_right, bisect_left)
    oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or "inf")
    return range(left(stamps, oldest, key=float), right(stamps, latest, key=float))


def listed(message, args):
    data = dict(message.data)
    if "metadata" in data and not flag(args, "include_all_metadata"):
        data["metadata"] = {"event_type": data["metadata"]["event_type"]}
    order = message.thread.order
    if message.ts == message.root_ts and len(order) > 1:
        data.update(thread_ts=message.ts, reply_count=len(order) - 1, latest_reply=order[-1])
    return data


def history(slack, args):
    channel = slack.joined(args["channel"])
    need_scope(slack, channel.kind, "history")
    positions, paging = page(slack, span(channel.roots, args)[::-1], args)
    return {"messages": [listed(channel.by_ts[channel.roots[at]], args) for at in positions], **paging}


def replies(slack, args):
    channel = slack.joined(args["channel"])
    need_scope(slack, channel.kind, "history")
    if args["ts"] not in channel.by_ts:
        raise Rejected("thread_not_found")
    thread = channel.threads.get(args["ts"])
    later = thread.order[1:] if thread else []
    positions, paging = page(slack, span(later, args), args)
    # Slack puts the parent at the top of every page, whatever `oldest` says.
    stamps = [args["ts"], *(later[at] for at in positions)]
    return {"messages": [listed(channel.by_ts[ts], args) for ts in stamps], **paging}


def info(slack, args):
    channel = slack.visible(args["channel"])
    need_scope(slack, channel.kind, "read")
    return {"channel": channel.describe()}


def members(slack, args):
    channel = slack.visible(args["channel"])
    need_scope(slack, channel.kind, "read")
    found, paging = page(slack, sorted(channel.members), args)
    return {"members": found, **paging}


def open_conversation(slack, args):
    need_scope(slack, "im", "write")
    require(args.get("users") or args.get("channel"), "needs users or channel", "users_list_not_supplied")
    channel = person(slack, args["users"]).dm if args.get("users") else slack.joined(args["channel"])
    return {"channel": channel.describe()}


def person(slack, user_id):
    if user_id not in slack.people:
        raise Rejected("user_not_found")
    return slack.people[user_id]


def user_info(slack, args):
    if args["user"] == BOT_USER:
        profile = {"display_name": "", "real_name": "Codeplot"}
        return {"user": {"id": BOT_USER, "team_id": TEAM, "name": "codeplot", "is_bot": True, "profile": profile}}
    return {"user": person(slack, args["user"]).describe()}


def user_conversations(slack, args):
    user_id = person(slack, args["user"]).id if "user" in args else BOT_USER
    kinds = args.get("types", "public_channel").split(",")
    for kind in kinds:
        require(kind in SCOPE_PREFIXES, f"unknown type {kind!r}", "invalid_types")
        need_scope(slack, kind, "read")
    shared = [
        channel
        for channel in slack.channels.values()
        if channel.kind in kinds
        and user_id in channel.members
        and (channel.has_bot or channel.kind == "public_channel")
        and not (channel.archived and flag(args, "exclude_archived"))
    ]
    found, paging = page(slack, shared, args)
    return {"channels": [channel.describe() for channel in found], **paging}


def auth_test(slack, args):
    team = {"url": "https://acme.slack.com/", "team": "Acme", "team_id": TEAM, "is_enterprise_install": False}
    return {**team, "user": "codeplot", "user_id": BOT_USER, "bot_id": BOT_ID}


HANDLERS = {
    "auth.test": auth_test,
    "apps.connections.open": lambda slack, args: {"url": slack.url.replace("http", "ws") + "/socket"},
    "conversations.history": history,
    "conversations.replies": replies,
    "conversations.info": info,
    "conversations.members": members,
    "conversations.open": open_conversation,
    "users.info": user_info,
    "users.conversations": user_conversations,
}
