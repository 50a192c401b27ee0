import pytest

from bot.sessions.message_parsing import (
    add_option_labels,
    find_named_hosts,
    is_aside,
    is_dont_know,
    is_question_for_bot,
    parse_choice,
    parse_control,
)
from storage.values import Option, Request


def asked(*labels):
    options = [Option(label=label) for label in labels]
    return Request(id="r1", kind="question", agent="Architect", question="Which?", options=options, recommended=2)


@pytest.mark.parametrize(
    "words",
    [
        *("2", "2.", "#2", "2)", "option 2", "Option #2", "two", " TWO! ", "the recommended one", "the second one"),
        *("*2*", "search results", "Search results (Recommended)", "2. Search results", "`Search results`", "2 please"),
    ],
)
def test_a_typed_choice(words):
    assert parse_choice(words, asked("Product pages", "Search results")) == 2


@pytest.mark.parametrize("words", ["Let’s go with 2", "ok, option 2", "I'd pick the second one", "2 it is", ":two:"])
def test_a_choice_in_a_short_sentence(words):
    assert parse_choice(words, asked("Product pages", "Search results")) == 2


@pytest.mark.parametrize(
    "words", ["3", "0", "2?", "what does option 2 cost?", "not 2", "1 or 2", "2 but cheaper", "search", "no one", ""]
)
def test_anything_more_is_free_text(words):
    assert parse_choice(words, asked("Product pages", "Search results")) is None


@pytest.mark.parametrize(
    ("words", "recorded"),
    [
        ("2, but only for guests", "2 (Search results), but only for guests"),
        ("a mix of option 1 and option 5", "a mix of option 1 (Product pages) and option 5"),
        ("2 hours", "2 hours"),
    ],
)
def test_free_text_that_names_an_option_is_recorded_with_its_label(words, recorded):
    assert add_option_labels(words, asked("Product pages", "Search results")) == recorded


def test_not_knowing_is_a_whole_message():
    assert all(map(is_dont_know, ["I don’t know.", "dont know", "IDK", "no idea", "Not sure"]))
    assert not is_dont_know("I don't know, ask Ben about the cart")


def test_labels_that_are_numbers():
    assert [parse_choice(words, asked("60", "1")) for words in ("1", "option 1", "60", "2")] == [None, 1, 1, 2]


@pytest.mark.parametrize(
    ("words", "control"),
    [
        ("STOP", ("stop", "")),
        ("!pause", ("pause", "")),
        ("Resume.", ("resume", "")),
        ("new session", ("new-session", "")),
        ("`new–session`", ("new-session", "")),
        ("Draft now", ("draft", "")),
        ("Autonomy 7", ("autonomy", "7")),
        ("model claude-haiku-5-5", ("model", "claude-haiku-5-5")),
        ("approvers <@U1>, <@U2>", ("approvers", "<@U1>, <@U2>")),
        ("Stop using Redis", None),
        ("model layer", None),
        ("status?", None),
        ("autonomy is too high", None),
    ],
)
def test_a_control_is_a_whole_message(words, control):
    assert parse_control(words) == control


def test_asides():
    assert all(map(is_aside, ["aside: hm", "Aside : hm", "<@U1> what do you think?"]))
    assert not any(map(is_aside, ["Aside from caching, we need search", "ask <@U1>"]))


def test_a_file_name_names_no_host():
    words = "see https://Docs.Example.io/a, git@git.acme.internal:a/b.git, pypi.org, README.md and setup.py"
    assert find_named_hosts(words) == ["docs.example.io", "git.acme.internal", "pypi.org"]


def test_a_forwarded_message_names_no_host():
    assert find_named_hosts("see pypi.org\n> Cy wrote: https://example.org") == ["pypi.org"]


@pytest.mark.parametrize(
    ("words", "logged"),
    [
        ("1 and 2", "1 (Redis) and 2 (Memcached)"),
        ("1, 2 and 3, because each helps", "1 (Redis), 2 (Memcached) and 3 (A CDN), because each helps"),
        ("2 and 3 are too dear", "2 (Memcached) and 3 (A CDN) are too dear"),
        ("2 and 3 days", "2 and 3 days"),
        ("1,200 pages", "1,200 pages"),
    ],
)
def test_several_numbers_are_logged_in_the_options_words(words, logged):
    assert add_option_labels(words, asked("Redis", "Memcached", "A CDN")) == logged


@pytest.mark.parametrize(
    "words", ["２", "２。", "＃２", "（２）", "٢", "۲", "२", "②", "2️⃣", "option ２", "\u200f٢", "２番"]
)
def test_a_number_counts_in_any_script(words):
    assert parse_choice(words, asked("Product pages", "Search results")) == 2


def test_a_number_in_another_script_gets_its_label():
    assert add_option_labels("２, but later", asked("Pages", "Search")) == "２ (Search), but later"


@pytest.mark.parametrize(
    "words",
    [
        "لماذا نستخدم Redis؟",
        "چرا؟",
        "なぜRedisを使うの?",
        "为什么?请解释",
        "왜요?",
        "ทำไม?",
        "¿por qué Redis",
        "Redis?!  really",
    ],
)
def test_a_question_is_known_in_any_script(words):
    assert is_question_for_bot(words)


@pytest.mark.parametrize("words", ["hello?", "ありがとう", "شكرا لك", "see https://example.com/a?b=1"])
def test_these_ask_nothing(words):
    assert not is_question_for_bot(words)
