"""Which records are in force, whatever words, language or place their status has."""

import json
from datetime import date

import pytest

from bot.register.listing import find_records, read_records
from bot.register.register import Register, build_record_json

BODY = "\n## Context\n\nSlow.\n\n## Decision\n\nWe will cache.\n"


def read(files):
    data = {path: text.encode() for path, text in files.items()}
    return read_records(find_records(list(data), data.__getitem__), list(data), data.__getitem__)


def with_status(status):
    return f"# A\n\n## Status\n\n{status}\n{BODY}"


NOT_IN_FORCE = {
    "rejected": [
        "Not accepted",
        "Dropped",
        "Accepted\n\nUpdate 2024: we abandoned this approach.",
        "Refusé",
        "**Not** approved",
        "Nicht akzeptiert",
        "No aceptado",
        "Decided against",
        "Accepted, but later dropped",
        "Accepted, withdrawn a week later",
        "Proposed 2023, rejected 2024",
        "- [ ] Accepted\n- [x] Rejected",
        "Supersedes ADR 7\n\nWithdrawn",
        "### Rejected",
    ],
    "proposed": [
        "Accepted [ ]",
        "Approved: [ ]",
        "Accepted ☐",
        "To be decided",
        "Approved by: ___",
        "Accepted, disputed",
        "Accepted (unconfirmed)",
        "Accepted on approval of the budget",
        "Accepted with sign-off outstanding",
        "Accepted (to be confirmed)",
        "Accepted, legal still has to sign",
        "Accepted, but not binding",
        "Accepted (draft)",
        "Accepted for implementation once legal signs",
        "Accepted once legal signs",
        "Approved, subject to a security review",
        "Accepted (pending sign-off)",
        "Accepted in principle",
        "Accepted\nif the load test passes",
        "Accepted. It takes effect when the board agrees.",
        "Accepté sous réserve",
        "Conditionally approved",
        "Accepted, now on hold",
        "Draft, approved by Ana",
        "Proposed (implemented in a prototype, 2024)",
        "承認待ち",
    ],
    "deprecated": [
        "Revoked",
        "Accepted in 2021. We no longer do this.",
        "Accepted\n\nWe no longer follow it.",
        "Accepted. Undone by ADR 12.",
        "Accepted, moot",
        "Accepted\n\nDeprecated Q3 2024",
        "Accepted. No longer applies.",
        "Implemented, since removed",
        "| Date | Status |\n|--|--|\n| 2023-01-01 | Accepted |\n| 2023-02-01 | Deprecated |",
        "No longer active",
        "Accepted, but no longer applies",
        "Accepted 2021, reversed 2023",
        "Deprecated (accepted 2020)",
        "Accepted\n\nThis decision was rescinded in May.",
        "2024-03-01 Retired\n2022-01-01 Accepted",
    ],
    "superseded": ["Accepted. This ADR is superseded by a wiki page", "Accepted, then replaced by the new platform"],
    "unknown": [
        "{proposed | rejected | accepted | deprecated | … | superseded by ADR-0123}",
        "Accepted / Rejected",
        "Accepted, Proposed, Deprecated",
        "- Accepted\n- Proposed\n- Rejected",
        "- [ ] Accepted\n- [ ] Rejected",
        "<!-- proposed, accepted or rejected -->",
        "Accepted or rejected",
        "~~Accepted~~",
        "Hylätty",
        "Accepted, but does not apply",
        "Ikke accepted",
        "Almost accepted",
        "If legal signs, accepted",
        "Accepted insofar as legal agrees",
        "Accepted, then forgotten",
        "Accepted; the project was cancelled",
        "承認されていない",
        "❌",
    ],
}
ACCEPTED = [
    "Accepted (replaced the old setup)",
    "Proposed 2023, accepted 2024",
    "Accepted (2024-01-05) by the platform team, who will hold a\nreview (2024-06-01) of the numbers.",
    "Accepted (2024-01-05). The team looked again in the\narchitecture review (2024-06-01), and kept it.",
    "Accepted 2024, proposed 2023",
    "Draft → Proposed → Accepted",
    "Proposed on 3 March 2024; approved on 9 March 2024",
    "Approved after review; option B was rejected",
    "Accepted, not yet implemented",
    "Accepted, pending implementation",
    "Accepted (revisit if traffic doubles)",
    "Accepted (deprecated the v1 client)",
    "This decision was accepted on 2024-01-05.",
    "- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected",
    "> Say proposed or accepted here.\n\nAccepted",
    "Accepted, to be superseded when v2 ships",
    "Akzeptiert am 25.01.2024",
    "承認済み",
    "Accepted (replaced MySQL with Postgres)",
    "Accepted (replaces the deprecated client)",
    "Accepted without objections (previously rejected)",
    "Accepted. We rejected Kafka.",
    "Accepted. We no longer use cron.",
    "Approved; rejected options are listed below",
    "Accepted (2024-03-01) after a debate that was not easy, with a\nsecurity review (2024-04-02) to follow.",
    "| Date | Status |\n|--|--|\n| 2023-01-01 | Proposed |\n| 2023-02-01 | Accepted |",
]


