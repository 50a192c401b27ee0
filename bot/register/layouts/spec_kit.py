"""spec-kit, whose features answer their questions in `research.md`, each with a "Decision"."""

import re
from dataclasses import replace

from bot.register.found_record import FoundRecord
from bot.register.layouts.layout import RecordLayout


def _read_research(path: str, text: str, _: str) -> list[FoundRecord]:
    from bot.register.logs.describing import describe_entry
    from bot.register.logs.labels import cut_to_title
    from bot.register.logs.splitting import LogFile
    from bot.register.status import find_value_places

    log = LogFile(text, path)
    dates = [("Date", place.text) for place in find_value_places("date", log.outline)[:1]]
    records = []
    for entry in log.find_entries():
        decision = entry.find_field("decision")
        if entry.form == "row" or not (decision or entry.label.says_decision):
            continue  # A table only sums up the decisions above it.
        record = describe_entry(log, entry)
        # The heading is the question, unless it calls itself the decision.
        if decision and not entry.label.says_decision:
            first_paragraph = re.split(r"\n\s*(?:\n|[-*+] |\d\. )", decision.text, maxsplit=1)[0]
            record = replace(record, title=cut_to_title(first_paragraph) or record.title)
        records.append(replace(record, fields=[*record.fields, *dates], number=None))
    return records


SPEC_KIT = RecordLayout(
    paths=re.compile(r"(?:^|/)specs/(?:[^/]+/){1,2}research\.md$"), read=_read_research, is_read_only=True
)
