"""The operator's Python index in the forms that Poetry asks for. No setting can point Poetry at another index."""

import re

from aiohttp import web

from bot.sandbox.installs.package_files import IndexPage, parse_python_version

_PATH = re.compile(r".*/(?:simple/(\w[\w.-]{0,200})/|pypi/(\w[\w.-]{0,200})/([\w.!+-]{1,100})/json)")


def parse_poetry_request(request: web.BaseRequest) -> tuple[str, str] | None:
    """Return the project and the version, if any, that Poetry asks about. Returns None for any other request."""
    found = _PATH.fullmatch(request.url.path[-500:])
    if found is None or not request.headers.get("User-Agent", "").startswith("poetry/"):
        return None
    return found[1] or found[2], found[3] or ""


def build_poetry_answer(page: IndexPage, project: str, version: str) -> web.Response:
    """Describe all of a project's files (PEP 691), or one version's as Warehouse's JSON API does."""
    if not version:
        versions = {parse_python_version(file["filename"]) for file in page.files} - {""}
        listing = {"meta": {"api-version": "1.1"}, "name": project, "versions": sorted(versions), "files": page.files}
        return web.json_response(listing, content_type="application/vnd.pypi.simple.v1+json")
    files = [file for file in page.files if parse_python_version(file["filename"]) == version]
    urls = [
        {
            **file,
            "packagetype": "bdist_wheel" if file["filename"].endswith(".whl") else "sdist",
            "digests": file["hashes"],
        }
        for file in files
        if "sha256" in file["hashes"]
    ]
    if not urls:
        raise web.HTTPNotFound
    # With no `requires_dist`, Poetry reads the dependencies from the files themselves.
    info = {"name": project, "version": version, "summary": "", "requires_dist": None}
    return web.json_response({"info": {**info, "requires_python": files[0].get("requires-python")}, "urls": urls})
