"""Commands and clicks that uphold a decision: what follows Guide's answer, Guard this, and the drift watch."""

from urllib.parse import unquote

from bot.errors import Problem
from bot.repository.repo import Repo
from bot.sessions.pull_requests.several_records import list_record_titles
from bot.sessions.pull_review import poll as pull_poll
from bot.sessions.start import sequels
from bot.sessions.start.create import NewSession
from bot.sessions.start.organisation import locate_guarded_record
from bot.sessions.start.sequels import Sequel
from bot.sessions.watch import poll
from bot.sessions.watch.report import describe_watch
from bot.sessions.watch.results import build_watch_key
from bot.sessions.watch.reviewed_pulls import build_pulls_key
from bot.slack.front_end import Slack
from bot.slack.inbound.actions import send_to_inbox
from bot.slack.inbound.commands import announce_in_channel
from bot.slack.inbound.starts import require_may_start, start_by_click
from bot.slack.payloads import BadField, Click, Command, Form
from bot.slack.views.alerts import render_waiver_form
from bot.slack.views.blocks import SEPARATOR
from bot.wording import suggest_correction
from storage import channels, inbox, polls
from storage.polls import Poll
from storage.values import Json, Person


async def start_sequel_to_answer(slack: Slack, click: Click) -> None:
    """Start the session that “Revisit this” or “Write this down” asks for, under Guide's answer."""
    session_id, number = click.arguments
    row, state = await slack.load_session(session_id, click.user)
    sequel = sequels.build_answer_sequel(state, int(number))
    key = sequels.build_sequel_key(row.id, int(number))
    await _start_sequel(slack, click, row.channel, state.started.repo, sequel, key)


async def start_guard_from_thread(slack: Slack, click: Click) -> None:
    """Start a session that writes a guard, from “Guard this” under Guide's answer or the news of a merge."""
    session_id, *path = click.arguments
    row, state = await slack.load_session(session_id, click.user)
    record = SEPARATOR.join(path)
    repo, name = locate_guarded_record(state, record)
    sequel = sequels.build_guard_sequel(name)
    if titles := list_record_titles(state):
        sequel = sequels.build_survey_guard_sequel(titles)
    await _start_sequel(slack, click, row.channel, repo, sequel, f"guard:{row.id}:{record}")


async def start_guard_from_register(slack: Slack, click: Click) -> None:
    """Start a session that writes a guard, from “Guard this” in the list of a repository's records."""
    channel, commit, *path = click.arguments
    await _start_guard(slack, click, channel, None, commit, SEPARATOR.join(path))


async def start_guard_in_source(slack: Slack, click: Click) -> None:
    """Start a session that writes a guard, in the repository of an inherited record, from “Guard this” in the list."""
    channel, commit, url, ref, *path = click.arguments
    repo = Repo(url=unquote(url), ref=unquote(ref) or None)
    await _start_guard(slack, click, channel, repo.model_dump(), commit, SEPARATOR.join(path))


async def _start_guard(slack: Slack, click: Click, channel: str, repo: Json | None, commit: str, record: str) -> None:
    if not await slack.may_act_in_channel(click.user, channel):
        raise Problem("You are no longer in that channel.")
    await _start_sequel(
        slack, click, channel, repo, sequels.build_guard_sequel(record), f"guard:{channel}:{commit}:{record}"
    )


async def _start_sequel(slack: Slack, click: Click, channel: str, repo: Json | None, sequel: Sequel, key: str) -> None:
    owner = await require_may_start(slack, click.user, channel)
    wanted = NewSession(
        key=key, owner=owner, channel=channel, repo=Repo.model_validate(repo) if repo else None, **vars(sequel)
    )
    await start_by_click(slack, click, wanted)


async def handle_watch_command(slack: Slack, command: Command) -> str | None:
    """Handle `/codeplot watch`: start the channel's drift watch, show its status, or turn it off."""
    services = slack.services
    word = " ".join(command.text.lower().split())
    person = await require_may_start(slack, command.user, command.channel)
    current = await services.db.read(polls.get, build_watch_key(command.channel))
    if word in ("pulls", "pulls on"):
        return await _start_pull_reviews(slack, command.channel, person, current)
    if word in ("pulls off", "pulls stop"):
        if not await services.db.write(pull_poll.stop_pull_reviews, command.channel):
            return "This channel is not reviewing open pull requests."
        text = f"{person.name} turned off the review of open pull requests. The drift watch goes on."
        announce_in_channel(slack, command.channel, text)
        return None
    if word in ("off", "stop"):
        await services.db.write(pull_poll.stop_pull_reviews, command.channel)
        if not await services.db.write(poll.stop_watch, command.channel):
            return "This channel is not watching its repository."
        announce_in_channel(slack, command.channel, f"{person.name} turned off this channel's drift watch.")
        return None
    if word not in ("", "on", "status", "dismissed"):
        suggestion = suggest_correction(word, ("on", "off", "status", "dismissed", "pulls", "pulls off"))
        raise Problem(
            f"The watch has no such option.{suggestion} "
            "Type /codeplot watch to start the watch or to see how it stands, /codeplot watch pulls to have open "
            "pull requests reviewed too, and /codeplot watch off to end both."
        )
    if word in ("status", "dismissed") or (current and current.due_at is not None):
        reviews = await services.db.read(polls.get, build_pulls_key(command.channel))
        watch = await services.db.read(describe_watch, command.channel, current)
        return f"{watch}\n\n{pull_poll.describe_pull_reviews(reviews)}"
    repo = await poll.choose_watched_repo(services, await services.db.read(channels.get, command.channel))
    await services.db.write(poll.start_watch, slack.name, command.channel, person.name)
    return f"I am reading {repo.name}. The channel will be told when the watch has begun."


async def _start_pull_reviews(slack: Slack, channel: str, person: Person, watch: Poll | None) -> str:
    """Start the review of a channel's open pull requests, and its drift watch if that is not running."""
    db = slack.services.db
    repo = await pull_poll.choose_reviewed_repo(slack.services, channel)
    if watch is None or watch.due_at is None:
        await db.write(poll.start_watch, slack.name, channel, person.name)
    current = await db.read(polls.get, build_pulls_key(channel))
    if current and current.due_at is not None:
        return pull_poll.describe_pull_reviews(current)
    await db.write(pull_poll.start_pull_reviews, slack.name, channel, person.name)
    return f"I am reading {repo.name}. The channel will be told when the review of its pull requests has begun."


async def handle_alert_click(slack: Slack, click: Click) -> None:
    """Put a click on an alert's button, such as Fix it or Not a breach, into its session's inbox."""
    session_id, how = click.arguments
    await send_to_inbox(slack, session_id, click.key, inbox.Ruling.model_validate({"user": click.user, "how": how}))


async def open_waiver_form(slack: Slack, click: Click) -> None:
    await slack.directory.require_member(click.user, "waive a finding")
    await slack.open_modal(click.trigger_id, render_waiver_form(click.arguments[0]))


async def submit_waiver_form(slack: Slack, form: Form) -> None:
    """Put a waiver, with its reason, into the inbox of the alert's session."""
    reason = slack.services.redactor.redact_typed(form.values.get("reason", "")).strip()
    if not reason:
        raise BadField("reason", "Say why, or cancel.")
    await send_to_inbox(
        slack, form.carried["session"], form.key, inbox.Ruling(user=form.user, how="waive", reason=reason)
    )
