"""What each Web API method takes and needs, and how often it may be called."""

from dataclasses import dataclass


class Rejected(Exception):
    """Slack answers `ok: false`. With a `why`, the bot is to blame, and the test fails."""

    def __init__(self, error, why=None, **details):
        super().__init__(error, why)
        self.error, self.why, self.details = error, why, details


@dataclass(frozen=True)
class Method:
    required: frozenset
    optional: frozenset
    scopes: frozenset  # Any one will do; a conversation's kind narrows it further.
    per_minute: int


def method(required, optional, scopes, per_minute):
    return Method(frozenset(required.split()), frozenset(optional.split()), frozenset(scopes.split()), per_minute)


AUTHOR = "username icon_emoji icon_url"
BODY = "text blocks attachments markdown_text metadata link_names parse as_user"
RANGE = "cursor limit oldest latest inclusive include_all_metadata"
READ = "channels:read groups:read im:read mpim:read"
HISTORY = "channels:history groups:history im:history mpim:history"

METHODS = {
    "apps.connections.open": method("", "", "", 50),
    "assistant.threads.setStatus": method(
        "channel_id thread_ts status", f"{AUTHOR} loading_messages", "chat:write", 600
    ),
    "auth.test": method("", "", "", 600),
    "blocks.validate": method("", "blocks message view", "", 100),
    "chat.postMessage": method(
        "channel", f"{BODY} {AUTHOR} thread_ts reply_broadcast mrkdwn unfurl_links unfurl_media", "chat:write", 60
    ),
    "chat.postEphemeral": method("channel user", f"{BODY} {AUTHOR} thread_ts", "chat:write", 100),
    "chat.update": method("channel ts", f"{BODY} reply_broadcast file_ids", "chat:write", 50),
    "chat.delete": method("channel ts", "as_user", "chat:write", 50),
    "chat.getPermalink": method("channel message_ts", "", "", 600),
    "chat.startStream": method(
        "channel",
        f"{AUTHOR} thread_ts chunks markdown_text recipient_user_id recipient_team_id task_display_mode",
        "chat:write",
        20,
    ),
    "chat.appendStream": method("channel ts", "chunks markdown_text", "chat:write", 100),
    "chat.stopStream": method("channel ts", "chunks markdown_text blocks metadata", "chat:write", 20),
    "conversations.info": method("channel", "include_locale include_num_members", READ, 50),
    "conversations.history": method("channel", RANGE, HISTORY, 50),
    "conversations.replies": method("channel ts", RANGE, HISTORY, 50),
    "conversations.members": method("channel", "cursor limit", READ, 100),
    "conversations.open": method(
        "", "channel users return_im prevent_creation", "channels:manage groups:write im:write mpim:write", 50
    ),
    "users.info": method("user", "include_locale", "users:read", 100),
    "users.conversations": method("", "user types cursor limit exclude_archived team_id", READ, 50),
    "views.open": method("view trigger_id", "", "", 100),
    "views.push": method("view trigger_id", "", "", 100),
    "views.update": method("view", "view_id external_id hash", "", 100),
    "views.publish": method("view user_id", "hash", "", 100),
    "files.getUploadURLExternal": method("filename length", "snippet_type alt_txt", "files:write", 100),
    "files.completeUploadExternal": method(
        "files", f"{AUTHOR} channel_id thread_ts initial_comment blocks", "files:write", 100
    ),
    "files.info": method("file", "", "files:read", 100),
}


def check_call(name, args, scopes):
    if name not in METHODS:
        raise Rejected("unknown_method", "no such method")
    spec = METHODS[name]
    # Bolt adds team_id to every call, and Slack ignores it where it has no use.
    if unknown := set(args) - spec.required - spec.optional - {"team_id"}:
        raise Rejected("invalid_arguments", f"unknown arguments {sorted(unknown)}")
    # An empty status is how one is cleared.
    if missing := [key for key in spec.required if args.get(key) is None or (args[key] == "" and key != "status")]:
        raise Rejected("invalid_arguments", f"missing arguments {sorted(missing)}")
    if spec.scopes and not spec.scopes & scopes:
        raise Rejected("missing_scope", f"needs one of {sorted(spec.scopes)}", needed=",".join(sorted(spec.scopes)))
    if set(AUTHOR.split()) & set(args) and "chat:write.customize" not in scopes:
        raise Rejected("missing_scope", "a name or icon needs chat:write.customize")
    for key in ("ts", "thread_ts", "message_ts"):
        if not isinstance(args.get(key, ""), str):
            raise Rejected("invalid_arguments", f"{key} must be a string")


def flag(args, key):
    return args.get(key) in (True, 1, "1", "true", "True")
