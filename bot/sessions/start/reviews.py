"""Finding the pull request that Guide is asked to review, since its own repository's records are those that apply."""

import re

from bot.repository.pull_requests.issues import parse_issue_link
from bot.repository.repo import Repo

SUBJECT_WORDS = 3
"""A link among a question's first words is what the question is about."""
_ASKS_FOR_REVIEW = re.compile(
    r"\b(?:review|check|conflict|break|breach|violat|compl[yi]|look at)|レビュー", re.IGNORECASE
)


def find_reviewed_repo(question: str) -> Repo | None:
    """Find the repository of the pull request that a question is about. None if it links none, or only cites one."""
    words = question.split()
    if not _ASKS_FOR_REVIEW.search(" ".join(word for word in words if "/" not in word)):
        words = words[:SUBJECT_WORDS]
    links = filter(None, map(parse_issue_link, words))
    return next((link.repo for link in links if link.is_pull_request), None)
