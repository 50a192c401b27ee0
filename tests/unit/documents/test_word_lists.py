"""A record's new words go into the list that its repository's spell checker accepts."""

from pathlib import Path

import pytest

from bot.documents.adr.instructions import build_adr_instructions
from bot.documents.conventions.finding import discover_convention
from bot.documents.conventions.word_lists import add_words
from bot.documents.rendering import render_document
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from tests.fakes.git_repos import git, make_repository
from tests.unit.documents.samples import Files, adr, record_of
from tests.unit.documents.test_house_style import TWO, house

WORDS = ["Redis", "CDN"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("zsh\nAPI\nrepo\nJira", "zsh\nAPI\nrepo\nJira\nRedis\nCDN\n"),
        ("API\nconfig\nJira\nzsh\n", "API\nCDN\nconfig\nJira\nRedis\nzsh\n"),
        ("API\nJira\nconfig\nzsh\n", "API\nCDN\nJira\nRedis\nconfig\nzsh\n"),
        (
            "# Ours\r\nzsh\r\nAPI\r\n\r\n - a.md\r\nCDN\r\n",
            "# Ours\r\nzsh\r\nAPI\r\nRedis\r\nCDN\r\n\r\n - a.md\r\nCDN\r\n",
        ),
        ("\ufeffredis\n", "\ufeffCDN\nredis\n"),
        ("", "CDN\nRedis\n"),
    ],
)
async def test_new_words_are_added_in_the_lists_own_order(before, after):
    assert (await house(TWO | {".spelling": before}, new_words=WORDS)).files[".spelling"].decode() == after


async def test_only_single_unlisted_words_of_the_records_prose_are_added():
    words = ["Redis", "Memcached", "Redi", "in Redis", "views", ".*", "Redis\n - a.md", "zzlink"]
    result = await house(
        TWO | {".spelling": "Redis\n"}, new_words=words, decision="See https://a.test/zzlink in Redis."
    )
    assert list(result.files) == [result.path]


@pytest.mark.parametrize(
    "path", ["adr/spelling_wordlist.txt", ".github/wordlist.txt", ".vale/styles/config/vocabularies/Shop/accept.txt"]
)
async def test_the_model_is_asked_only_where_a_list_serves_the_records(path):
    others = TWO | {"web/.spelling": "API\n", ".codespellignore": "teh\n"}
    assert "new_words" not in build_adr_instructions(await discover_convention(Files(others), None), "house")
    assert len((await house(others, new_words=WORDS)).files) == 1

    files = others | {path: "API\n"}
    assert f"`{path}`" in build_adr_instructions(await discover_convention(Files(files), None), "house")
    assert (await house(files, new_words=WORDS)).files[path] == b"API\nCDN\nRedis\n"


async def test_a_list_that_is_not_text_is_left_alone_and_said():
    result = await house(TWO | {".spelling": bytes(range(256))}, new_words=WORDS)
    assert list(result.files) == [result.path]
    assert "`.spelling` was not given this record's words" in result.remarks[0]


async def test_a_list_that_is_a_symbolic_link_is_left_alone_and_said(tmp_path):
    repo = tmp_path / "shop"
    make_repository(repo, TWO | {"words.txt": "API\n", ".spelling": Path("words.txt")})
    tree = Snapshot(Repo(url=str(repo)), git(repo, "rev-parse", "main"), "main", repo / ".git")
    doc = adr(new_words=WORDS)
    result = await render_document(doc, await record_of(doc, Files()), tree, None, "house")
    assert list(result.files) == [result.path]
    assert result.remarks == ("`.spelling` was not updated: it is a link to another file.",)


@pytest.mark.parametrize("listed", [b"", b"Redis\n"])
def test_aspells_header_stays_first(listed):
    assert add_words(b"personal_ws-1.1 en 0\n" + listed, ["CDN"]) == b"personal_ws-1.1 en 0\nCDN\n" + listed
