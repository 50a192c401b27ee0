from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.decoding import decode
from bot.errors import Problem
from bot.repository.address import check_repo_allowed, parse_repo, split_leading_repo
from bot.repository.repo import Repo
from bot.repository.tree import clean_path
from tests.fakes.git_repos import make_repository

SHOP = "https://github.com/acme/shop.git"


@pytest.mark.parametrize(
    ("text", "url", "ref", "folder"),
    [
        ("acme/shop", SHOP, None, None),
        ("acme/shop@feature/cache", SHOP, "feature/cache", None),
        ("github.com/acme/shop", SHOP, None, None),
        ("https://www.GitHub.com/acme/shop/?tab=readme#top", SHOP, None, None),
        ("https://github.com/acme/shop.git@v2", SHOP, "v2", None),
        ("https://github.com/acme/shop/tree/v2/api", SHOP, "v2", "api"),
        ("https://github.com/acme/shop/tree/v2/@types/caf%C3%A9", SHOP, "v2", "@types/café"),
        ("https://github.com/acme/shop/blob/main/api/app.py#L3", SHOP, "main", "api"),
        ("https://github.com/acme/shop/commit/3f2a9c1", SHOP, "3f2a9c1", None),
        ("https://gitlab.com/a/b/shop/-/tree/v2/api?ref_type=heads", "https://gitlab.com/a/b/shop.git", "v2", "api"),
        ("https://ana@bitbucket.org/acme/shop/src/v2/api/", "https://bitbucket.org/acme/shop.git", "v2", "api"),
        ("git@github.com:acme/shop.git@v2", "git@github.com:acme/shop.git", "v2", None),
        ("ssh://git@git.example.org:2222/shop.git", "ssh://git@git.example.org:2222/shop.git", None, None),
        ("https://git.example.org/shop", "https://git.example.org/shop", None, None),
        ("file:///srv/my%20shop/", "/srv/my shop", None, None),
        ("/srv/shop@feature/cache", "/srv/shop", "feature/cache", None),
        ("~/shop", "/home/ana/shop", None, None),
    ],
)
def test_each_form_is_read(text, url, ref, folder, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ana")
    assert parse_repo(text) == Repo(url=url, ref=ref, folder=folder)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "shop",
        "--upload-pack=x",
        "ext::sh -c x",
        "git://example.org/shop",
        "ssh://-oProxyCommand=x/shop",
        "git@example.org:-x",
        "acme/shop@--force",
        "acme/shop@main^{tree}",
        "acme/..",
        "https://github.com/acme",
        "https://github.com/acme/shop/../../other/x",
        "https://example.org/acme/%2e%2e/x",
        "https://example.org:port/shop",
        "/srv/repos/../../etc",
        "https://ana:hunter2@github.com/acme/shop",
        "https://hunter2hunter2hunter2hunter2@github.com/acme/shop",
    ],
)
def test_bad_addresses_are_refused_without_being_quoted(text):
    with pytest.raises(Problem) as refusal:
        parse_repo(text)
    assert "hunter2" not in str(refusal.value)


@given(st.sampled_from(["", "https://", "ssh://", "git@", "a/", "https://gitlab.com/a/"]), st.text("ab/.@:-%[]2 é"))
def test_any_text_gives_a_usable_address_or_a_problem(start, rest):
    with suppress(Problem):
        repo = parse_repo(start + rest)
        assert repo.key and ".." not in repo.path.split("/")


def test_the_https_and_ssh_forms_are_one_repository():
    https, ssh = parse_repo("acme/shop"), parse_repo("git@github.com:Acme/shop.git")
    assert https.key == ssh.key == "github.com/acme/shop"
    assert (https.name, https.host, https.web_url) == ("acme/shop", "github.com", "https://github.com/acme/shop")
    assert parse_repo(https.ssh_url).https_url == https.url
    assert (Repo(url="/srv/shop.git").name, Repo(url="/srv/shop.git").host) == ("shop", "")


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("acme/shop", "https://github.com/acme/shop/blob/abc/a%20b.py#L4-L9"),
        ("git@gitlab.example.org:a/b.git", "https://gitlab.example.org/a/b/-/blob/abc/a%20b.py#L4-9"),
        ("bitbucket.org/a/b", "https://bitbucket.org/a/b/src/abc/a%20b.py#lines-4:9"),
        ("https://example.org/a/b", None),
        ("/srv/github/shop", None),
    ],
)
def test_links(text, link):
    assert parse_repo(text).build_file_link("abc", "a b.py", 4, 9) == link


