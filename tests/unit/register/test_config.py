"""`.codeplot/config.yml`: what it may say, and the line that each mistake names."""

import pytest

from bot.register.inheritance.config import BadConfig
from bot.register.inheritance.config_file import parse_config

URL = "https://git.example.com/acme/architecture.git"
WHOLE = f"""\
# Décisions
inherits:
  arch: {URL}
  security: git@git.example.com:acme/security.git@release/3
  platform: ./vendor\\platform/
governs:
  - https://git.example.com/acme/shop.git
  - git@git.example.com:acme/shop.git
scopes:
  docs/adr/0013-café.md: ["shop/catalog/**"]
  arch:17: "**"
  010: []
"""


def test_each_key_is_read():
    config = parse_config(WHOLE.encode())
    assert [(source.name, source.line, source.address) for source in config.inherits] == [
        ("arch", 3, "git.example.com/acme/architecture"),
        ("security", 4, "git.example.com/acme/security@release/3"),
        ("platform", 5, "./vendor/platform"),
    ]
    assert [governed.repo.name for governed in config.governs] == ["acme/shop"]
    assert {name: scope.globs for name, scope in config.scopes.items()} == {
        "docs/adr/0013-café.md": ("shop/catalog/**",),
        "arch:17": ("**",),
        "010": (),
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "  \n"])
def test_it_reads_the_same_however_it_was_saved(encoding, line_end):
    assert parse_config(WHOLE.replace("\n", line_end).encode(encoding)) == parse_config(WHOLE.encode())


def test_it_may_be_copied_from_a_web_page():
    assert parse_config(WHOLE.replace(" ", "\xa0").encode()) == parse_config(WHOLE.encode())


@pytest.mark.parametrize("text", ["", "# Nothing yet\n", "---\n", "inherits:\ngoverns:\nscopes:\n", "inherits: {}"])
def test_it_may_say_nothing(text):
    config = parse_config(text.encode())
    assert not (config.inherits or config.governs or config.scopes)


def inherit(value):
    return f"inherits:\n  good: {URL}\n  bad: {value}\n"


MISTAKES = [
    (f"governs: []\ninherit:\n  arch: {URL}\n", 2, "`inherit` is no key"),
    (f"\n- {URL}\n", 2, "must be a mapping"),
    (f"inherits:\n  - {URL}\n", 2, "needs a name for each"),
    (f"inherits:\n  a b: {URL}\n", 2, "a name starts with a letter"),
    (f"inherits:\n  arch: {URL}\n  arch: vendor\n", 3, "`arch` twice"),
    (inherit(""), 3, "a URL or a folder for `bad`"),
    (inherit("{url: x}"), 3, "a URL or a folder for `bad`"),
    (inherit("git@git.example.com:acme/architecture.git"), 3, "the same repository as `good`"),
    *((inherit(folder), 3, "cannot inherit from itself") for folder in (".", "./")),
    *((inherit(f"{URL}@{ref}"), 3, "not the name of a branch") for ref in ("", "-x", "a..b", "main^", "a:b", "a b")),
    *(
        (inherit(path), 3, "no folder of this repository")
        for path in ("../arch", "a/../../b", "..\\arch", "/srv/arch", "~/arch", "C:\\arch", ".git/x", "ext::program")
    ),
    *((inherit(option), 3, "for an option") for option in ("--upload-pack=program", "-c", "ssh://-oOption=1/a/b")),
    (inherit("git://git.example.com/acme/other.git"), 3, "https and ssh only"),
    (inherit("https://ana:hunter2@git.example.com/acme/other.git"), 3, "has a password"),
    (inherit("https://github.com/acme/other/tree/main/adr"), 3, "URL of a page"),
    ("inherits:\n" + "".join(f"  s{n}: vendor/{n}\n" for n in range(21)), 22, "20 others at most"),
    ("governs:\n" + "".join(f"  - https://git.example.com/acme/r{n}\n" for n in range(501)), 502, "500 others at most"),
    (f"governs:\n  - {URL}\n  - acme/shop\n", 3, "named by its https or ssh URL"),
    (f"governs:\n  shop: {URL}\n", 2, "a list of URLs"),
    ("scopes:\n  1: []\n  2:\n", 3, "`[]` means no code"),
    ("scopes:\n  1: [[a]]\n", 2, "a glob"),
    ("scopes:\n  1: &all [a]\n  2: *all\n", 3, "alias"),
    (f"inherits:\n\tarch: {URL}\n", 2, "indented with a tab"),
    ("scopes:\n  1: [“shop/**”]\n", 2, "typographic quotes"),
    ("governs: []\n---\nscopes: {}\n", 2, "not valid YAML"),
    ("governs: []\nscopes: {a: [b\x7f]}\n", 2, "control character"),
    ("governs: []\nscopes: " + "[" * 5000, 2, "nest"),
    ("#" * 1_000_001, 1, "larger than 1 MB"),
]


@pytest.mark.parametrize(("text", "line", "cause"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_names_its_line(text, line, cause):
    with pytest.raises(BadConfig) as raised:
        parse_config(text.encode())
    assert str(raised.value).startswith(f".codeplot/config.yml, line {line}: ")
    assert cause in str(raised.value) and "hunter2" not in str(raised.value)
