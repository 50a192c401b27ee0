"""A small shop, and documents about it."""

from datetime import UTC, date, datetime

from bot.documents.checks import check_document
from bot.documents.kinds import parse_document
from bot.documents.record import ChangedAnswer, DecidedQuestion, Dissent, DocumentFacts
from bot.documents.rendering import render_document
from bot.repository.repo import Repo
from bot.repository.tree import NoSuchFile

COMMIT = "3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39"
CODE = {
    "shop/catalog/views.py": "line\n" * 80,
    "shop/settings.py": "line\n" * 19 + "last",
    "docs/user guide/café.md": "é\n".encode("latin-1"),
    "static/logo.png": b"\x89PNG\0",
}
ADR = {
    "title": "Cache product pages in Redis",
    "context": "`shop/catalog/views.py:41-58` runs three queries for each product page. Products change rarely.",
    "decision": "We will cache each rendered page in Redis for five minutes, and drop it when the product is saved.",
    "rejected_alternatives": [{"option": "A CDN", "reason": "Pages show prices for the signed-in customer."}],
    "consequences": ["Good: a cached page needs no query.", "Bad: Redis is one more service to run."],
    "plan": [
        {
            "title": "Add the cache client",
            "description": "Read its address from the environment, in shop/settings.py.",
            "files": ["shop/settings.py"],
            "new_files": ["shop/cache.py"],
            "done_when": "A test stores and reads a key.",
        },
        {
            "title": "Cache the product view",
            "files": ["shop/catalog/views.py", "shop/cache.py"],
            "done_when": "A second request runs no query.",
        },
    ],
    "citations": ["shop/catalog/views.py:41-58"],
    "open_questions": ["Who is on call for Redis?"],
}
PRD = {
    "title": "Saved searches",
    "problem": "Buyers retype their filters on each visit, since `shop/catalog/views.py:12-30` keeps none.",
    "goals": [
        {"goal": "Buyers return", "metric": "Weekly return rate", "target": "25% by June", "source": "Ana"},
        {"goal": "Finding is quicker", "metric": "Time to first click"},
    ],
    "non_goals": ["Email alerts"],
    "user_stories": ["As a buyer, I want to save a search, so that I can run it again."],
    "requirements": [{"id": "FR-1", "text": "A buyer can save a search.", "acceptance_criteria": ["It is listed."]}],
    "citations": ["shop/catalog/views.py:12-30"],
    "open_questions": ["What should the time to first click be?"],
}
DECISION = DecidedQuestion(
    question="Which reads should get faster first?",
    answer="Product pages",
    who="Ben",
    when=datetime(2025, 1, 31, 14, 5, tzinfo=UTC),
    recommended=True,
    dissent=[Dissent(who="Cy", text="Search is slower.")],
    earlier=[ChangedAnswer(who="Ana", answer="Search results")],
)


class Files:
    """A tree in memory: the shop's code, and whatever a test adds."""

    def __init__(self, more=None):
        self.content = CODE | (more or {})

    async def list_files(self):
        return sorted(self.content)

    async def list_submodules(self):
        return []

    async def read(self, path):
        if path not in self.content:
            raise NoSuchFile(path)
        data = self.content[path]
        return data if isinstance(data, bytes) else data.encode()


def adr(**changes):
    return parse_document("adr", ADR | changes)


def prd(**changes):
    return parse_document("prd", PRD | changes)


async def record_of(doc, tree, **changes):
    fields = {
        "owner": "Ana",
        "date": date(2025, 1, 31),
        "repo": Repo(url="https://github.com/acme/shop.git"),
        "commit": COMMIT,
        "decisions": [DECISION],
        "report": await check_document(doc, tree),
    }
    return DocumentFacts(**fields | changes)


async def rendered(doc, files=None, folder=None, **changes):
    tree = Files(files)
    return await render_document(doc, await record_of(doc, tree, **changes), tree, folder)
