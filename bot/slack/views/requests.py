"""Questions, approvals and credential requests: open, and as they were settled."""

from bot.agent.kinds import ROLES_BY_NAME
from bot.agent.state.histories import TrackedRequest
from bot.slack.text import MAX_MARKDOWN_CHARS, escape_markdown
from bot.slack.views import votes
from bot.slack.views.blocks import (
    File,
    Piece,
    SlackMessage,
    build_action_row,
    build_button,
    build_markdown,
    build_menu,
    build_option,
    build_paragraph,
    build_small_print,
    choose_speaker,
    encode_action,
)
from bot.wording import clip, clip_to_line, format_code_block, format_duration
from storage import events as ev
from storage.values import Json, Request

MAX_LABEL_CHARS = 30
"""Slack cuts a longer button on a phone. The list above the buttons has the whole label."""
MAX_INLINE_CALL_CHARS = MAX_MARKDOWN_CHARS // 2


def render_request(session_id: str, asking: TrackedRequest, timeout: float) -> list[Piece]:
    """Render a request as it is now: with its buttons while it is open, and with its outcome once it is settled."""
    request = asking.request
    speaker = choose_speaker(ROLES_BY_NAME[request.agent])
    if request.kind == "approval":
        message = SlackMessage(
            f"Approval needed: {request.question}", _render_approval_request(session_id, asking), speaker
        )
        if len(request.shown) <= MAX_INLINE_CALL_CHARS:
            return [message]
        return [File(f"call-{request.id}.{request.language or 'txt'}", "The exact call", request.shown), message]
    if request.kind == "credential":
        blocks = _render_credential_request(session_id, asking)
    elif asking.settlement:
        blocks = _render_settled_question(session_id, asking)
    else:
        blocks = _render_open_question(session_id, asking, timeout)
    return [SlackMessage(request.question, blocks, speaker)]


def render_change_offer(session_id: str, asking: TrackedRequest, edit: ev.Reworded) -> SlackMessage:
    """Render the private offer to change an answer, for someone who has edited the message that gave it."""
    text = f"You edited your answer to “{asking.request.question}”. Change it to “{clip_to_line(edit.offer, 500)}”?"
    take = build_button("Change answer", "respond", session_id, edit.request_id, "take_edit", style="primary")
    return SlackMessage(text, [build_paragraph(text), build_action_row(take)], private_to=edit.person.id)


def _render_heading(asking: TrackedRequest) -> Json:
    request = asking.request
    if request.kind == "question":
        facts = [request.phase, f"question {asking.number}"]
        if asking.vote:
            facts.append(f"🗳️ {asking.vote.person.name} asked the team")
    else:
        facts = [f"{ROLES_BY_NAME[request.agent].icon} {request.agent} asks"]
        if request.urgency == "high":
            facts.append("urgent")
    return build_small_print(" · ".join(filter(None, facts)))


def _format_option(request: Request, number: int) -> str:
    choice = request.options[number - 1]
    line = f"{number}. **{_escape_asterisks(choice.label)}**"
    if number == request.recommended:
        line += " (Recommended)"
    if choice.detail:
        line += f": {choice.detail}"
    return line


def _render_open_question(session_id: str, asking: TrackedRequest, timeout: float) -> list[Json]:
    request = asking.request
    ids = (session_id, request.id)
    listed = [_format_option(request, number) for number in range(1, len(request.options) + 1)]
    body = [f"**{_escape_asterisks(request.question)}**", _format_context(request), "\n".join(listed)]
    buttons = []
    for number, choice in enumerate(request.options, 1):
        label = f"{number} {clip(choice.label.replace('`', ''), MAX_LABEL_CHARS)}"
        style = "primary" if number == request.recommended else None
        buttons.append(build_button(label, "respond", *ids, "choose", number, style=style))
    blocks = [_render_heading(asking), build_markdown("\n\n".join(filter(None, body)))]
    if request.kind == "clarification":
        guess = build_small_print(
            f"If nobody answers in {format_duration(timeout)}, my best guess is: {request.best_guess}"
        )
        return [*blocks, build_action_row(*buttons, build_button("Custom response", "open", *ids, "other")), guess]
    if asking.vote:
        return [*blocks, *votes.render_tally(asking), build_action_row(*buttons, votes.build_vote_menu(*ids))]
    more = build_menu(
        build_option("Don't know", encode_action("respond", *ids, "unknown")),
        build_option("Ask a colleague", encode_action("open", *ids, "refer")),
        build_option("Ask the team", encode_action("respond", *ids, "open_vote")),
        build_option("Draft now", encode_action("control", session_id, "draft")),
    )
    return [*blocks, build_action_row(*buttons, build_button("Other…", "open", *ids, "other"), more)]


def _format_context(request: Request) -> str:
    """Format a question's context, with its citations linked where they stand and the others listed after it."""
    text = request.context
    others = []
    for cited in request.citations:
        code = f"`{cited.text.replace('`', '')}`"
        if cited.url:
            shown = f"[{code}]({cited.url})"
        elif cited.verified:
            shown = code
        else:
            shown = f"{code} (unverified)"
        if code in text:
            text = text.replace(code, shown, 1)
        elif shown != code or cited.text not in f"{text} {request.question}":
            others.append(shown)
    if not others:
        return text
    return f"{text} See {', '.join(others)}.".lstrip()


