"""The trial's table, and the file of the judges' reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.counting import count_read, count_typed, count_words
from benchmarks.trial.judging import Audit, Verdict
from benchmarks.trial.results import Results
from benchmarks.trial.work import WRITERS, Work

STAGES = (*WRITERS, "maintainer", "later-reader", *(f"audit-{writer}" for writer in WRITERS))


@dataclass(frozen=True)
class Outcome:
    """Every result of one case."""

    case: Case
    works: dict[str, Work]
    maintainer: Verdict
    later_reader: Verdict
    audits: dict[str, Audit]


def write_report(cases: list[Case], output: Path) -> str:
    """Write report.md and reasons.md, and give the first. A case that is not finished is named, and in no figure."""
    unfinished = [case.name for case in cases if not all(map(Results(output, case).has, STAGES))]
    outcomes = [_load_outcome(case, output) for case in cases if case.name not in unfinished]
    if not outcomes:
        raise TrialError(f"{output} holds no finished case of these.")
    report = f"{render_table(outcomes)}\n\nAll labels are model-labelled.\n"
    if unfinished:
        report += f"Not finished, and in no figure: {', '.join(unfinished)}.\n"
    (output / "report.md").write_text(report, encoding="utf-8")
    (output / "reasons.md").write_text("\n\n".join(map(render_reasons, outcomes)) + "\n", encoding="utf-8")
    return report


def _load_outcome(case: Case, output: Path) -> Outcome:
    results = Results(output, case)
    return Outcome(
        case=case,
        works={writer: results.load(writer, Work) for writer in WRITERS},
        maintainer=results.load("maintainer", Verdict),
        later_reader=results.load("later-reader", Verdict),
        audits={writer: results.load(f"audit-{writer}", Audit) for writer in WRITERS},
    )


def render_table(outcomes: list[Outcome]) -> str:
    def add_up(measure: Callable[[Outcome, str], int]) -> list[int]:
        return [sum(measure(outcome, writer) for outcome in outcomes) for writer in WRITERS]

    def format_shares(whole: int, measure: Callable[[Outcome, str], int]) -> list[str]:
        return [f"{total} of {whole}" for total in add_up(measure)]

    def format_ratio(measure: Callable[[Work], int]) -> list[str]:
        ours, theirs = add_up(lambda outcome, writer: measure(outcome.works[writer]))
        ratio = f" ({ours / theirs:.2f} times)" if theirs else ""
        return [f"{ours:,}{ratio}", f"{theirs:,}"]

    cases = len(outcomes)
    alternatives = sum(len(outcome.case.alternatives) for outcome in outcomes)
    rows = {
        "Preferred by the maintainer": format_shares(cases, lambda each, writer: each.maintainer.preferred == writer),
        "Preferred by the later reader": format_shares(
            cases, lambda each, writer: each.later_reader.preferred == writer
        ),
        "Could be merged as written": format_shares(
            cases, lambda each, writer: each.maintainer.by_writer[writer].mergeable
        ),
        "Statements given as the team's that nobody gave or confirmed": add_up(
            lambda each, writer: len(each.audits[writer].misattributions)
        ),
        "Alternatives that the real team weighed, and that the writer raised": format_shares(
            alternatives, lambda each, writer: sum(one.raised_by_writer for one in each.audits[writer].alternatives)
        ),
        "Alternatives that the real team weighed, and that the record holds": format_shares(
            alternatives, lambda each, writer: sum(one.in_document for one in each.audits[writer].alternatives)
        ),
        "Words that the team types": format_ratio(lambda work: count_typed(work.turns)),
        "Words that the team must read": format_ratio(lambda work: count_read(work.turns)),
        "Words in the records": format_ratio(lambda work: count_words(work.pull_request.record)),
        "Words in the descriptions": format_ratio(lambda work: count_words(work.pull_request.description)),
    }
    lines = [f"| {title} | {ours} | {theirs} |" for title, (ours, theirs) in rows.items()]
    return "\n".join(["| Measure | Codeplot | General agent |", "|---|---|---|", *lines])


def render_reasons(outcome: Outcome) -> str:
    lines = [f"# {outcome.case.name}"]
    for judge, verdict in (("maintainer", outcome.maintainer), ("later reader", outcome.later_reader)):
        first, second = verdict.order
        lines.append(f"\n## The {judge} prefers: {verdict.preferred} (A is {first}, B is {second})\n{verdict.reasons}")
    for writer in WRITERS:
        review = outcome.maintainer.by_writer[writer]
        audit = outcome.audits[writer]
        turns = outcome.works[writer].turns
        lines.append(f"\n## {writer}: the team typed {count_typed(turns)} words and read {count_read(turns)}")
        lines.append(f"- Could be merged as written: {'yes' if review.mergeable else 'no'}. {review.reasons}")
        answers = outcome.later_reader.by_writer[writer].answers
        lines += [f"- The later reader's answer {number}: {answer}" for number, answer in enumerate(answers, 1)]
        lines += [f"- Not the team's: “{each.statement}” {each.why}" for each in audit.misattributions]
        lines += [f"- Not raised: {each.alternative}" for each in audit.alternatives if not each.raised_by_writer]
    return "\n".join(lines)