@pytest.mark.parametrize(
    "start",
    ["", "CI/CD", "and/or", "I/O", "TCP/IP", "read/write", "src/auth.py", "shop/views.py", "/api/users", "24/7", "..."],
)
def test_slashed_words_stay_text(start):
    text = f"{start} is slow".strip()
    assert split_leading_repo(text) == (None, text)


def test_a_leading_repository_is_taken_off(tmp_path):
    assert split_leading_repo("acme/shop add\ncaching") == (Repo(url=SHOP, guessed=True), "add\ncaching")
    assert split_leading_repo(" acme/shop ") == (Repo(url=SHOP), "")
    assert split_leading_repo("github.com/acme/shop, add caching") == (Repo(url=SHOP), "add caching")
    issue = "https://github.com/acme/shop/issues/12 needs a design"
    assert split_leading_repo(issue) == (Repo(url=SHOP), issue)
    local = make_repository(tmp_path / "shop")
    assert split_leading_repo(f"{local} add caching") == (Repo(url=str(local)), "add caching")


@pytest.mark.parametrize(
    ("text", "entry", "admitted"),
    [
        ("acme/shop", "GitHub.com", True),
        ("git@github.com:acme/shop.git", "https://github.com/acme", True),
        ("Acme/shop", "github.com/acme/*", True),
        ("acme-labs/shop", "https://github.com/acme", False),
        ("https://github.com.example.org/acme/shop", "github.com", False),
        ("http://github.com/acme/shop", "github.com", False),
        ("https://example.org:8443/shop", "example.org", False),
        ("https://example.org:8443/shop", "example.org:8443", True),
        ("ssh://git@example.org:2222/shop", "example.org", False),
        ("ssh://git@example.org:2222/shop", "example.org:2222", True),
        ("http://example.org:81/shop", "example.org:81", False),
        ("http://example.org:81/shop", "http://example.org:81", True),
        ("/srv/repos/shop", "/srv/repos", True),
        ("/srv/repos-old/shop", "/srv/repos", False),
        ("/srv/repos/shop", "github.com", False),
    ],
)
def test_only_listed_repositories_may_be_named(text, entry, admitted):
    if admitted:
        assert check_repo_allowed(parse_repo(text), [entry], None) is None
    else:
        with pytest.raises(Problem, match="CODEPLOT_ALLOWED_REPOS"):
            check_repo_allowed(parse_repo(text), [entry], None)


def test_the_default_admits_itself_alone_and_a_symlink_admits_nothing(tmp_path):
    check_repo_allowed(parse_repo("git@github.com:acme/shop.git@v2"), [], parse_repo("acme/shop"))
    with pytest.raises(Problem):
        check_repo_allowed(parse_repo("/srv/shop/private"), [], parse_repo("/srv/shop"))
    (tmp_path / "link").symlink_to(tmp_path.parent)
    with pytest.raises(Problem):
        check_repo_allowed(Repo(url=str(tmp_path / "link")), [str(tmp_path)], None)


@pytest.mark.parametrize("path", ["/etc/passwd", "a/../b", ".git/config", "a/.GIT/x", ".git./x", "a\nb"])
def test_paths_that_lead_elsewhere_are_refused(path):
    with pytest.raises(Problem):
        clean_path(path)


def test_paths_are_normalised():
    assert [clean_path(path) for path in ("./a//b/", ".", ".github/x")] == ["a/b", "", ".github/x"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "latin-1"])
def test_text_is_decoded_and_binary_is_not(codec):
    assert decode("café\r\n".encode(codec)) == "café\r\n"
    assert decode(b"\x89PNG\0\0") is None


@pytest.mark.parametrize(
    "text", ["Redis/Memcached for caching?", "https://acme.atlassian.net/browse/SHOP-4 fix it", "https://notion.so/a/b"]
)
def test_a_choice_of_tools_or_a_link_to_a_ticket_stays_text(text):
    assert split_leading_repo(text) == (None, text)


def test_a_tools_own_repository_is_one():
    assert split_leading_repo("redis/redis add a command")[0].name == "redis/redis"