def _escape_asterisks(text: str) -> str:
    """Make the model's Markdown fit to be set in bold, on one line. Asterisks within code stay."""
    pieces = " ".join(text.split()).split("`")
    for outside_code in range(0, len(pieces), 2):
        pieces[outside_code] = pieces[outside_code].replace("*", "\\*")
    return "`".join(pieces)


def _render_settled_question(session_id: str, asking: TrackedRequest) -> list[Json]:
    request = asking.request
    settled = asking.settlement
    assert settled
    name = _get_settler_name(settled)
    if settled.how == "withdrawn":
        return [build_small_print(f"Not answered, and replaced below: {request.question}")]
    outcome = {
        "option": f"✓ {settled.answer}, chosen by {name}",
        "text": f"✓ {clip(settled.answer.removesuffix('.'), 2_000)}, answered by {name}",
        "unknown": f"? Left open by {name}",
        "timeout": f"⏱ Nobody answered, so I guessed: {settled.answer}",
    }[settled.how]
    more = None
    if request.kind == "question":
        more = _build_answer_menu(session_id, asking)
    notes = [f"Earlier, {old.person.name}: {clip_to_line(old.answer, 200)}" for old in asking.earlier if old.person]
    notes += [f"{dissent.person.name} disagrees: {clip_to_line(dissent.text, 300)}" for dissent in asking.dissent]
    blocks = [
        _render_heading(asking),
        build_markdown(f"**{_escape_asterisks(request.question)}**"),
        build_paragraph(outcome, more),
    ]
    if asking.vote:
        blocks += votes.render_outcome(asking)
    if notes:
        blocks.append(build_small_print("\n".join(notes)))
    return blocks


def _build_answer_menu(session_id: str, asking: TrackedRequest) -> Json:
    """Build the menu beside an answer: Disagree, if a person gave it, and Change answer."""
    ids = (session_id, asking.request.id)
    options = []
    if asking.decider:
        options.append(build_option("Disagree", encode_action("open", *ids, "disagree")))
    if asking.vote:
        options.append(build_option("Change answer", encode_action("vote_form", *ids, "close_vote")))
    else:
        options.append(build_option("Change answer", encode_action("open", *ids, "change")))
    return build_menu(*options)


def _get_settler_name(settled: ev.Settled) -> str:
    """Return the name of the person who settled a request, or nothing if no person did."""
    if settled.person is None:
        return ""
    return settled.person.name


def _render_approval_request(session_id: str, asking: TrackedRequest) -> list[Json]:
    request = asking.request
    settled = asking.settlement
    ids = (session_id, request.id)
    if len(request.shown) <= MAX_INLINE_CALL_CHARS:
        shown = format_code_block(request.shown, request.language)
    else:
        shown = format_code_block(request.shown[:1_000], request.language)
        shown += "\nThis is its start. The file above holds all of it."
    title = f"**{'Approval' if settled else 'Approval needed'}:** {escape_markdown(request.question)}"
    blocks = [build_markdown(f"{title}\n{shown}")]
    if settled:
        name = _get_settler_name(settled)
        outcomes = {"approved": f"✓ Approved by {name}", "denied": f"✕ Denied by {name}. It was not run."}
        return [*blocks, build_small_print(outcomes.get(settled.how, "Withdrawn. It was not run."))]
    buttons = [
        build_button("Approve", "respond", *ids, "approve", style="primary"),
        build_button("Deny", "respond", *ids, "deny", style="danger"),
    ]
    if request.offers_writes:
        buttons.append(build_button("Allow file writes for this session", "respond", *ids, "allow_writes"))
    buttons.append(build_button("Custom response", "open", *ids, "custom"))
    return [*blocks, build_small_print(request.context), build_action_row(*buttons)]


def _render_credential_request(session_id: str, asking: TrackedRequest) -> list[Json]:
    request = asking.request
    settled = asking.settlement
    ids = (session_id, request.id)
    blocks = [build_paragraph(f"🔑 {request.question}"), build_small_print(request.context)]
    if settled:
        name = _get_settler_name(settled)
        outcomes = {"supplied": f"✓ Supplied by {name}", "skipped": f"Skipped by {name}"}
        return [*blocks, build_small_print(outcomes.get(settled.how, "No longer needed."))]
    buttons = [build_button("Provide token", "provide_token", *ids, style="primary")]
    if request.saved_credential:
        buttons.append(build_button("Use saved credential", "respond", *ids, "supply"))
    if request.takes_ssh:
        buttons.append(build_button("Use SSH", "use_ssh", *ids))
    buttons += [build_button("Skip", "respond", *ids, "skip"), build_button("Custom response", "open", *ids, "custom")]
    return [
        *blocks,
        build_action_row(*buttons),
        build_small_print("Any member can help. Use the button; never paste a token in the thread."),
    ]
