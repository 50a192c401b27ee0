"""Web fetch and the address guard behind a real proxy, and the ways in which people write the variables."""

import os
from types import SimpleNamespace

import httpx
import httpx2
import pytest
from aiohttp import web

from bot import network as outbound
from bot.errors import Problem
from bot.settings import sources
from bot.settings.schema import BadSetting
from bot.web_fetch import fetch_page, is_public_address
from tests.fakes.loopback import listen
from tests.fakes.proxy import PASSWORD

# Two spellings of the test's own address, so that even a broken guard reaches nothing else. One passes for public.
PUBLIC = "127.0.0.1"
PRIVATE = "::ffff:127.0.0.1"
ADDRESSES = {"docs.test": [PUBLIC], "inner.test": [PRIVATE], "mixed.test": [PUBLIC, PRIVATE]}


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
async def site(network, monkeypatch):
    """One server under the names in ADDRESSES, and under unknown.test, which only the proxy can find."""
    monkeypatch.setattr("bot.web_fetch.is_public_address", lambda address: address == PUBLIC)

    async def answer(request):
        if "to" in request.query:
            raise web.HTTPFound(request.query["to"])
        return web.Response(text=f"{request.url.host} {request.headers.get('Proxy-Authorization')}")

    async def resolver(host, port):
        return ADDRESSES.get(host, [])

    async def header_for(url):
        return {}

    async def get(url, *listed):
        url = url.replace(".test/", f".test:{port}/")
        return (await fetch_page(url, listed_hosts=listed, header_for=header_for, resolver=resolver)).text

    app = web.Application()
    app.router.add_get("/", answer)
    runner, url = await listen(app)
    port = url.rpartition(":")[2]
    for name in (*ADDRESSES, "unknown.test"):
        network.publish(name, url)
    yield SimpleNamespace(get=get, port=port)
    await runner.cleanup()


async def test_a_page_is_fetched_through_the_proxy(site, network):
    assert await site.get("https://docs.test/") == "docs.test None"
    assert await site.get("https://unknown.test/", "unknown.test") == "unknown.test None"
    assert await site.get("http://inner.test/", "inner.test") == "inner.test None"
    assert network.asked == ["docs.test", "unknown.test", "inner.test"]


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("https://inner.test/", "private network"),
        ("http://inner.test/", "private network"),
        ("https://mixed.test/", "private network"),
        ("https://unknown.test/", "not found.*CODEPLOT_FETCH_HOSTS"),
        ("http://docs.test/", "Use https://"),
    ],
)
async def test_the_proxy_is_not_asked_for_a_refused_address_even_after_a_redirect(site, network, url, complaint):
    for attempt in (url, f"https://docs.test/?to={url}"):
        with pytest.raises(Problem, match=complaint):
            await site.get(attempt)
    assert network.asked == ["docs.test"]


@pytest.mark.parametrize("exceptions", ["inner.test", "localhost, *.test", ".test;fd00::/8", "a,*", "INNER.test:{}"])
async def test_a_host_in_no_proxy_is_reached_directly_and_still_guarded(site, network, monkeypatch, exceptions):
    monkeypatch.setenv("NO_PROXY", exceptions.format(site.port))
    monkeypatch.setitem(ADDRESSES, "inner.test", ["127.0.0.1"])
    monkeypatch.setattr("bot.web_fetch.is_public_address", is_public_address)
    sources.load()
    assert "inner.test" in await site.get("http://inner.test/", "inner.test")
    with pytest.raises(Problem, match="private network"):
        await site.get("http://inner.test/")
    assert network.asked == []


async def test_a_wrong_password_and_an_unknown_authority_are_named(site, network, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", network.url.replace(PASSWORD, "mistyped-password"))
    with pytest.raises(Problem, match="the proxy refused") as caught:
        await site.get("https://docs.test/")
    assert "mistyped" not in str(caught.value)
    monkeypatch.setenv("HTTPS_PROXY", network.url)
    monkeypatch.delenv("SSL_CERT_FILE")
    outbound.load_tls_context.cache_clear()
    with pytest.raises(Problem, match="not trusted; SSL_CERT_FILE"):
        await site.get("https://docs.test/")
    for content in (b"0\x82\x01 in DER format", b""):
        network.certificate.write_bytes(content)
        monkeypatch.setenv("SSL_CERT_FILE", str(network.certificate))
        outbound.load_tls_context.cache_clear()
        with pytest.raises(Problem, match="PEM format"):
            await site.get("https://docs.test/")


@pytest.mark.parametrize(
    "variables",
    [
        {"HTTPS_PROXY": "proxy.test:3128"},
        {"HTTPS_PROXY": '"http://proxy.test:3128" '},
        {"https_proxy": "http://proxy.test:3128", "HTTPS_PROXY": "http://old.test"},
        {"ALL_PROXY": "http://proxy.test:3128"},
        {"HTTPS_PROXY": "proxy.test:3128", "HTTP_PROXY": "proxy.test:3128", "all_proxy": "socks5://proxy.test:1080"},
    ],
)
def test_each_way_to_name_a_proxy_reads_the_same(monkeypatch, variables):
    for name, value in (variables | {"NO_PROXY": "*.corp.test, [::1] fd00::/8,10.0.0.0/8"}).items():
        monkeypatch.setenv(name, value)
    assert sources.load().warnings == []
    assert outbound.find_proxy("wss://slack.test/link") == "http://proxy.test:3128"
    for direct in ("https://corp.test", "https://git.corp.test:8443/a", "https://[::1]:8443/"):
        assert outbound.find_proxy(direct) is None
    for library in (httpx, httpx2):
        library.Client().close()  # Each reads the variables here, and raises at what it does not know.


@pytest.mark.parametrize(
    "address", ["http://me:hunter#22@proxy.test", "me:12/hunter@proxy.test", "http://", "hunter:port"]
)
def test_a_malformed_proxy_is_named_without_its_password(monkeypatch, address):
    monkeypatch.setenv("HTTPS_PROXY", address)
    with pytest.raises(BadSetting, match="HTTPS_PROXY must look like") as caught:
        sources.load()
    assert "hunter" not in str(caught.value)


def test_the_variables_may_stand_in_a_settings_file_but_not_in_another_projects(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(f"https_proxy=http://me:{PASSWORD}@proxy.test\nCURL_CA_BUNDLE=company.pem\n")
    sources.load(terminal=True)
    assert outbound.find_proxy("https://slack.test") is None
    assert PASSWORD in sources.load().list_secrets()
    assert os.environ["SSL_CERT_FILE"] == os.environ["NODE_EXTRA_CA_CERTS"] == str(tmp_path / "company.pem")
    os.environ["https_proxy"] = "socks5://proxy.test:1080"
    assert "SOCKS" in sources.load().warnings[0]
