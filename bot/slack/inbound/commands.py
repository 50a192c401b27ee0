"""The commands that show or change a channel's settings, and help."""

import re
from contextlib import suppress

from bot.agent import autonomy
from bot.agent.kinds import SESSION_KINDS
from bot.agent.state.signing import describe_rule
from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.repo import Repo
from bot.repository.tree import clean_path
from bot.sessions.controls.reports import HELP
from bot.sessions.controls.steering import parse_autonomy_level
from bot.sessions.message_parsing import find_named_hosts
from bot.sessions.sign_off.approvers import read_sign_off
from bot.sessions.start.create import choose_repo
from bot.slack.front_end import Slack
from bot.slack.payloads import Command
from bot.slack.text import escape
from bot.slack.views.blocks import build_paragraphs
from storage import channels
from storage.values import Json, SignOff

RESET_WORDS = ("none", "default", "clear")
GIVE_A_FOLDER = "Give a folder of the repository, from its root, such as docs/adr, or “default”."
_NOT_A_FOLDER = re.compile(r"^~|^[A-Za-z]:|[\\*?<>]|\.(?:md|rst|adoc)$", re.IGNORECASE)
"""A path on someone's own machine, a pattern, a mention or a record's file."""
_STARTS = "\n".join(
    f"/codeplot {kind.command} [repository] [{kind.subject}]: {kind.help}" for kind in SESSION_KINDS.values()
)
USAGE = f"""\
{_STARTS}
/codeplot decisions [words]: list or search the repository's decision records
/codeplot watch [off]: be told here when new code leaves a decision
/codeplot watch pulls [off]: have open pull requests reviewed against the decisions
/codeplot sessions, search WORDS, memory, stats: look back
/codeplot template [name]: start from one of this channel's templates, or list and make them
/codeplot repo, adr-folder, adr-style, autonomy, approvers: show or set this channel's choices
/codeplot credentials: list, add and revoke tokens
In a thread that is under way, write “@Codeplot dev” and I read the discussion first."""


async def show_help(_: Slack, __: Command) -> str:
    return f"{USAGE}\n\nIn a session's thread:\n{HELP}"


async def handle_repo_command(slack: Slack, command: Command) -> str | None:
    """Show or set the channel's repository."""
    await slack.directory.require_member(command.user, "see or change a channel's repository")
    if not command.text:
        current = await choose_repo(slack.services, await slack.services.db.read(channels.get, command.channel))
        how_to_set = "Set one with /codeplot repo owner/name or a URL."
        if current is None:
            return f"This channel has no repository. {how_to_set}"
        return f"Sessions here read {_describe_repo(current)}. {how_to_set}"
    named = None
    stored = None
    if command.text.lower() not in RESET_WORDS:
        named = parse_repo(command.text)
        stored = named.model_dump_json()
    chosen = await choose_repo(slack.services, channels.Channel(command.channel), named)
    await _change_settings(slack, command, f"set this channel's repository to {_describe_repo(chosen)}.", repo=stored)
    return None


async def handle_adr_folder_command(slack: Slack, command: Command) -> str | None:
    """Show or set the folder that the channel's decision records go to."""
    if not command.text:
        folder = (await slack.services.db.read(channels.get, command.channel)).adr_folder
        return f"ADRs go to {folder or 'where the repository keeps them'}. Change it with /codeplot adr-folder PATH."
    folder = None
    if command.text.lower() not in RESET_WORDS:
        folder = _parse_adr_folder(command.text)
    news = f"set this channel's ADR folder to {folder or 'the one that the repository uses'}."
    await _change_settings(slack, command, news, adr_folder=folder)
    return None


