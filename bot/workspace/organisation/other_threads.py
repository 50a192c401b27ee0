"""Which threads of other channels a search may quote. One may hold words of a repository that is closed to this one."""

from bot.repository.repo import Repo
from bot.workspace.organisation.inheritance import InheritedSources
from storage import events as ev
from storage import log
from storage.database import Connection
from storage.nearest import NearSession


def drop_closed_threads(
    db: Connection, threads: list[NearSession], channel: str, inherited: InheritedSources | None
) -> list[NearSession]:
    """Drop the threads of other channels that read a source which is missing here, or inherited a private one that
    this channel has not opened.
    """
    open_keys = set()
    missing_keys = set()
    if inherited:
        open_keys = {inherited.own.repo.key, *(each.snapshot.repo.key for each in inherited.opened.values())}
        missing_keys = inherited.missing_keys

    def has_read_closed_repo(session_id: str) -> bool:
        for entry in log.read_kinds(db, session_id, [ev.CheckedOut]):
            assert isinstance(entry.event, ev.CheckedOut)
            key = Repo.model_validate(entry.event.repo).key
            if key in missing_keys or (entry.event.inherited_as and entry.event.is_private and key not in open_keys):
                return True
        return False

    return [near for near in threads if near.row.channel == channel or not has_read_closed_repo(near.row.id)]
