"""Takes out of a pull request what would tell a judge who wrote it. Both writers' results pass through every rule."""

import random
import re

from benchmarks.trial.case import Case
from benchmarks.trial.work import WRITERS, PullRequest

# A line may start with a diff's plus sign, and with the marks of a comment or of emphasis.
LINE_START = r"^\+?[ \t]*(?:<!--|<sub>|\.\. |//|[_*>]|🤖)*[ \t]*"
BOILERPLATE = (
    r"(?:Written|Generated|Created|Drafted|Published) (?:with|by) \[?(?:Codeplot|Claude|an? (?:AI|coding)\b).*",
    r"(?:Codeplot-[\w-]+|Co-authored-by): .*",
    r"Version \d+, (?:approved by|rejected by|not yet approved).*",
    r"Describes \S+ at commit .*",
    r"/?codeplot\b.*-->",  # The comments around its part of a description.
)
BOILERPLATE_LINE = re.compile(rf"{LINE_START}(?:{'|'.join(BOILERPLATE)})\n?", re.IGNORECASE | re.MULTILINE)
THREAD = r"https://[\w.-]+\.slack\.com/[^\s)>\]\[]*"
REPLACEMENTS = (
    (rf" \(\[message\]\({THREAD}\)\)", ""),  # After a quotation.
    (rf"\[([^\[\]]*)\]\({THREAD}\)", r"\1"),  # Markdown
    (rf"`([^`<]*?)\s*<{THREAD}>`__?", r"\1"),  # reStructuredText
    (rf"{THREAD}\[([^\]]*)\]", r"\1"),  # AsciiDoc
    (rf" ?<?{THREAD}>?", ""),
    (r"(?m)^(?:Approved by [^.\n]+|Proposed, not yet approved)\.$\n{0,2}", ""),  # In a description or a commit.
    (r"It was not read by a second reader, so nobody", "Nobody"),
    (r"(?m)^Signed-off-by: .*", "Signed-off-by: The author <author@example.org>"),
    (r"(?i)\bcodeplot/", ""),
    (r"(?i:\b(?:the )?(?:codeplot|claude(?: code)?)\b)|\b(?:[Tt]he )?Architect\b", "the author"),
    (r"(?i)\bthe (?:AI |coding )(?:agent|assistant)\b", "the author"),
    (r"(?m)(^\+?|[.!?] )the author\b", r"\1The author"),
    (r"(?m)^\+?(?:-{3,4}|\*{3})[\s+]*\Z", ""),  # The rule that stood above a footer.
)
LOCAL_REPOSITORY = re.compile(r"http://127\.0\.0\.1:\d+/acme/shop\b")


def blind_text(text: str, repository: str) -> str:
    """Drop footers, trailers, links to the thread and names of bots, and point links at the real repository."""
    text = BOILERPLATE_LINE.sub("", text)
    for pattern, replacement in REPLACEMENTS:
        text = re.sub(pattern, replacement, text)
    text = LOCAL_REPOSITORY.sub(f"https://github.com/{repository}", text)
    return text.replace("acme/shop", repository).strip()


def blind_pull_request(pull_request: PullRequest, repository: str) -> PullRequest:
    return PullRequest(**{field: blind_text(text, repository) for field, text in pull_request})


def shuffle_writers(case: Case, judge: str, seed: int) -> list[str]:
    """Give the order in which one judge sees the writers of one case."""
    return random.Random(f"{seed} {case.name} {judge}").sample(WRITERS, len(WRITERS))
