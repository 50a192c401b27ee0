"""OpenSpec, whose changes list their decisions in `design.md`. A change is proposed until it is archived."""

import re
from dataclasses import replace

from bot.register.found_record import FoundRecord
from bot.register.layouts.layout import RecordLayout
from bot.register.status_meaning import RETIRED, classify_status

_ARCHIVED = re.compile(r"/changes/archive/(\d{4}-\d\d-\d\d)?")


def _read_design(path: str, text: str, _: str) -> list[FoundRecord]:
    from bot.register.logs.describing import describe_entry
    from bot.register.logs.splitting import LogFile

    log = LogFile(text, path)
    return [_add_state_of_change(describe_entry(log, entry), path) for entry in log.find_entries_in_sections()]


def _add_state_of_change(record: FoundRecord, path: str) -> FoundRecord:
    """Give a decision the status and the date of its change, unless it says itself that it is retired."""
    fields = [(name, value) for name, value in record.fields if name != "Status" or classify_status(value) in RETIRED]
    if archived := _ARCHIVED.search(path):
        fields += [("Status", "Accepted"), ("Date", archived[1] or "")]
    else:
        fields.append(("Status", "Proposed"))
    return replace(record, fields=fields, number=None)


OPENSPEC = RecordLayout(
    paths=re.compile(r"(?:^|/)\.?openspec/changes/(?:archive/)?[^/]+/design\.md$"), read=_read_design, is_read_only=True
)
