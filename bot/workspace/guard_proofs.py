"""Describing the proof of a proposed guard: in its own repository, and in those that this governs."""

from collections.abc import Sequence

from bot.guards.guard import Hit
from bot.guards.trial import Proof
from bot.repository.reading.patterns import Globs
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import decode_path
from bot.wording import clip_to_line, format_count, format_inline_code
from bot.workspace.organisation.governed_trials import GovernedTrial

MAX_REPOS_DESCRIBED = 12


def describe_proof(proof: Proof, snapshot: Snapshot, replayed: int, shown: int) -> list[str]:
    """Describe a guard's scope and findings in its own repository, today and in recent commits, as Markdown items."""
    scope = proof.files_in_scope
    matcher = proof.guard.matcher
    lines = []
    if isinstance(matcher, Globs):
        globs = [format_inline_code(glob) for glob in matcher.globs]
        lines.append(f"- It forbids new files at{_format_first_few(globs, shown)}")
    else:
        paths = [format_inline_code(decode_path(path)) for path in scope]
        lines.append(f"- In scope: {format_count(len(scope), 'file')}{_format_first_few(paths, 3)}")
    if proof.today:
        places = _format_first_few([_format_hit(snapshot, hit) for hit in proof.today], shown)
        lines.append(
            f"- Today it finds {format_count(len(proof.today), 'place')}, "
            f"which a check of new changes leaves be{places}"
        )
    else:
        lines.append("- Today it finds nothing.")
    past = [
        f"{commit.id[:7]} {format_inline_code(clip_to_line(commit.subject, 60))} ({format_count(len(hits), 'place')})"
        for commit, hits in proof.would_have_reported
    ]
    commits = _format_first_few(past, shown)
    lines.append(
        f"- Of the last {format_count(replayed, 'commit')}, it would have reported {len(past) or 'none'}{commits}"
    )
    return lines


def find_governed_proof(result: GovernedTrial, guard_path: str) -> Proof | None:
    proofs = result.trial.proofs if result.trial else []
    return next((proof for proof in proofs if proof.guard.path == guard_path), None)


def describe_governed_proofs(guard_path: str, results: Sequence[GovernedTrial], shown: int) -> list[str]:
    """Describe what a guard finds in the governed repositories, as Markdown items, those with most findings first."""
    proved = [(result, proof) for result in results if (proof := find_governed_proof(result, guard_path))]
    proved.sort(key=lambda pair: -len(pair[1].today))
    lines = [_describe_governed_proof(result, proof, shown) for result, proof in proved[:MAX_REPOS_DESCRIBED]]
    if rest := proved[MAX_REPOS_DESCRIBED:]:
        places = format_count(sum(len(proof.today) for _, proof in rest), "place")
        lines.append(f"- In {len(rest):,} more of the governed repositories, it finds {places} today.")
    untried: dict[str, list[str]] = {}
    for result in results:
        failures = result.trial.failures if result.trial else []
        causes = [failure.cause for failure in failures if failure.path == guard_path]
        for cause in causes if result.trial else [result.cause]:
            untried.setdefault(cause, []).append(format_inline_code(result.name))
    for cause, names in list(untried.items())[:MAX_REPOS_DESCRIBED]:
        lines.append(f"- It could not be tried on{_format_first_few(names, MAX_REPOS_DESCRIBED)} {cause}")
    return lines


def _describe_governed_proof(result: GovernedTrial, proof: Proof, shown: int) -> str:
    assert result.snapshot and result.trial
    today = "nothing."
    if proof.today:
        places = _format_first_few([_format_hit(result.snapshot, hit) for hit in proof.today], shown)
        today = f"{format_count(len(proof.today), 'place')}{places}"
    past = len(proof.would_have_reported) or "none"
    return (
        f"- In {format_inline_code(result.name)}, with {format_count(len(proof.files_in_scope), 'file')} in scope, "
        f"it finds {today} Of the last {format_count(result.trial.replayed, 'commit')}, it would have reported {past}."
    )


def _format_hit(snapshot: Snapshot, hit: Hit) -> str:
    path = decode_path(hit.path)
    shown = format_inline_code(f"{path}:{hit.line}")
    if url := snapshot.repo.build_file_link(snapshot.commit, path, hit.line):
        return f"[{shown}]({url})"
    return shown


def _format_first_few(items: list[str], most: int) -> str:
    """Format the end of a sentence, which names the first few items and counts the rest."""
    if not items:
        return "."
    listed = ", ".join(items[:most])
    if len(items) > most:
        return f": {listed}, and {len(items) - most:,} more."
    return f": {listed}."
