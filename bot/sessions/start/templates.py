"""Starting a session from one of a channel's templates."""

from dataclasses import replace

from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.sessions.start.create import NewSession
from bot.wording import clip_to_line, join_with_and
from storage import templates
from storage.templates import Template


async def find_template(services: Services, channel: str, name: str) -> Template:
    """Find a channel's template by its name. Raises Problem, naming the others, if there is none."""
    known = await services.db.read(templates.read_for_channel, channel)
    if found := known.get(name.lower().strip(":,\"'“”")):
        return found
    others = "Make one under /codeplot template."
    if known:
        others = f"It has {join_with_and(known)}."
    raise Problem(f"This channel has no template named “{clip_to_line(name, 60)}”. {others}")


def apply_template(template: Template, wanted: NewSession) -> NewSession:
    """Fill in a new session from a template.

    The person's own words follow the template's, and a repository that they name goes before its one.
    """
    repo = wanted.repo
    if repo is None and template.repo:
        repo = parse_repo(template.repo)
    return replace(
        wanted,
        agent=template.agent,
        goal="\n\n".join(filter(None, [template.text, wanted.goal])),
        repo=repo,
        template=template.name,
        autonomy=template.autonomy,
        sign_off=template.sign_off,
    )