@pytest.mark.parametrize(("words", "status"), [(each, status) for status, all in NOT_IN_FORCE.items() for each in all])
def test_what_is_not_accepted_is_not_in_force(words, status):
    (entry,) = read({"adr/0001-a.md": with_status(words)})
    assert (entry.in_force, entry.status) == (False, status)


@pytest.mark.parametrize("words", ACCEPTED)
def test_an_acceptance_may_say_more(words):
    (entry,) = read({"adr/0001-a.md": with_status(words)})
    assert (entry.in_force, entry.status) == (True, "accepted")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("adr/0001-a.md", f"# A\n\n**Status** Proposed\n{BODY}"),
        ("adr/0001-a.md", f"# [REJECTED] A\n{BODY}"),
        ("adr/0001-a.md", f"# A\n\n> **Deprecated**: we stopped.\n\nStatus: Accepted\n{BODY}"),
        ("adr/0001-a.md", f"# A\n\n![](https://badges.example/badge/status-rejected-red)\n{BODY}"),
        ("adr/0001-a.md", f"# A\n{BODY}\nStatus: Rejected\n"),
        ("adr/0001-a.md", f"# A\n\nDurum: Reddedildi\n{BODY}"),
        ("adr/0001-a.md", f"---\nstatus: accepted\n---\n{with_status('Withdrawn')}"),
        ("adr/0001-a.md", f"# A\n\n> We looked again in ADR 7, which supersedes this decision.\n{BODY}"),
        ("adr/0001-a.md", f"# A\n\n## Change Log\n\n- [pending](https://git.example/1) (2024-01-05)\n{BODY}"),
        ("adr/rejected/0001-a.md", f"# A\n{BODY}"),
    ],
)
def test_a_status_counts_wherever_it_stands(path, text):
    (entry,) = read({path: text})
    assert not entry.in_force


def test_no_status_is_in_force_and_an_unreadable_one_is_named_and_retires_nothing():
    entries = read({"adr/0001-a.md": f"# A\n{BODY}", "adr/0002-b.md": with_status("Mulling\n\nSupersedes ADR 1")})
    assert [json.dumps(build_record_json(entry)["in_force"]) for entry in entries] == ["true", "false"]
    assert Register(entries, {}).describe_status(entries[1]) == "not in force: its status “Mulling” cannot be read"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Accepted. Section 3 is superseded by ADR 2; the rest stands", "Accepted"),
        ("Implemented. Parts of this ADR were superseded by ADR-002.", "Accepted"),
        ("Accepted\n\nThe retry policy was replaced by [B](0002-b.md).", "Accepted"),
        ("Superseded by ADR 2 for batch jobs only", "Accepted"),
        ("Partially superseded by ADR 2", "Accepted"),
        ("Accepted", "Accepted. Supersedes the assumption in ADR 1"),
        ("Accepted", "Accepted\n\nSupersedes:\n\n- Provisioning parts of [A](0001-a.md)"),
        ("Accepted", "Accepted\n\nReplaces ADR 1's timeout"),
        ("Accepted", "Accepted\n\nSupersedes ADR-1 (section 2)"),
    ],
)
def test_superseding_a_part_amends(old, new):
    first, second = read({"adr/0001-a.md": with_status(old), "adr/0002-b.md": with_status(new)})
    assert (first.in_force, first.superseded_by, first.amended_by) == (True, (), (second.path,))
    assert second.in_force


@pytest.mark.parametrize("words", ["Supersedes the decision in ADR 1", "Supersedes ADR 1 and the limit in ADR 7"])
def test_superseding_the_whole_retires(words):
    first, _ = read({"adr/0001-a.md": with_status("Accepted"), "adr/0002-b.md": with_status(f"Accepted\n\n{words}")})
    assert first.status == "superseded"


@pytest.mark.parametrize(
    ("written", "others", "day"),
    [
        ("02/06/2024", ["01/25/2024"], date(2024, 2, 6)),
        ("02/06/2024", ["25/01/2024"], date(2024, 6, 2)),
        ("2-6-2024", ["12-31-2023", "2024-01-01"], date(2024, 2, 6)),
        ("02/06/2024", ["03/04/2024"], None),
        ("02/06/2024", ["01/25/2024", "25/01/2024"], None),
        ("06/06/2024", [], date(2024, 6, 6)),
    ],
)
def test_a_date_follows_its_folder(written, others, day):
    files = {
        f"adr/000{number}-a.md": f"# A\n\nDate: {text}\nRevisit: {text}\n{BODY}"
        for number, text in enumerate([written, *others], 1)
    }
    files["web/adr/0001-a.md"] = f"# A\n\nDate: 30/01/2024\n{BODY}"
    first = read(files)[0]
    assert (first.date, first.revisit_on) == (day, day)
