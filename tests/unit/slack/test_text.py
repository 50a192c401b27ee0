import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.repository.address import split_leading_repo
from bot.slack.text import decode, escape_and_clip, escape_and_split, sanitize_markdown, split_markdown
from bot.wording import format_code_block

PING = "<!channel>"
PIECES = ["`", "``", "```", "~~~", "\n", "\n\n", " ", "    ", "> ", "- ", "\\", "a", "&", PING, "![x](http://e/x)", "|"]
MARKDOWN = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("a &lt; b &amp;&amp; c &amp;lt;", "a < b && c &lt;"),
        ("<https://x.example/a?b=1&amp;c=2>", "https://x.example/a?b=1&c=2"),
        ("<http://github.com/acme/shop|github.com/acme/shop>", "github.com/acme/shop"),
        ("<mailto:git@github.com|git@github.com>:acme/shop.git", "git@github.com:acme/shop.git"),
        ("<https://x.example|the spec>", "the spec (https://x.example)"),
        ("<@U1|ana> <#C1|dev> <!here>", "<@U1> #dev @here"),
    ],
)
def test_decoding(sent, typed):
    assert decode(sent) == typed


def test_a_shortened_browser_link_names_branch_and_folder():
    repo, rest = split_leading_repo(decode("<https://github.com/acme/shop/tree/v2/api|github.com/acme/shop/…>"))
    assert (repo.name, repo.ref, repo.folder, rest) == ("acme/shop", "v2", "api", "")


def test_code_is_left_as_written():
    words = "Use `a < b && c`:\n```py\nf(**kwargs) < [x](y)\n```\n- Then\n  ```\n  a && b\n  ```\n> quoted"
    assert sanitize_markdown(words) == words


@given(MARKDOWN, st.sampled_from([500, 11_000]))
def test_outside_code_nothing_pings_and_no_image_loads(words, limit):
    for piece in split_markdown(words, limit):
        for token in MarkdownIt("commonmark").enable("table").parse(piece.replace("&lt;", "_")):
            assert token.type != "html_block" or PING not in token.content
            for child in token.children or []:
                assert child.type != "image" and (child.type == "code_inline" or PING not in child.content)


@given(st.lists(st.sampled_from(["x" * 700, "<&>" * 90, "\n", "\n```\n", "word "]), max_size=30).map("".join))
def test_splitting_keeps_to_the_limit_and_loses_nothing(words):
    pieces = split_markdown(words, 1_000)
    assert all(len(piece) <= 1_010 for piece in pieces)
    assert "".join(pieces).count("x") == words.count("x")


@given(st.text("<&>a\n", max_size=80))
def test_cutting_never_breaks_an_entity(words):
    assert "".join(map(decode, escape_and_split(words, 12))) == words
    assert len(cut := escape_and_clip(words, 12)) <= 12 and words.startswith(decode(cut).removesuffix("…"))


def test_code_cannot_close_its_own_block():
    assert format_code_block("```\n" + PING).startswith("````\n")
