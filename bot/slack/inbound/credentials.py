"""Taking a credential from a form, and `/codeplot credentials`. A value is encrypted before anything else sees it."""

import hashlib
import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from bot.errors import Problem
from bot.repository.repo import Repo
from bot.slack.front_end import Slack
from bot.slack.inbound.actions import find_request, send_to_inbox
from bot.slack.payloads import BadField, Click, Command, Form
from bot.slack.views.credentials import render_app_form, render_credential_list, render_ssh_form, render_token_form
from bot.wording import suggest_correction
from bot.workspace.access import WEB_KINDS
from storage import inbox
from storage.secrets import credentials
from storage.secrets.credentials import KIND_NAMES, WITH_A_VALUE, Credential, Kind
from storage.secrets.redaction import clean_token
from storage.secrets.scope import Scope
from storage.values import Json, Person, Request

RESTRICTED_ACTION = "supply, use or list credentials"


async def open_token_form(slack: Slack, click: Click) -> None:
    """Open the form that takes a token for a session's credential request."""
    person = await slack.directory.require_member(click.user, RESTRICTED_ACTION)
    row, tracked = await find_request(slack, click.user, *click.arguments)
    request = tracked.request
    kinds: tuple[Kind, ...]
    if request.is_git:
        kinds = ("git_token",)
        scope = Scope.suggest(_choose_url(request, "git_token"))
    else:
        kinds = WEB_KINDS
        scope = Scope(Scope.suggest(request.url).host, ())
    form = render_token_form(person, kinds, str(scope), channel=row.channel, session=row.id, request=request.id)
    await slack.open_modal(click.trigger_id, form)


async def open_ssh_form(slack: Slack, click: Click) -> None:
    """Make a deploy key for a session's credential request, and open the form that shows its public half."""
    from bot.repository.git.ssh_keys import make_deploy_key

    person = await slack.directory.require_member(click.user, RESTRICTED_ACTION)
    db = slack.services.db
    row, tracked = await find_request(slack, click.user, *click.arguments)
    url = _choose_url(tracked.request, "ssh_key")
    # Opened again, the form shows the same key, since someone may be adding it right now.
    key_id = _derive_credential_id(f"{row.id}:{tracked.request.id}")
    private, public = make_deploy_key()
    fresh = Credential(
        id=key_id,
        kind="ssh_key",
        scope=f"{Scope.suggest(url).host}/{Repo(url=url).path}",
        reach="channel",
        channel=row.channel,
        session_id=row.parent_id or row.id,
        status="pending",
        public_key=public,
        supplier=person.id,
        supplier_name=person.name,
    )
    await db.write(credentials.add, slack.services.vault.encrypt(fresh, private))
    first_stored = await db.read(credentials.get, key_id)
    fresh = first_stored or fresh
    in_reach = await db.read(credentials.list_in_reach, row.channel, fresh.session_id)
    stored = [
        key for key in in_reach if key.kind == "ssh_key" and not key.is_expired and Scope.parse(key.scope).covers(url)
    ]
    form = render_ssh_form(person, fresh, stored, channel=row.channel, session=row.id, request=tracked.request.id)
    await slack.open_modal(click.trigger_id, form)


async def submit_credential_form(slack: Slack, form: Form) -> None:
    """Encrypt and store the credential in a form, and offer it to the session that asked for one, if any did."""
    from bot.repository.git.ssh_keys import derive_public_key

    person = await slack.directory.require_member(form.user, RESTRICTED_ACTION)
    kind = form.values.get("kind") or form.carried["kind"]
    if kind not in WITH_A_VALUE:
        await _allow_github_app(slack, form, person)
        return
    try:
        if kind == "ssh_key":
            value = form.values["token"]
            public_key = derive_public_key(value)
        else:
            value = clean_token(form.values["token"])
            public_key = None
    except (ValueError, Problem) as fault:
        raise BadField("token", str(fault)) from None
    credential = Credential(
        id=_derive_credential_id(form.key),
        kind=kind,
        scope="",
        reach="channel",
        channel=form.carried["channel"],
        public_key=public_key,
        supplier=person.id,
        supplier_name=person.name,
    )
    credential = slack.services.vault.encrypt(credential, value)
    if "session" in form.carried:
        await _supply_pending_credential(slack, form, person, credential)
        return
    credential = _apply_form_terms(credential, form, person)
    await slack.services.db.write(credentials.add, credential)
    text = f"Saved: {KIND_NAMES[kind]} for {credential.scope}."
    slack.run_in_background(slack.post_private_note(form.carried["channel"], None, person.id, text))


async def _allow_github_app(slack: Slack, form: Form, person: Person) -> None:
    """Store where the GitHub App may be used."""
    _require_admin_and_github_app(slack, person)
    channel = form.carried["channel"]
    credential = Credential(
        id=_derive_credential_id(form.key),
        kind="github_app",
        scope="",
        reach="channel",
        channel=channel,
        supplier=person.id,
        supplier_name=person.name,
    )
    credential = _apply_form_terms(credential, form, person)
    await slack.services.db.write(credentials.add, credential)
    slack.run_in_background(
        slack.post_private_note(channel, None, person.id, f"Saved: the GitHub App may be used for {credential.scope}.")
    )


def _require_admin_and_github_app(slack: Slack, person: Person) -> None:
    if not person.admin:
        raise Problem("Only an admin can say where the GitHub App may be used.")
    if not slack.services.settings.github_app_id:
        raise Problem("This server has no GitHub App. Its operator can set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")


