"""Saying which call Slack refused, why, and what to do about it."""

from bot.slack.checks import BOT_TOKEN_PLACE, REINSTALL
from bot.slack.client import BAD_TOKEN_ERRORS, SlackRefused
from bot.slack.outbound.posting import POSTING_RESTRICTED_ERRORS

INVITE = "Type /invite @Codeplot in that channel, and rehearse again."
REFUSED_BLOCK_ERRORS = ("invalid_blocks", "invalid_blocks_format", "invalid_message", "invalid_view")
_REMEDIES = {
    "missing_scope": REINSTALL,
    "not_in_channel": f"The bot is not in the channel. {INVITE}",
    "channel_not_found": f"There is no such channel, or it is private and the bot is not in it. {INVITE}",
    "is_archived": "The channel is archived. Choose another.",
    "file_uploads_disabled": "Ask a workspace admin to allow uploads. Until then, files are posted as text.",
    **dict.fromkeys(POSTING_RESTRICTED_ERRORS, "Ask the channel's manager to let Codeplot post and reply in threads."),
    **dict.fromkeys(BAD_TOKEN_ERRORS, f"Set SLACK_BOT_TOKEN to the token under {BOT_TOKEN_PLACE}."),
    **dict.fromkeys(REFUSED_BLOCK_ERRORS, "That is a fault in Codeplot. Upgrade it, or report this output as a bug."),
}


def explain_refusal(refusal: SlackRefused) -> str:
    """Name the call, Slack's error with its details, and the remedy."""
    answer = refusal.answer
    details = list(answer.get("response_metadata", {}).get("messages", []))
    if needed := answer.get("needed"):
        details.append(f"needs {needed}")
    for error in answer.get("errors", []):
        if isinstance(error, dict):
            details.append(f"{error.get('message')} at {error.get('pointer')}")
        else:
            details.append(str(error))
    said = f"{refusal.method} answered {refusal.error}"
    if details:
        said += f" ({'; '.join(details[:3])})"
    return f"{said}. {_REMEDIES.get(refusal.error, 'If the cause is not plain, report this output as a bug.')}"
