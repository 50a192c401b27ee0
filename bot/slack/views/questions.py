"""A choice, a question of fact or a read-back: open, and as it was answered."""

import re

from bot.agent.kinds import ROLES_BY_NAME
from bot.agent.state.histories import TrackedRequest
from bot.sessions.ticks import format_ticks
from bot.slack.text import escape_and_clip
from bot.slack.views import votes
from bot.slack.views.blocks import (
    build_action_row,
    build_button,
    build_field,
    build_markdown,
    build_menu,
    build_option,
    build_paragraph,
    build_paragraphs,
    build_plain_text,
    build_small_print,
    build_text_box,
    encode_action,
)
from bot.wording import clip, clip_to_line, format_duration
from storage.values import Cited, Json, Request

MAX_BUTTON_CHARS = 30
"""Slack cuts a longer button on a phone."""
MAX_CHECKBOX_CHARS = 75
"""Slack's limit on a checkbox's label, and on its description."""
MAX_REASONS_SHOWN = 6


def render_open_question(session_id: str, tracked: TrackedRequest, timeout: float) -> list[Json]:
    """Render a question that waits for its answer."""
    request = tracked.request
    if request.read_back:
        return _render_open_read_back(session_id, request)
    if request.several:
        return _render_open_fact(session_id, tracked)
    ids = (session_id, request.id)
    blocks = [_render_heading(tracked), _render_body(request, with_options=True)]
    buttons = _build_option_buttons(session_id, request)
    if request.kind == "clarification":
        guess = f"If nobody answers in {format_duration(timeout)}, my best guess is: {request.best_guess}"
        custom = build_button("Custom response", "open", *ids, "other")
        return [*blocks, build_action_row(*buttons, custom), build_small_print(guess)]
    if tracked.vote:
        return [*blocks, *votes.render_tally(tracked), build_action_row(*buttons, votes.build_vote_menu(*ids))]
    other = build_button("Other…", "open", *ids, "other")
    return [*blocks, build_action_row(*buttons, other, _build_question_menu(session_id, request))]


def _render_open_fact(session_id: str, tracked: TrackedRequest) -> list[Json]:
    """Render checkboxes, a text box and Send. Slack sends what the fields hold with the click on Send."""
    request = tracked.request
    fits = all(
        _fits_checkbox(f"{number}. {option.label}") and _fits_checkbox(option.detail)
        for number, option in enumerate(request.options, 1)
    )
    boxes = []
    for number, option in enumerate(request.options, 1):
        box = build_option(str(number), str(number))
        if fits:
            box = build_option(f"{number}. {option.label}", str(number))
        if fits and option.detail:
            box["description"] = build_plain_text(option.detail)
        boxes.append(box)
    send = build_button("Send", "respond", session_id, request.id, "tick", style="primary")
    return [
        _render_heading(tracked),
        _render_body(request, with_options=not fits),
        build_field("ticked", "Tick any", {"type": "checkboxes", "options": boxes}, optional=True),
        build_field("text", "Your words", build_text_box(multiline=True), optional=True),
        build_action_row(send, _build_question_menu(session_id, request)),
    ]


def _fits_checkbox(text: str) -> bool:
    return len(escape_and_clip(text, 2 * MAX_CHECKBOX_CHARS)) <= MAX_CHECKBOX_CHARS


def _render_open_read_back(session_id: str, request: Request) -> list[Json]:
    ids = (session_id, request.id)
    return [
        _render_body(request, with_options=False),
        *_render_statements(request),
        build_action_row(
            build_button("Confirm", "respond", *ids, "confirm", style="primary"),
            build_button("Correct…", "open", *ids, "other"),
            _build_question_menu(session_id, request),
        ),
    ]


def _render_statements(request: Request) -> list[Json]:
    """Render what is read back as plain text, so that no markup can hide a word of what is confirmed."""
    return build_paragraphs("\n".join(request.numbered_statements))


def _render_heading(tracked: TrackedRequest) -> Json:
    request = tracked.request
    if request.kind == "question":
        facts = [tracked.progress]
        if tracked.vote:
            facts.append(f"🗳️ {tracked.vote.person.name} asked the team")
    else:
        facts = [f"{ROLES_BY_NAME[request.agent].icon} {request.agent} asks"]
        if request.urgency == "high":
            facts.append("urgent")
    return build_small_print(" · ".join(facts))


def _render_body(request: Request, *, with_options: bool) -> Json:
    """Render the question, its context and perhaps its options, with each citation linked where it stands."""
    parts = [_format_bold(request.question), request.context]
    if with_options:
        parts.append("\n".join(_format_option(request, number) for number in range(1, len(request.options) + 1)))
    text = "\n\n".join(filter(None, parts))
    for cited in request.citations:
        text = _mark_citation(text, cited)
    return build_markdown(text)


def _mark_citation(text: str, cited: Cited) -> str:
    """Link the first mention of a citation. One that is unverified is marked so, even if the text does not name it."""
    name = cited.text.replace("`", "")
    if f"]({name})" in text and cited.url:  # The model has made a link of it already, to the bare path.
        return text.replace(f"]({name})", f"]({cited.url})")
    if cited.url:
        shown = f"[`{name}`]({cited.url})"
    elif not cited.verified:
        shown = f"`{name}` (unverified)"
    else:
        return text
    mention = rf"(?<!\[)`{re.escape(name)}`|(?<![\w`/.-])(?<!\]\(){re.escape(name)}(?![\w`/-]|[:.]\w)"
    marked, found = re.subn(mention, lambda _: shown, text, count=1)
    if found or cited.verified:
        return marked
    return f"{text}\n\n{shown}"


