"""Words after an acceptance keep a record in force only if they are known to be harmless."""

import pytest

from tests.unit.register.test_in_force import BODY, read, with_status

QUALIFIED = [
    "Accepted, should the budget allow",
    "Accepted, barring objections",
    "Accepted, on the understanding that legal agrees",
    "Accepted, in the event that the pilot succeeds",
    "Accepted, so long as costs stay flat",
    "Accepted, upon sign-off by the CTO",
    "Accepted, modulo legal",
    "Accepted (needs a second vote)",
    "Accepted, ratification outstanding",
    "Accepted, only to be thrown out by the board",
    "Accepted, scratch that",
    "Accepted, Nixed In March",
    "Accepted - we changed our minds",
    "Accepted, however the board went the other way in the spring",
    "Accepted and then quietly binned by the new platform team",
    "Accepted by mistake",
    "Accepted in error",
    "Accepted by the team should the board agree",
    "Accepted on the assumption that funding arrives",
    "Accepted for now, parked",
    "Accepted 2021, killed 2023",
    "Accepted, killed in #12",
    "Accepted (Stale)",
    f"Accepted. {'1-' * 100}x",
    f"Accepted, Ab {'1' * 100} x",
    "Accepted, wrong decision",
    "Accepted: just kidding",
    "Accepted. We changed our minds.",
    "Accepted. Do not follow this.",
    "Accepted. This decision was thrown out in May.",
    "Accepted. Contingent on funding.",
    "Accepted. Killed in 2023.",
    "Accepted\n\nUpdate: we changed our minds.",
    "Accepted with a veto from security",
    "Accepted (legal to confirm)",
    "Accepted. We have since moved away from this approach.",
    "Accepted. Only valid after the audit passes.",
    "Akzeptiert, unter der Bedingung, dass der Vorstand zustimmt",
    "Angenommen, inzwischen zurückgenommen",
    "Akzeptiert am 25.01.2024 und wieder gekippt",
    "Accepté, à condition que le budget soit voté",
    "Accepté par l'équipe à condition que le budget soit voté",
    "Accepté, retiré depuis",
    "Aceptado, siempre que haya presupuesto",
    "Aprobado, anulado en marzo",
    "Aceito, desde que o jurídico concorde",
    "Accettato, purché il budget sia confermato",
    "Geaccepteerd, mits de directie instemt",
    "Принято, при условии согласования",
    "承認済み、その後撤回",
    "已接受，但已撤销",
    "승인됨, 이후 철회",
    "Accepted (owner: parked)",
    "Accepted (owner: we do not want this after all)",
    "Accepted (owner: fine by me if the budget is there)",
    "Accepted (owner: fine on the assumption that it is cheap)",
    "Accepted (owner: we changed our minds about all that)",
    "Accepted (team: we later reverted the whole thing in March)",
    "Accepted (team: we went with Kafka instead after all)",
    "Accepted (team chose to put this aside for the time being)",
    "Accepted (customer asked us to hold off on all this)",
    "Accepted (owner: ok as a trial, the vote is next week)",
    "Accepted (design is dead)",
    "Accepted, testing showed it does not work",
    "Accepted, with no chance of going ahead",
    "Approved design, pending the security review",
    "Approved design was withdrawn",
    "Approved plan B instead",
    "Design approved if legal agrees",
    "Design approved?",
    "Design not approved",
    "Design (approved by nobody)",
    "Design (approved), later rejected",
    "Design",
    "Implementing a prototype to decide",
    "Not implementing",
    "Accepted, jos hallitus suostuu",
]
PLAIN = [
    "Accepted, 3 March 2024",
    "Accepted (Ana Lima, Ben Okafor)",
    "Accepted by Ana, Ben and Chidi",
    "Accepted by the platform team and the security guild",
    "Accepted, see the minutes",
    "Accepted and implemented in v2.3",
    "Accepted (amended 2024-05-01)",
    "Accepted, with minor changes",
    "Accepted (retroactively documented)",
    "Accepted - rollout in progress",
    "Accepted (PR #123)",
    "Accepted (tracked in #12)",
    "Accepted and applied in v2 of the client",
    "Accepted (plan item B2), the owner's decision",
    "Accepted (Week 9, 2024-03-01)",
    "Implemented in <https://git.example/7>. The limit went from ten to twenty in the same change.",
    "Accepted (user-reported bug)",
    "Approved design",
    "Approved design; ready for implementation plan.",
    "Design approved — ready to build",
    "Design (approved in brainstorm 2026-03-05)",
    "Implementing",
    "Approved (brainstorming), pending implementation plan",
    "Accepted ✅",
    "Accepted. The client lives in shop/cache.py.",
    "Accepted. Implemented in the March release.",
    "Accepté le 3 mars 2024, par Ana",
]


@pytest.mark.parametrize("words", QUALIFIED)
def test_an_acceptance_with_a_condition_or_a_reversal_is_not_in_force(words):
    (entry,) = read({"adr/0001-a.md": with_status(words)})
    assert not entry.in_force


@pytest.mark.parametrize("words", PLAIN)
def test_who_when_and_how_far_the_work_is_leave_it_in_force(words):
    (entry,) = read({"adr/0001-a.md": with_status(words)})
    assert entry.in_force


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("adr/0001-a.rst", "A\n###\n\n.. list-table::\n\n   * - Status\n     - {}\n   * - Type\n     - Process\n"),
        ("adr/0001-a.adoc", "= A\n\n|===\n|Status\n|{}\n|===\n"),
        ("adr/0001-a.md", "# A\n\nStatus\n: {}\n"),
        ("adr/0001-a.md", "# A\n\n<table>\n<tr><th><b>Status</b></th><td> {} </td></tr>\n</table>\n"),
        ("adr/0001-a.md", "# A\n\n<table><tr>\n<th>Status</th>\n<td>{}</td>\n</tr></table>\n"),
    ],
)
def test_a_status_may_stand_below_its_label_or_in_the_next_cell(path, header):
    statuses = [read({path: header.format(word) + BODY})[0].status for word in ("Deferred", "Accepted")]
    assert statuses == ["proposed", "accepted"]


@pytest.mark.parametrize(
    ("banner", "in_force"),
    [("**Superseded:** The proxy was switched off last year, and we call the API.", False), ("Superseded: no", True)],
)
def test_a_banner_may_say_why_a_record_is_superseded(banner, in_force):
    assert read({"adr/0001-a.md": f"# A\n\n{banner}\n{BODY}"})[0].in_force == in_force
