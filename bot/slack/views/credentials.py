"""The forms that take a credential, and the list of those that are stored."""

from collections.abc import Sequence

from bot.slack.text import escape
from bot.slack.views.blocks import (
    build_action_row,
    build_button,
    build_choice,
    build_field,
    build_modal,
    build_option,
    build_paragraph,
    build_section,
    build_small_print,
    build_text_box,
)
from bot.wording import format_time
from storage.secrets.credentials import KIND_NAMES, Credential, Kind, Use
from storage.values import Json, Person

REACHES = {"channel": "This channel", "session": "This session", "workspace": "The workspace"}
MAX_LISTED = 20


def render_token_form(person: Person, kinds: Sequence[Kind], scope: str, **carried: str) -> Json:
    """Render the form that takes a token or a private key of one of these kinds."""
    hint = "It is encrypted at once, and never shown, logged or given to the model. Slack cannot hide it as you type."
    takes_keys = "ssh_key" in kinds
    blocks = [
        build_field(
            "token", "Token or private key" if takes_keys else "Token", build_text_box(multiline=takes_keys), hint=hint
        ),
    ]
    if len(kinds) > 1:
        blocks.append(
            build_field("kind", "Kind", build_choice([build_option(KIND_NAMES[name], name) for name in kinds]))
        )
    blocks += _build_terms_fields(person, scope, for_session="session" in carried)
    return build_modal("Provide a token", blocks, form="credential", submit="Save", kind=kinds[0], **carried)


def render_app_form(person: Person, channel: str) -> Json:
    """Render the form in which an admin says where the GitHub App may be used."""
    blocks = [
        build_paragraph("Say where the GitHub App may be used. It gets a token for one repository at a time."),
        *_build_terms_fields(person, "", for_session=False),
    ]
    return build_modal(
        "Use the GitHub App", blocks, form="credential", submit="Save", kind="github_app", channel=channel
    )


def render_ssh_form(person: Person, fresh: Credential, stored: Sequence[Credential], **carried: str) -> Json:
    """Render the form that shows a new deploy key, and offers the stored keys that would do too."""
    keys = [build_option("The new deploy key below", fresh.id)]
    keys += [build_option(f"Stored key for {key.scope}, from {key.supplier_name}", key.id) for key in stored[:20]]
    blocks = []
    if stored:
        blocks.append(build_field("key", "Key", build_choice(keys)))
    blocks += [
        build_paragraph("Add this public key to the repository as a deploy key, with write access if I am to publish."),
        build_section(f"```{escape(fresh.public_key or '')}```"),
        *_build_terms_fields(person, fresh.scope, for_session=True),
    ]
    return build_modal("Use SSH", blocks, form="ssh", submit="I have added it", key=fresh.id, **carried)


def _build_terms_fields(person: Person, scope: str, *, for_session: bool) -> list[Json]:
    """Build the fields that all these forms share: scope, reach, expiry, and use without asking."""
    offered = {"channel": True, "session": for_session, "workspace": person.admin}
    reaches = [build_option(label, name) for name, label in REACHES.items() if offered[name]]
    unasked = build_option("Use without asking", "yes")
    checkbox = {"type": "checkboxes", "options": [unasked], "initial_options": [unasked]}
    return [
        build_field(
            "scope", "Scope", build_text_box(scope), hint="It is used only for these addresses, like github.com/acme/*"
        ),
        build_field("reach", "Reach", build_choice(reaches), hint="Whose sessions may use it."),
        build_field("expiry", "Expiry", {"type": "datepicker"}, optional=True),
        build_field("unasked", "Options", checkbox, optional=True),
    ]


def render_credential_list(channel: str, found: Sequence[tuple[Credential, Use | None]]) -> list[Json]:
    """Render a channel's credentials, each given with its last use, and the buttons that revoke and add one."""
    blocks = [build_paragraph("Credentials that sessions in this channel can use:" if found else "No credentials yet.")]
    for credential, use in found[:MAX_LISTED]:
        revoke = build_button("Revoke", "revoke", channel, credential.id, confirm="Its value is erased for good.")
        blocks.append(build_paragraph(f"{KIND_NAMES[credential.kind]} for {credential.scope}", revoke))
        blocks.append(build_small_print(_describe_credential(credential, use)))
    if len(found) > MAX_LISTED:
        blocks.append(
            build_small_print(f"And {len(found) - MAX_LISTED} more. `codeplot credentials list` on the server has all.")
        )
    return [*blocks, build_action_row(build_button("Add", "add_credential", channel))]


def _describe_credential(credential: Credential, last_use: Use | None) -> str:
    facts = [
        credential.id,
        REACHES[credential.reach].lower().replace("this session", "one session"),
        f"supplied by {credential.supplier_name} {format_time(credential.created_at)}",
    ]
    if last_use is None:
        facts.append("never used")
    elif credential.reach == "workspace":
        facts.append(f"last used {format_time(last_use.at)}")  # Who used it could give away a private channel.
    else:
        facts.append(f"last used for {last_use.person} {format_time(last_use.at)}")
    if credential.expires_at:
        facts.append(f"{'expired' if credential.is_expired else 'expires'} {format_time(credential.expires_at)}")
    if not credential.without_asking:
        facts.append("asks first")
    return " · ".join(facts)
