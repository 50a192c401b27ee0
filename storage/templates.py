"""A channel's named starts."""

import sqlalchemy as sa

from storage.database import build_insert
from storage.tables import templates
from storage.values import SignOff, Value


class Template(Value):
    """The choices that a session is started with, saved under a name."""

    name: str
    agent: str
    repo: str = ""
    """As it was typed. Empty for the channel's."""
    text: str = ""
    sign_off: SignOff | None = None
    autonomy: int | None = None


def read_for_channel(db: sa.Connection, channel: str) -> dict[str, Template]:
    """Read a channel's templates, by name and in the order of their names."""
    rows = db.execute(sa.select(templates.c.name, templates.c.data).where(templates.c.channel == channel))
    return {name: Template.model_validate_json(data) for name, data in sorted(map(tuple, rows))}


def save(db: sa.Connection, channel: str, template: Template, *, replacing: str = "") -> None:
    """Store a template. `replacing` is its earlier name, if it has been renamed."""
    delete(db, channel, replacing)
    data = template.model_dump_json()
    statement = build_insert(db, templates).values(channel=channel, name=template.name, data=data)
    db.execute(statement.on_conflict_do_update(index_elements=["channel", "name"], set_={"data": data}))


def delete(db: sa.Connection, channel: str, name: str) -> None:
    db.execute(templates.delete().where(templates.c.channel == channel, templates.c.name == name))
