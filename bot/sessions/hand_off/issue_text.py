"""The text of a plan's issue: the decision, the requirements with their criteria, the plan and the guards."""

import textwrap
from collections.abc import Sequence

from bot.agent.session import Session
from bot.documents.description import describe_status
from bot.documents.kinds import get_document_kind
from bot.documents.kinds.kind import PlannedStep
from bot.documents.prose import ModelText, escape_markdown, format_code
from bot.drafts.facts import read_latest_draft
from bot.repository.pull_requests.opening import Wording
from bot.sessions.hand_off.issue_guards import describe_guards
from bot.sessions.start.handover import build_source
from bot.sessions.start.plan_parts import divide_plan
from bot.wording import format_code_block
from bot.workspace.checkouts import get_session_repo
from bot.workspace.organisation.private_words import is_open_to_anyone
from storage.values import Source

WAS_EDITED = (
    "People have changed the record since it was drafted. The draft's plan was made for other words, so it is left "
    "out: work out the steps from the record."
)


async def write_issue(session: Session, checkout: str | None) -> Wording:
    """Write the issue of the newest draft, for a checkout's repository. Raises Problem if it cannot be taken further.

    People's own words stand only in the record's file, which is fenced.
    """
    state = session.state
    draft = state.drafts[-1]
    handover, source = build_source(session.id, draft, state)
    document, facts = read_latest_draft(session)
    kind = get_document_kind(document)
    model_text = ModelText(facts)
    if source.is_edited:
        decision = format_code_block(source.markdown)
        plan = WAS_EDITED
        guards = await describe_guards(session, checkout, dict.fromkeys(filter(None, [checkout]), ()))
        record = ""
    else:
        decision = model_text.format_block(kind.gist(document))
        plan, guards = await _write_plan_and_guards(session, checkout, kind.plan(document), model_text)
        file = format_code_block((draft.conclusion or draft.drafted).markdown)
        record = f"<details>\n<summary>The whole record, with its reasons</summary>\n\n{file}\n\n</details>"
    sections = {"Decision": decision, "Requirements": _write_requirements(source), "Plan": plan, "Guards": guards}
    credit = "Handed off with Codeplot."
    if facts.thread_url:
        credit += f" [The conversation]({facts.thread_url})"
    parts = [
        f"{describe_status(facts)} {_describe_place(source)}",
        *(f"## {heading}\n\n{text}" for heading, text in sections.items() if text),
        record,
        credit,
    ]
    return Wording(f"{handover.goal} {source.heading}", "\n\n".join(filter(None, parts)))


def _describe_place(source: Source) -> str:
    if not source.path:
        return "The record is not published yet."
    if source.url:
        return f"The record is {format_code(source.path)}, published in {source.url}"
    return f"The record is {format_code(source.path)}."


def _write_requirements(source: Source) -> str:
    """Write each requirement with its criteria. A PRD that people have edited is their whole text, and is fenced."""
    items = []
    for requirement in source.requirements:
        if "\n" in requirement:
            items.append(format_code_block(requirement))
        else:
            items.append(f"- {escape_markdown(requirement)}")
    return "\n".join(items)


async def _write_plan_and_guards(
    session: Session, checkout: str | None, steps: Sequence[PlannedStep], model_text: ModelText
) -> tuple[str, str]:
    """Write the plan, under a heading for each repository if it changes another, and the guards that it must keep."""
    if checkout is None:
        return _write_steps(steps, model_text), ""
    is_public = await is_open_to_anyone(session, checkout)
    parts = divide_plan(steps, list(session.state.checkouts))
    texts = []
    paths: dict[str, Sequence[str]] = {}
    for name, own_steps in parts.items():
        repo = get_session_repo(session, name)
        assert repo
        if is_public and not await is_open_to_anyone(session, name):
            texts.append("### In a private repository\n\nIts steps are in the conversation.")
            continue
        if list(parts) != [checkout]:
            texts.append(f"### In {format_code(repo.name)}")
        texts.append(_write_steps(own_steps, model_text))
        paths[name] = [path for step in own_steps for path in (*step.files, *step.new_files)]
    return "\n\n".join(texts), await describe_guards(session, checkout, paths)


def _write_steps(steps: Sequence[PlannedStep], model_text: ModelText) -> str:
    """Write the steps as a task list."""
    items = []
    for step in steps:
        facts = {
            "Changes": ", ".join(map(format_code, step.files)),
            "Creates": ", ".join(map(format_code, step.new_files)),
            "Covers": escape_markdown(", ".join(step.covers)),
            "Done when": model_text.format_line(step.done_when),
        }
        listed = "\n".join(f"- {label}: {text}" for label, text in facts.items() if text)
        details = "\n\n".join(filter(None, [model_text.format_block(step.description.expandtabs(4), 3), listed]))
        items.append(f"- [ ] **{model_text.format_line(step.title)}**\n\n{textwrap.indent(details, '  ')}")
    return "\n\n".join(items)