def _format_option(request: Request, number: int) -> str:
    option = request.options[number - 1]
    line = f"{number}. {_format_bold(option.label)}"
    if number == request.recommended:
        line += " (Recommended)"
    if option.detail:
        line += f": {option.detail}"
    return line


def _format_bold(text: str) -> str:
    """Set the model's Markdown in bold, on one line. Asterisks within code stay."""
    pieces = " ".join(text.split()).split("`")
    for outside_code in range(0, len(pieces), 2):
        pieces[outside_code] = pieces[outside_code].replace("*", "\\*")
    return f"**{'`'.join(pieces)}**"


def _build_option_buttons(session_id: str, request: Request) -> list[Json]:
    """Build a button for each option. If any label would be cut, all have only their numbers."""
    labels = [option.label.replace("`", "") for option in request.options]
    if any(len(label) > MAX_BUTTON_CHARS for label in labels):
        labels = [""] * len(labels)
    buttons = []
    for number, label in enumerate(labels, 1):
        style = "primary" if number == request.recommended else None
        text = f"{number} {label}".strip()
        buttons.append(build_button(text, "respond", session_id, request.id, "choose", number, style=style))
    return buttons


def _build_question_menu(session_id: str, request: Request) -> Json:
    ids = (session_id, request.id)
    options = []
    if not request.read_back:
        options.append(build_option("Don't know", encode_action("respond", *ids, "unknown")))
    options.append(build_option("Ask a colleague", encode_action("open", *ids, "refer")))
    if request.is_choice:
        options.append(build_option("Ask the team", encode_action("respond", *ids, "open_vote")))
    options.append(build_option("Draft now", encode_action("control", session_id, "draft")))
    return build_menu(*options)


def render_settled_question(session_id: str, tracked: TrackedRequest) -> list[Json]:
    """Render a question with its answer, and what people have added since."""
    request = tracked.request
    assert tracked.settlement
    if tracked.settlement.how == "withdrawn":
        return [build_small_print(f"Not answered, and replaced below: {request.question}")]
    menu = _build_answer_menu(session_id, tracked)
    blocks = [
        build_markdown(_format_bold(request.question)),
        *_render_statements(request),
        build_paragraph(describe_outcome(tracked), menu),
    ]
    if tracked.vote:
        blocks += votes.render_outcome(tracked)
    if tracked.reasons:
        shown = tracked.reasons[-MAX_REASONS_SHOWN:]
        blocks.append(build_paragraph("\n".join(f"{why.person.name}: {clip_to_line(why.text, 400)}" for why in shown)))
    notes = [f"Earlier, {old.person.name}: {clip_to_line(old.answer, 200)}" for old in tracked.earlier if old.person]
    notes += [f"{dissent.person.name} disagrees: {clip_to_line(dissent.text, 300)}" for dissent in tracked.dissent]
    if notes:
        blocks.append(build_small_print("\n".join(notes)))
    if request.is_choice and tracked.decider and not tracked.ends_session:
        blocks.append(build_action_row(build_button("Add why", "open", session_id, request.id, "why")))
    return blocks


def describe_outcome(tracked: TrackedRequest) -> str:
    """Say how a question was answered, and by whom. Words that stand in the thread as a message are not repeated."""
    settled = tracked.settlement
    assert settled
    if settled.person is None:
        return f"⏱ Nobody answered, so I guessed: {settled.answer}"
    name = settled.person.name
    if settled.ticked:
        ticks = format_ticks(settled.ticked, settled.words.removesuffix("."), tracked.request)
        return f"✓ {clip(ticks, 2_000)}, from {name}"
    if tracked.was_answered_by_message:
        return _describe_typed_outcome(tracked, name)
    words = clip(settled.answer.removesuffix("."), 2_000)
    return {
        "option": f"✓ {settled.answer}, chosen by {name}",
        "text": f"✓ {words}, answered by {name}",
        "unknown": f"? Left open by {name}",
        "confirmed": f"✓ Confirmed by {name}",
        "corrected": f"Corrected by {name}: {words}",
        "skipped": f"Skipped by {name}",
    }[settled.how]


def _describe_typed_outcome(tracked: TrackedRequest, name: str) -> str:
    """Point to a typed answer, with the options that it names by number, since their list is no longer shown."""
    if tracked.request.read_back:
        return f"Not confirmed: {name} replied below"
    options = enumerate(tracked.request.options, 1)
    named = [f"{number}: {option.label}" for number, option in options if f"({option.label})" in tracked.answer]
    if named:
        return f"✓ Answered by {name} below ({'; '.join(named)})"
    return f"✓ Answered by {name} below"


def _build_answer_menu(session_id: str, tracked: TrackedRequest) -> Json | None:
    """Build the menu beside an interview's answer: Disagree, if a person gave it, and Change answer."""
    request = tracked.request
    if not tracked.is_changeable:
        return None
    ids = (session_id, request.id)
    options = []
    if tracked.answerer:
        options.append(build_option("Disagree", encode_action("open", *ids, "disagree")))
    if tracked.vote:
        options.append(build_option("Change answer", encode_action("vote_form", *ids, "close_vote")))
    else:
        options.append(build_option("Change answer", encode_action("open", *ids, "change")))
    return build_menu(*options)
