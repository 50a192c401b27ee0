"""Moving all that is stored under a channel's id to its new id."""

import sqlalchemy as sa

from storage.tables import (
    channels,
    credentials,
    dismissed,
    episode_terms,
    inbox,
    known_hosts,
    memories,
    polls,
    sessions,
    templates,
)


def move_channel(db: sa.Connection, old: str, new: str) -> None:
    """Give a channel's sessions, settings, memories, credentials and polls to its new id.

    The news may come late or twice, so whatever was set under the new id meanwhile stays.
    """
    for table in (sessions, memories, episode_terms, credentials):
        db.execute(table.update().where(table.c.channel == old).values(channel=new))
    for table, name in ((templates, "name"), (known_hosts, "line")):
        taken = list(db.scalars(sa.select(table.c[name]).where(table.c.channel == new)))
        db.execute(table.delete().where(table.c.channel == old, table.c[name].in_(taken)))
        db.execute(table.update().where(table.c.channel == old).values(channel=new))
    _move_settings(db, old, new)
    _move_polls(db, old, new)
    # By these keys a message is known again, when its thread is read after a gap.
    for table in (inbox, dismissed):
        other = table.alias()
        moved = sa.func.replace(table.c.key, f":{old}:", f":{new}:")
        is_free = ~sa.exists().where(other.c.key == moved)
        db.execute(table.update().where(table.c.key.contains(f":{old}:"), is_free).values(key=moved))


def _move_settings(db: sa.Connection, old: str, new: str) -> None:
    """Merge the settings of both ids under the new one. Where both have a value, the new id's wins."""
    merged: dict[str, object] = {}
    for channel in (old, new):
        for row in db.execute(channels.delete().where(channels.c.id == channel).returning(channels)).mappings().all():
            merged.update({name: value for name, value in row.items() if value is not None})
    if merged:
        db.execute(channels.insert().values(merged | {"id": new}))


def _move_polls(db: sa.Connection, old: str, new: str) -> None:
    """Move the polls whose subject names the channel. A look that is under way is dropped, and made again."""
    for poll in db.execute(polls.select().where(polls.c.subject["channel"].as_string() == old)).all():
        key = poll.key.replace(f":{old}", f":{new}")
        if key != poll.key and db.scalar(sa.select(polls.c.key).where(polls.c.key == key)):
            db.execute(polls.delete().where(polls.c.key == poll.key))
            continue
        moved = {"key": key, "subject": poll.subject | {"channel": new}, "turn": polls.c.turn + 1}
        db.execute(polls.update().where(polls.c.key == poll.key).values(moved))
