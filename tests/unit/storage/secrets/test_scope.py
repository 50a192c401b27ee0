import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.secrets.scope import Scope

ACME = Scope.parse("github.com/acme/*")
words = st.text("abcxyz019-_", min_size=1, max_size=6).map("a".__add__)
hosts = st.lists(words, min_size=2, max_size=3).map(".".join)
paths = st.lists(words, max_size=3).map(tuple)
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("GitHub.com/Acme/", "github.com/acme/*"),
        ("https://github.com:443/acme/shop.git/", "github.com/acme/shop/*"),
        ("git@github.com:acme/shop.git", "github.com/acme/shop/*"),
        ("git.example.com:8443/Team/*", "git.example.com:8443/Team/*"),
        ("git.example.com:22", "git.example.com/*"),
        ("[::1]:8080", "[::1]:8080/*"),
        ("registry.npmjs.org/@acme", "registry.npmjs.org/@acme/*"),
    ],
)
def test_reading(text, written):
    assert str(Scope.parse(text)) == written


@pytest.mark.parametrize("text", ["", "*", "*.example.com", "github.com/ac*", "a.com/x/../y", "a b", "ftp://a.com"])
def test_what_is_no_scope(text):
    with pytest.raises(ValueError, match="scope"):
        Scope.parse(text)


@pytest.mark.parametrize(
    "url",
    [
        "https://GITHUB.com:443/Acme/shop.git/info/refs?service=x",
        "ssh://git@github.com:22/acme/shop",
        "git@github.com:acme/shop.git",
        "https://ana@github.com/acme",
    ],
)
def test_covered(url):
    assert ACME.covers(url)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme-labs/shop",
        "https://github.com.example.org/acme/shop",
        "https://github.com@example.org/acme/shop",
        "https://example.org#@github.com/acme/shop",
        "https://example.org\\@github.com/acme/shop",
        "https://github.com:8443/acme/shop",
        "https://github.com/acme/../other",
        "https://github.com/acme/%2e%2E/other",
        "https://github.com/acme/%252e%252e/other",
        "https://github.com/acme/..%2fother",
        "https://github.com/acme/..;/other",
        "ssh://github.com/acme/x?/../../other",
        "https://github.com/other?/acme",
        "file://github.com/acme/shop",
        "github.com/acme/shop",
    ],
)
def test_not_covered(url):
    assert not ACME.covers(url)


def test_suggestions_and_specificity():
    assert Scope.suggest("git@github.com:acme/shop.git") == ACME
    assert str(Scope.suggest("http://127.0.0.1:8000/shop.git")) == "127.0.0.1:8000/*"
    assert ACME.specificity > Scope.parse("github.com").specificity


@quick
@given(hosts, paths, hosts, paths)
def test_a_scope_covers_its_own_host_and_prefix_and_nothing_else(host, prefix, other, path):
    scope = Scope(host, prefix)
    assert Scope.parse(str(scope)) == scope
    for form in ("https://{}/{}", "ssh://git@{}/{}", "git@{}:{}"):
        assert scope.covers(form.format(host, "/".join(prefix + path)))
        assert scope.covers(form.format(host, "/".join(path))) == (path[: len(prefix)] == prefix)
        assert not scope.covers(form.format(f"{host}.{other}", "/".join(prefix)))


@quick
@given(st.text())
def test_no_text_is_covered_by_accident(text):
    assert not ACME.covers(text)
