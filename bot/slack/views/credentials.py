"""The forms that take a credential, and the list of those that are stored."""

from collections.abc import Sequence

from bot.slack.text import escape
from bot.slack.views.blocks import (
    actions,
    button,
    choice,
    field_of,
    modal,
    option,
    paragraph,
    section,
    small,
    text_box,
)
from bot.wording import moment
from storage.secrets.credentials import KIND_NAMES, Credential, Kind, Use
from storage.values import Json, Person

REACHES = {"channel": "This channel", "session": "This session", "workspace": "The workspace"}
MAX_LISTED = 20


def token_form(person: Person, kinds: Sequence[Kind], scope: str, **carried: str) -> Json:
    """Render the form that takes a token or a private key of one of these kinds."""
    hint = "It is encrypted at once, and never shown, logged or given to the model. Slack cannot hide it as you type."
    takes_keys = "ssh_key" in kinds
    blocks = [
        field_of("token", "Token or private key" if takes_keys else "Token", text_box(multiline=takes_keys), hint=hint),
    ]
    if len(kinds) > 1:
        blocks.append(field_of("kind", "Kind", choice([option(KIND_NAMES[name], name) for name in kinds])))
    blocks += _terms(person, scope, for_session="session" in carried)
    return modal("Provide a token", blocks, form="credential", submit="Save", kind=kinds[0], **carried)


def app_form(person: Person, channel: str) -> Json:
    """Render the form in which an admin says where the GitHub App may be used."""
    blocks = [
        paragraph("Say where the GitHub App may be used. It gets a token for one repository at a time."),
        *_terms(person, "", for_session=False),
    ]
    return modal("Use the GitHub App", blocks, form="credential", submit="Save", kind="github_app", channel=channel)


def ssh_form(person: Person, fresh: Credential, stored: Sequence[Credential], **carried: str) -> Json:
    """Render the form that shows a new deploy key, and offers the stored keys that would do too."""
    keys = [option("The new deploy key below", fresh.id)]
    keys += [option(f"Stored key for {key.scope}, from {key.supplier_name}", key.id) for key in stored[:20]]
    blocks = []
    if stored:
        blocks.append(field_of("key", "Key", choice(keys)))
    blocks += [
        paragraph("Add this public key to the repository as a deploy key, with write access if I am to publish."),
        section(f"```{escape(fresh.public_key or '')}```"),
        *_terms(person, fresh.scope, for_session=True),
    ]
    return modal("Use SSH", blocks, form="ssh", submit="I have added it", key=fresh.id, **carried)


def _terms(person: Person, scope: str, *, for_session: bool) -> list[Json]:
    """Build the fields that all these forms share: scope, reach, expiry, and use without asking."""
    offered = {"channel": True, "session": for_session, "workspace": person.admin}
    reaches = [option(label, name) for name, label in REACHES.items() if offered[name]]
    unasked = option("Use without asking", "yes")
    checkbox = {"type": "checkboxes", "options": [unasked], "initial_options": [unasked]}
    return [
        field_of("scope", "Scope", text_box(scope), hint="It is used only for these addresses, like github.com/acme/*"),
        field_of("reach", "Reach", choice(reaches), hint="Whose sessions may use it."),
        field_of("expiry", "Expiry", {"type": "datepicker"}, optional=True),
        field_of("unasked", "Options", checkbox, optional=True),
    ]


def listing(channel: str, found: Sequence[tuple[Credential, Use | None]]) -> list[Json]:
    """Render a channel's credentials, each given with its last use, and the buttons that revoke and add one."""
    blocks = [paragraph("Credentials that sessions in this channel can use:" if found else "No credentials yet.")]
    for credential, use in found[:MAX_LISTED]:
        revoke = button("Revoke", "revoke", channel, credential.id, confirm="Its value is erased for good.")
        blocks.append(paragraph(f"{KIND_NAMES[credential.kind]} for {credential.scope}", revoke))
        blocks.append(small(_describe_credential(credential, use)))
    if len(found) > MAX_LISTED:
        blocks.append(small(f"And {len(found) - MAX_LISTED} more. `codeplot credentials list` on the server has all."))
    return [*blocks, actions(button("Add", "add_credential", channel))]


def _describe_credential(credential: Credential, last_use: Use | None) -> str:
    facts = [
        credential.id,
        REACHES[credential.reach].lower().replace("this session", "one session"),
        f"supplied by {credential.supplier_name} {moment(credential.created_at)}",
    ]
    if last_use is None:
        facts.append("never used")
    elif credential.reach == "workspace":
        facts.append(f"last used {moment(last_use.at)}")  # Who used it could give away a private channel.
    else:
        facts.append(f"last used for {last_use.person} {moment(last_use.at)}")
    if credential.expires_at:
        facts.append(f"{'expired' if credential.expired else 'expires'} {moment(credential.expires_at)}")
    if not credential.without_asking:
        facts.append("asks first")
    return " · ".join(facts)
