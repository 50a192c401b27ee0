"""Keeping the words of a private repository's records and guards out of a repository that anyone may read."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.agent.session import Session
from bot.guards.rulebook import read_guards
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.cache import load_register
from bot.repository.pull_requests.host_api import is_known_to_be_public
from bot.repository.reading.snapshot import Snapshot
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.workspace.checkouts import get_session_repo, open_snapshot

PASSAGE_WORDS = 8
"""So many words in a row are a quotation, and no longer chance."""
MIN_TITLE_WORDS = 3
MAX_NAMED = 5
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")


class Text(NamedTuple):
    """A record, or a guard's message, which counts as a title."""

    title: str
    body: str = ""


async def is_open_to_anyone(session: Session, checkout: str) -> bool:
    """Return whether a checkout's repository was read from its host with no credential, or its host calls it public."""
    repo = get_session_repo(session, checkout)
    if repo is None or repo.is_local:
        return False
    return not session.state.checkouts[checkout].is_private or await is_known_to_be_public(repo)


async def find_private_passages(session: Session, checkout: str, text: str) -> list[str]:
    """Find the private words that a text would make public if it went to a checkout's repository."""
    source = session.state.started.source
    private = [name for name, each in session.state.checkouts.items() if each.is_private and name != checkout]
    texts = [Text(words, words) for words in session.state.started.private_words]
    if source and source.is_private:
        texts.append(Text(str(source.document["title"]), source.markdown))
    if not (private or texts) or not await is_open_to_anyone(session, checkout):
        return []
    for name in private:
        if not await is_open_to_anyone(session, name):
            texts += await _read_texts(await open_snapshot(session, name))
    public = await _read_texts(await open_snapshot(session, checkout))
    return await run_on_heavy_thread(find_repeated_passages, text, texts, public)


async def explain_private_words(session: Session, checkout: str, text: str) -> str | None:
    """Say which private words a text would make public in a checkout's repository. None if it is safe."""
    passages = await find_private_passages(session, checkout, text)
    if not passages:
        return None
    quoted = ", ".join(f"“{passage}”" for passage in passages[:MAX_NAMED])
    return (
        f"Anyone can read the repository that this goes to, and it repeats words of a private record or guard: "
        f"{quoted}. Such a record can be cited by its number, with nothing of what it says."
    )


async def _read_texts(snapshot: Snapshot) -> list[Text]:
    register = await load_register(snapshot)

    def read() -> list[Text]:
        with open_local_git(snapshot.use_mirror()) as git:
            guards, _ = read_guards(list_committed_files(git, snapshot.commit))
        records = [Text(entry.title, register.read_text(entry)) for entry in register.entries]
        return [*records, *(Text(guard.message, guard.message) for guard in guards)]

    if not snapshot.commit:
        return []
    return await run_on_heavy_thread(read)


def find_repeated_passages(text: str, private: Sequence[Text], public: Sequence[Text]) -> list[str]:
    """Find the passages and titles of private texts that `text` repeats, whatever its case and punctuation.

    What a public text has too, such as a template's sentence, is no secret.
    """
    words = _split_words(text)
    runs = {run for length in range(MIN_TITLE_WORDS, PASSAGE_WORDS + 1) for run in _list_runs(words, length)}
    for each in public:
        runs.difference_update(_list_passages(each))
    return list(dict.fromkeys(" ".join(run) for each in private for run in _list_passages(each) if run in runs))


def has_passage(text: str, passages: Sequence[str]) -> bool:
    """Return whether a text has one of the passages that `find_repeated_passages` gave."""
    words = f" {' '.join(_split_words(text))} "
    return any(f" {passage} " in words for passage in passages)


def _list_passages(text: Text) -> Iterator[tuple[str, ...]]:
    yield _split_words(text.title)[:PASSAGE_WORDS]
    yield from _list_runs(_split_words(text.body), PASSAGE_WORDS)


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _list_runs(words: tuple[str, ...], length: int) -> Iterator[tuple[str, ...]]:
    return (words[start : start + length] for start in range(len(words) - length + 1))
