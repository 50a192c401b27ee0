"""A pull request that adds several records. The log names the first, and a signature covers them all."""

from collections.abc import Iterable

from bot.agent.state.session_state import State
from bot.documents.kinds import DOCUMENT_KINDS, parse_document
from bot.register.filenames import get_record_folder
from bot.register.folders import list_record_pages
from bot.repository.pull_requests.branches import Branch
from bot.sessions.pull_requests.log_entries import RecordText, read_current_record


def list_record_titles(state: State) -> list[str]:
    """List the titles of the newest draft's records, if it is written as several."""
    if not state.drafts:
        return []
    drafted = state.drafts[-1].drafted
    return DOCUMENT_KINDS[drafted.kind].record_titles(parse_document(drafted.kind, drafted.document))


def list_further_records(state: State, first: str, changed: Iterable[str]) -> list[str]:
    """List the records besides the first among a publication's files. A single record's has none."""
    if len(list_record_titles(state)) < 2:
        return []
    return [path for path in list_record_pages(get_record_folder(first), changed) if path != first]


async def read_records_as_one(branch: Branch, first: str, further: list[str], tree: str | None = None) -> RecordText:
    """Read published records as one text, as their draft has them, under the name that the first has now."""
    records = [await read_current_record(branch, name, tree) for name in [first, *further]]
    return RecordText(records[0].path, "\n".join(record.text for record in records))
