import asyncio
import gzip
from types import SimpleNamespace

import pytest
from aiohttp import web

from bot.errors import Problem
from bot.web_fetch import MAX_PAGE_BYTES, Unauthorized, fetch_page, is_public_address
from tests.fakes.loopback import free_port, listen


@pytest.fixture
async def site():
    """One loopback server under every name. `docs.test` and `cdn.test` are listed, and the first has a token."""
    pages, seen, looked_up = {}, [], []

    async def answer(request):
        seen.append((request.url.host, request.headers.get("Authorization"), request.headers.get("Cookie")))
        return web.Response(**pages[request.path]) if request.path in pages else await asyncio.Event().wait()

    async def resolver(host, port):
        looked_up.append(host)
        return [] if host == "nowhere.test" else ["127.0.0.1"]

    async def header_for(url):
        return {"Authorization": "Bearer hunter22"} if url.startswith("http://docs.test:") else {}

    def get(url="", **options):
        options = {"listed_hosts": ["Docs.test", f"cdn.test:{port}"], **options}
        return fetch_page(
            url or f"http://docs.test:{port}/?key=hunter22", header_for=header_for, resolver=resolver, **options
        )

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    runner, url = await listen(app)
    port = url.rpartition(":")[2]
    yield SimpleNamespace(pages=pages, seen=seen, looked_up=looked_up, get=get, port=port)
    await runner.cleanup()


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            {"text": "<script>x()</script><h1>Cache</h1><a href='/a'>max_age</a>", "content_type": "text/html"},
            "# Cache\n\n[max_age](/a)",
        ),
        ({"body": '<meta charset="koi8-r">кэш'.encode("koi8-r"), "content_type": "text/html"}, "кэш"),
        ({"body": "café".encode("cp1252"), "content_type": "text/plain"}, "café"),
        ({"body": "“a”".encode("cp1252"), "content_type": "text/plain", "charset": "iso-8859-1"}, "“a”"),
        (
            {"text": "<div></div><script>draw()</script>", "content_type": "text/html"},
            "(This page has no text. It may be drawn by JavaScript, which is not run.)",
        ),
        ({"text": '{"a": "<b>"}', "content_type": "application/json"}, '{"a": "<b>"}'),
        ({"body": gzip.compress(b"packed"), "headers": {"Content-Encoding": "gzip"}}, "packed"),
    ],
)
async def test_pages_become_text(site, page, text):
    site.pages["/"] = page
    assert (await site.get()).text == text


async def test_each_hop_is_resolved_once_and_gets_only_its_own_credential(site):
    moved = f"http://cdn.test:{site.port}/moved"
    site.pages["/"] = {"status": 302, "headers": {"Location": moved, "Set-Cookie": "id=1"}}
    site.pages["/moved"] = {"text": "here"}
    assert (await site.get()).url == moved
    assert site.seen == [("docs.test", "Bearer hunter22", None), ("cdn.test", None, None)]
    assert site.looked_up == ["docs.test", "cdn.test"]


async def test_an_unlisted_private_host_is_refused_at_first_and_after_a_redirect(site):
    inner = f"http://inner.test:{site.port}/"
    site.pages["/"] = {"status": 302, "headers": {"Location": inner}}
    for attempt in (site.get(inner), site.get(listed_hosts=["docs.test:1"]), site.get()):
        with pytest.raises(Problem, match="private network"):
            await attempt
    assert [host for host, *_ in site.seen] == ["docs.test"]


def test_which_addresses_are_public():
    private = ["127.0.0.1", "10.0.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "192.0.0.100", "::1"]
    private += ["fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"]
    public = ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]
    assert [address for address in private + public if is_public_address(address)] == public


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("ftp://docs.test/a", "Only well-formed"),
        ("docs.test/a", "Only well-formed"),
        ("http://docs.test:port/", "Only well-formed"),
        ("http://docs.test:99999/", "Only well-formed"),
        ("http://ana:hunter22@docs.test/", "user name or password"),
        ("http://nowhere.test/", "was not found"),
    ],
)
async def test_bad_addresses(site, url, complaint):
    with pytest.raises(Problem, match=complaint):
        await site.get(url)


@pytest.mark.parametrize(
    ("page", "kind", "complaint"),
    [
        ({"status": 401}, Unauthorized, "HTTP 401"),
        ({"status": 403, "headers": {"X-RateLimit-Remaining": "59"}}, Unauthorized, "HTTP 403"),
        ({"status": 403, "headers": {"X-RateLimit-Remaining": "0"}}, Problem, "limiting the rate"),
        ({"status": 403, "text": "You exceeded a secondary rate limit"}, Problem, "limiting the rate"),
        ({"status": 429}, Problem, "limiting the rate"),
        ({"status": 404}, Problem, "404 Not Found"),
        ({"status": 302, "headers": {"Location": "/"}}, Problem, "redirects more than"),
        ({"body": b"x" * (MAX_PAGE_BYTES + 1)}, Problem, "2 MB"),
        (
            {"body": gzip.compress(b"x" * (MAX_PAGE_BYTES + 1)), "headers": {"Content-Encoding": "gzip"}},
            Problem,
            "2 MB",
        ),
        ({"body": b"not gzip", "headers": {"Content-Encoding": "gzip"}}, Problem, "could not be loaded"),
        ({"body": b"\x89PNG\0"}, Problem, "not text"),
    ],
)
async def test_failures_are_told_apart(site, page, kind, complaint):
    site.pages["/"] = page
    with pytest.raises(Problem, match=complaint) as caught:
        await site.get()
    assert type(caught.value) is kind
    assert "hunter22" not in str(caught.value)


async def test_a_silent_or_absent_server(site):
    with pytest.raises(Problem, match="did not load within"):
        await site.get(timeout=0.1)
    with pytest.raises(Problem, match="could not be loaded"):
        await site.get(f"http://docs.test:{free_port()}/")
