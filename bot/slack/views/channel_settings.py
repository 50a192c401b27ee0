"""The form that shows and changes a channel's settings."""

import hashlib
from collections.abc import Mapping

from bot.agent.state.signing import describe_rule
from bot.repository.repo import Repo
from bot.slack.views.blocks import (
    build_choice,
    build_field,
    build_modal,
    build_option,
    build_paragraph,
    build_small_print,
    build_text_box,
)
from bot.slack.views.templates import build_sign_off_fields
from storage.channels import Channel
from storage.values import Json, SignOff

_STYLES = {
    "default": "Default: house if there will be a pull request, and otherwise full",
    "house": "House: the plan and the answers go into the pull request",
    "full": "Full: the plan and the answers are in the file too",
}


def render_settings_form(channel: Channel, server_repo: Repo | None, server_autonomy: int, *, for_admin: bool) -> Json:
    """Render a channel's settings. Only an admin's form can change the approvers."""
    rule = SignOff.model_validate_json(channel.sign_off or "{}")
    repo = None
    if channel.repo:
        repo = Repo.model_validate_json(channel.repo)
    address = _format_address(repo)
    folder = channel.adr_folder or ""
    style = channel.adr_style or "default"
    level = str(channel.autonomy or "")
    styles = [build_option(label, value) for value, label in _STYLES.items()]
    folder_hint = "From the repository's root, such as docs/adr. Empty: where the repository keeps them."
    level_hint = f"For runs: from 1 (ask about everything) to 10 (ask only when it must). Empty: {server_autonomy}."
    blocks = [
        build_field("repo", "Repository", build_text_box(address), optional=True, hint=_write_hint(repo, server_repo)),
        build_field("adr_folder", "ADR folder", build_text_box(folder), optional=True, hint=folder_hint),
        build_field("adr_style", "ADR style", build_choice(styles, list(_STYLES).index(style), "radio_buttons")),
        build_field("autonomy", "Autonomy", build_text_box(level), optional=True, hint=level_hint),
    ]
    shown: Json = {"repo": address, "adr_folder": folder, "adr_style": style, "autonomy": level}
    if for_admin:
        blocks += build_sign_off_fields(rule, when_empty="a session's owner approves")
        shown |= {"approvers": [each.id for each in rule.approvers], "quorum": str(rule.quorum or "")}
    else:
        present = describe_rule(rule, "a session's owner")
        blocks.append(build_paragraph(f"{present} Only an admin can change the approvers."))
    blocks.append(build_small_print("Changes apply to new sessions, and the channel is told of them."))
    return build_modal(
        "Channel settings", blocks, form="settings", submit="Save", channel=channel.id, shown=digest_fields(shown)
    )


def digest_fields(values: Mapping[str, object]) -> dict[str, str]:
    """Compute a short digest of each field's value, to tell later which were changed. A form can carry little."""
    return {name: hashlib.sha256(repr(value).encode()).hexdigest()[:16] for name, value in values.items()}


def _format_address(repo: Repo | None) -> str:
    if repo is None:
        return ""
    return "@".join(filter(None, [repo.url, repo.ref]))


def _write_hint(repo: Repo | None, server_repo: Repo | None) -> str:
    """Write the hint under the repository's field."""
    hint = "owner/name or a URL, with an optional @ref."
    if server_repo:
        hint += f" Empty: {server_repo.name}."
    if repo and repo.folder:
        hint += f" Sessions read only its folder {repo.folder}, unless you change this."
    return hint