async def submit_ssh_form(slack: Slack, form: Form) -> None:
    """Offer the new deploy key, or the stored key that was chosen, to the session that asked for access."""
    person = await slack.directory.require_member(form.user, RESTRICTED_ACTION)
    key = await slack.services.db.read(credentials.get, form.values.get("key") or form.carried["key"])
    if key is None or key.status == "revoked":
        raise Problem("That key is no longer there. Close this form, and press Use SSH again.")
    if key.status == "pending":
        await _supply_pending_credential(
            slack, form, person, replace(key, supplier=person.id, supplier_name=person.name)
        )
    else:
        await _send_to_session(slack, form, key.id)


async def handle_command(slack: Slack, command: Command) -> list[Json] | str | None:
    """Handle `/codeplot credentials`: list them, add one, allow the GitHub App, or revoke one."""
    person = await slack.directory.require_member(command.user, RESTRICTED_ACTION)
    db = slack.services.db
    match command.text.lower().split():
        case ["add"]:
            await slack.open_modal(
                command.trigger_id, render_token_form(person, WITH_A_VALUE, "", channel=command.channel)
            )
            return None
        case ["app"]:
            _require_admin_and_github_app(slack, person)
            await slack.open_modal(command.trigger_id, render_app_form(person, command.channel))
            return None
        case ["revoke", credential_id]:
            return await _revoke_credential(slack, person, command.channel, credential_id)
        case [] | ["list"]:
            found = [each for each in await db.read(credentials.list_all) if _is_listed(each, command.channel)]
            uses = [next(iter(await db.read(credentials.list_uses, each.id, 1)), None) for each in found]
            return render_credential_list(command.channel, list(zip(found, uses, strict=True)))
    # What was typed is not repeated, since it may be a token.
    first_word = command.text.lower().split()[0]
    options = ("add", "app", "list", "revoke")
    advice = "Use /codeplot credentials, with add, app or revoke ID if you like. A token goes only into the form."
    if first_word not in options:
        advice += suggest_correction(first_word, options)
    raise Problem(advice)


async def open_add_form(slack: Slack, click: Click) -> None:
    """Open the form that adds a credential for the channel, outside any session."""
    person = await slack.directory.require_member(click.user, RESTRICTED_ACTION)
    await slack.open_modal(click.trigger_id, render_token_form(person, WITH_A_VALUE, "", channel=click.arguments[0]))


async def handle_revoke_click(slack: Slack, click: Click) -> None:
    channel, credential_id = click.arguments
    text = await _revoke_credential(
        slack, await slack.directory.require_member(click.user, RESTRICTED_ACTION), channel, credential_id
    )
    slack.run_in_background(slack.post_private_note(channel, None, click.user, text))


async def _revoke_credential(slack: Slack, person: Person, channel: str, credential_id: str) -> str:
    """Revoke a credential if this person may, and return the words that confirm it."""
    found = await slack.services.db.read(credentials.get, credential_id)
    if found is None or not _is_listed(found, channel):
        raise Problem("This channel has no such credential. /codeplot credentials lists them.")
    if not person.admin and person.id != found.supplier:
        raise Problem(f"Only {found.supplier_name}, who supplied it, or an admin can revoke that credential.")
    await slack.services.db.write(credentials.revoke, found.id)
    return f"Revoked: {KIND_NAMES[found.kind]} for {found.scope}. Revoke it where it was issued, too."


async def _supply_pending_credential(slack: Slack, form: Form, person: Person, credential: Credential) -> None:
    """Store a credential for a session's request. It stays pending until the step that asked has tried it."""
    row, tracked = await find_request(slack, form.user, form.carried["session"], form.carried["request"])
    credential = replace(
        _apply_form_terms(credential, form, person), status="pending", session_id=row.parent_id or row.id
    )
    url = _choose_url(tracked.request, credential.kind)
    if not Scope.parse(credential.scope).covers(url):
        raise BadField("scope", f"This scope does not cover {url}.")
    await slack.services.db.write(credentials.replace_pending, credential)
    await _send_to_session(slack, form, credential.id)


async def _send_to_session(slack: Slack, form: Form, credential_id: str) -> None:
    """Put a response into the session's inbox that names the credential to try."""
    item = inbox.Response(
        user=form.user, request_id=form.carried["request"], action="supply", credential_id=credential_id
    )
    await send_to_inbox(slack, form.carried["session"], form.key, item)


def _apply_form_terms(credential: Credential, form: Form, person: Person) -> Credential:
    """Return the credential with the scope, reach, expiry and options that the form gives."""
    values = form.values
    expires_at = None
    try:
        scope = Scope.parse(values["scope"])
    except ValueError:
        raise BadField("scope", "A scope is one host, with a path if you like: github.com/acme/*") from None
    if values["reach"] == "workspace" and not person.admin:
        raise BadField("reach", "Only an admin can save a credential for the whole workspace.")
    if values.get("expiry"):
        day_after = date.fromisoformat(values["expiry"]) + timedelta(days=1)
        expires_at = datetime(day_after.year, day_after.month, day_after.day, tzinfo=UTC).timestamp()
        if expires_at <= time.time():
            raise BadField("expiry", "That day has passed.")
    unasked = bool(values.get("unasked"))
    return replace(credential, scope=str(scope), reach=values["reach"], expires_at=expires_at, without_asking=unasked)


def _is_listed(credential: Credential, channel: str) -> bool:
    return credential.status == "active" and (credential.reach == "workspace" or credential.channel == channel)


def _choose_url(request: Request, kind: Kind) -> str:
    """Return the address that a credential of this kind would be used for."""
    if not request.is_git:
        return request.url
    if kind == "ssh_key":
        return Repo(url=request.url).ssh_url
    return Repo(url=request.url).https_url


def _derive_credential_id(key: str) -> str:
    """Derive an id from a key. It is the same for a redelivery, so nothing is stored twice."""
    return f"cred_{hashlib.sha256(key.encode()).hexdigest()[:10]}"