def _parse_adr_folder(text: str) -> str:
    """Read a folder inside a repository. Raises Problem, with what would work, for anything else."""
    typed = text.strip("`'\"“”/ ")
    if "://" in typed or typed.startswith(("www.", "git@")) or find_named_hosts(typed.partition("/")[0]):
        advice = GIVE_A_FOLDER
        with suppress(Problem):
            if linked := parse_repo(typed).folder:
                advice = f"For the folder that it leads to, type /codeplot adr-folder {linked}."
        raise Problem(f"That is an address, not a folder. {advice} To change the repository, use /codeplot repo.")
    folder = clean_path(typed)
    if not folder or len(folder) > 200 or _NOT_A_FOLDER.search(folder):
        raise Problem(GIVE_A_FOLDER)
    return folder


ADR_STYLES = {
    "house": "house: as short as the repository's own, with the plan and the answers in the pull request",
    "full": "full: everything is in the file",
    None: "the default: house where the repository has records and there will be a pull request, and otherwise full",
}


async def handle_adr_style_command(slack: Slack, command: Command) -> str | None:
    """Show or set how much the channel's decision records hold."""
    word = command.text.strip("`'\"“”*_. ").lower()
    if not command.text:
        style = (await slack.services.db.read(channels.get, command.channel)).adr_style
        return f"The ADR style here is {ADR_STYLES[style]}. Change it with /codeplot adr-style house|full|default."
    chosen = None if word in RESET_WORDS else word
    if chosen not in ADR_STYLES:
        raise Problem("The ADR style is house, full or default.")
    await _change_settings(slack, command, f"set this channel's ADR style to {ADR_STYLES[chosen]}.", adr_style=chosen)
    return None


async def handle_autonomy_command(slack: Slack, command: Command) -> str | None:
    """Show or set the autonomy of new runs in the channel."""
    default = slack.services.settings.autonomy
    if not command.text:
        level = (await slack.services.db.read(channels.get, command.channel)).autonomy or default
        return f"{autonomy.describe_level(level)} Change it with /codeplot autonomy N."
    chosen = None
    if command.text.lower() not in RESET_WORDS:
        chosen = parse_autonomy_level(command.text)
    news = f"changed the autonomy of new runs in this channel. {autonomy.describe_level(chosen or default)}"
    await _change_settings(slack, command, news, autonomy=chosen)
    return None


async def handle_approvers_command(slack: Slack, command: Command) -> str | None:
    """Show who signs off the channel's drafts, or let an admin set that."""
    if not command.text:
        stored = (await slack.services.db.read(channels.get, command.channel)).sign_off
        present = describe_rule(SignOff.model_validate_json(stored or "{}"), "a session's owner")
        return f"{present} An admin can change that with /codeplot approvers @a @b [all|N], or none."
    if not (await slack.look_up_person(command.user)).admin:
        raise Problem("Only an admin can set a channel's approvers. For your own session, say it in its thread.")
    rule = SignOff()
    if command.text.lower() not in RESET_WORDS:
        rule = await read_sign_off(slack, command.channel, command.text)
    news = f"changed the approvers of new sessions in this channel. {describe_rule(rule, 'the owner')}"
    await _change_settings(slack, command, news, sign_off=rule.model_dump_json() if rule.approvers else None)
    return None


async def _change_settings(slack: Slack, command: Command, news: str, **values: object) -> None:
    """Store new settings for the channel, and announce there who changed what."""
    person = await slack.directory.require_member(command.user, "change a channel's settings")
    await slack.directory.require_channel(command.channel)
    await slack.services.db.write(channels.update, command.channel, **values)
    announce_in_channel(slack, command.channel, f"{person.name} {news}")


def announce_in_channel(slack: Slack, channel: str, news: str) -> None:
    """Post a line for the whole channel to see, after the ack."""
    text = slack.services.redactor.redact(news)
    content: Json = {
        "text": escape(text),
        "blocks": build_paragraphs(text),
        "unfurl_links": False,
        "unfurl_media": False,
    }
    slack.run_in_background(slack.client.call("chat.postMessage", channel=channel, **content))


def _describe_repo(repo: Repo | None) -> str:
    if repo is None:
        return "none"
    text = repo.name
    if repo.ref:
        text += f" at {repo.ref}"
    if repo.folder:
        text += f", folder {repo.folder}"
    return text
