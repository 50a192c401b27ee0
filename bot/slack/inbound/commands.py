"""The commands that show or change a channel's settings, one at a time."""

import re
from contextlib import suppress
from typing import NamedTuple

from bot.agent import autonomy
from bot.agent.state.signing import describe_rule
from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.repo import Repo
from bot.repository.tree import clean_path
from bot.sessions.controls.steering import parse_autonomy_level
from bot.sessions.message_parsing import find_named_hosts
from bot.sessions.sign_off.approvers import read_sign_off
from bot.sessions.start.create import choose_repo
from bot.slack.front_end import Slack
from bot.slack.payloads import Command
from bot.slack.text import escape
from bot.slack.views.blocks import build_paragraphs
from bot.wording import suggest_correction
from storage import channels
from storage.values import Json, SignOff

RESET_WORDS = ("none", "default", "clear")
GIVE_A_FOLDER = "Give a folder of the repository, from its root, such as docs/adr, or “default”."
_NOT_A_FOLDER = re.compile(r"^~|^[A-Za-z]:|[\\*?<>]|\.(?:md|rst|adoc)$", re.IGNORECASE)
"""A path on someone's own machine, a pattern, a mention or a record's file."""


class Change(NamedTuple):
    """A new value for one of a channel's settings."""

    name: str
    """Its field in `channels.Channel`."""
    value: object
    news: str
    """What the channel is told, after the name of whoever made it."""


async def handle_repo_command(slack: Slack, command: Command) -> str | None:
    """Show or set the channel's repository."""
    await slack.directory.require_member(command.user, "see or change a channel's repository")
    if not command.text:
        current = await choose_repo(slack.services, await slack.services.db.read(channels.get, command.channel))
        how_to_set = "Set one with /codeplot repo owner/name or a URL."
        if current is None:
            return f"This channel has no repository. {how_to_set}"
        return f"Sessions here read {_describe_repo(current)}. {how_to_set}"
    await change_settings(slack, command.user, command.channel, await parse_repo_change(slack, command.text))
    return None


async def parse_repo_change(slack: Slack, text: str) -> Change:
    named = None
    stored = None
    if text.lower() not in RESET_WORDS:
        named = parse_repo(text)
        stored = named.model_dump_json()
    chosen = await choose_repo(slack.services, channels.Channel(id=""), named)
    return Change("repo", stored, f"set this channel's repository to {_describe_repo(chosen)}.")


async def handle_adr_folder_command(slack: Slack, command: Command) -> str | None:
    """Show or set the folder that the channel's decision records go to."""
    if not command.text:
        folder = (await slack.services.db.read(channels.get, command.channel)).adr_folder
        return f"ADRs go to {folder or 'where the repository keeps them'}. Change it with /codeplot adr-folder PATH."
    await change_settings(slack, command.user, command.channel, await parse_adr_folder_change(slack, command.text))
    return None


async def parse_adr_folder_change(_: Slack, text: str) -> Change:
    folder = None
    if text.lower() not in RESET_WORDS:
        folder = _parse_adr_folder(text)
    news = f"set this channel's ADR folder to {folder or 'the one that the repository uses'}."
    return Change("adr_folder", folder, news)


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
    if not command.text:
        style = (await slack.services.db.read(channels.get, command.channel)).adr_style
        return f"The ADR style here is {ADR_STYLES[style]}. Change it with /codeplot adr-style house|full|default."
    await change_settings(slack, command.user, command.channel, await parse_adr_style_change(slack, command.text))
    return None


async def parse_adr_style_change(_: Slack, text: str) -> Change:
    word = text.strip("`'\"“”*_. ").lower()
    chosen = None if word in RESET_WORDS else word
    if chosen not in ADR_STYLES:
        suggestion = suggest_correction(word, ("house", "full", "default"))
        raise Problem(f"The ADR style is house, full or default.{suggestion}")
    return Change("adr_style", chosen, f"set this channel's ADR style to {ADR_STYLES[chosen]}.")


async def handle_autonomy_command(slack: Slack, command: Command) -> str | None:
    """Show or set the autonomy of new runs in the channel."""
    if not command.text:
        level = (await slack.services.db.read(channels.get, command.channel)).autonomy
        present = autonomy.describe_level(level or slack.services.settings.autonomy)
        return f"{present} Change it with /codeplot autonomy N."
    await change_settings(slack, command.user, command.channel, await parse_autonomy_change(slack, command.text))
    return None


async def parse_autonomy_change(slack: Slack, text: str) -> Change:
    chosen = None
    if text.lower() not in RESET_WORDS:
        chosen = parse_autonomy_level(text)
    meaning = autonomy.describe_level(chosen or slack.services.settings.autonomy)
    return Change("autonomy", chosen, f"changed the autonomy of new runs in this channel. {meaning}")


async def handle_approvers_command(slack: Slack, command: Command) -> str | None:
    """Show who signs off the channel's drafts, or let an admin set that."""
    if not command.text:
        stored = (await slack.services.db.read(channels.get, command.channel)).sign_off
        present = describe_rule(SignOff.model_validate_json(stored or "{}"), "a session's owner")
        return f"{present} An admin can change that with /codeplot approvers @a @b [all|N], or none."
    await require_may_set_approvers(slack, command.user)
    rule = SignOff()
    if command.text.lower() not in RESET_WORDS:
        rule = await read_sign_off(slack, command.channel, command.text)
    await change_settings(slack, command.user, command.channel, build_approvers_change(rule))
    return None


async def require_may_set_approvers(slack: Slack, user: str) -> None:
    if not (await slack.look_up_person(user)).admin:
        raise Problem("Only an admin can set a channel's approvers. For your own session, say it in its thread.")


def build_approvers_change(rule: SignOff) -> Change:
    news = f"changed the approvers of new sessions in this channel. {describe_rule(rule, 'the owner')}"
    return Change("sign_off", rule.model_dump_json() if rule.approvers else None, news)


async def change_settings(slack: Slack, user: str, channel: str, *changes: Change) -> None:
    """Store new settings for a channel, and announce there who changed what."""
    person = await slack.directory.require_member(user, "change a channel's settings")
    await slack.directory.require_channel(channel)
    await slack.services.db.write(channels.update, channel, **{change.name: change.value for change in changes})
    announce_in_channel(slack, channel, "\n".join(f"{person.name} {change.news}" for change in changes))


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
