"""A small package registry on loopback: a Python index (PEP 503 and 691) under /simple/, and npm's under /npm/.

Its files are on a second server, as those of the public ones are.
"""

import base64
import hashlib
import io
import json
import tarfile
import zipfile

from aiohttp import web

from tests.fakes.loopback import listen

JSON_INDEX = "application/vnd.pypi.simple.v1+json"


def wheel(name, files):
    info = f"{name}-1.0.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return data.getvalue()


def tarball(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        for path, content in files.items():
            content = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


class FakeRegistry:
    def __init__(self, token=None, *, speaks_json=True):
        self.token, self.speaks_json = token, speaks_json
        self.files, self.manifests = {}, {}
        self.requests, self.file_requests = [], []
        self.redirect_to = None

    async def __aenter__(self):
        index, store = web.Application(), web.Application()
        index.router.add_route("*", "/{path:.*}", self._index)
        store.router.add_route("*", "/{name:.*}", self._store)
        (self._one, self.url), (self._two, self.files_url) = await listen(index), await listen(store)
        return self

    async def __aexit__(self, *error):
        await self._one.cleanup()
        await self._two.cleanup()

    @property
    def settings(self):
        return {
            "CODEPLOT_PYTHON_INDEX": f"{self.url}/simple",
            "CODEPLOT_NPM_REGISTRY": f"{self.url}/npm/",
            "CODEPLOT_FETCH_HOSTS": self.files_url,
        }

    def add_wheel(self, name, files):
        """Returns its hash."""
        data = self.files[f"{name}-1.0-py3-none-any.whl"] = wheel(name, files)
        return hashlib.sha256(data).hexdigest()

    def add_npm(self, name, files, **manifest):
        """Returns its `integrity`."""
        manifest = {"name": name, "version": "1.0.0", **manifest}
        return self.add_npm_tarball(tarball({"package.json": json.dumps(manifest), **files}))["dist"]["integrity"]

    def add_npm_tarball(self, data):
        """Returns its manifest."""
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            manifest = json.load(archive.extractfile("package/package.json"))
        name = manifest["name"]
        file = f"{name.rpartition('/')[2]}-{manifest['version']}.tgz"
        self.files[file] = data
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        manifest["dist"] = {"tarball": f"{self.url}/npm/{name}/-/{file}", "integrity": integrity}
        self.manifests[name] = manifest
        return manifest

    async def _index(self, request):
        self.requests.append(request)
        basic = base64.b64encode(f"__token__:{self.token}".encode()).decode()
        expected = f"Bearer {self.token}" if request.path.startswith("/npm/") else f"Basic {basic}"
        if self.token and request.headers.get("Authorization") != expected:
            raise web.HTTPUnauthorized(text=f"Not accepted: {request.headers.get('Authorization')}")
        match request.path.strip("/").split("/"):
            case ["simple", name]:
                return self._project(request, name)
            case ["npm", *_, "-", file]:
                raise web.HTTPFound(self.redirect_to or f"{self.files_url}/{file}")
            case ["npm", *name] if manifest := self.manifests.get("/".join(name)):
                version = manifest["version"]
                page = {"name": manifest["name"], "dist-tags": {"latest": version}, "versions": {version: manifest}}
                return web.json_response(page | {"time": {version: "2020-01-01T00:00:00.000Z"}})
            case ["npm", *name, version] if self.manifests.get("/".join(name), {}).get("version") == version:
                return web.json_response(self.manifests["/".join(name)])
        raise web.HTTPNotFound

    def _project(self, request, name):
        files = [
            {
                "filename": file,
                "url": f"{self.files_url}/{file}",
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
            }
            for file, data in self.files.items()
            if file.startswith(f"{name.replace('-', '_')}-") and not file.endswith(".tgz")
        ]
        if not files:
            raise web.HTTPNotFound
        if self.speaks_json and JSON_INDEX in request.headers.get("Accept", ""):
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": files}
            return web.json_response(page, content_type=JSON_INDEX)
        links = [f'<a href="{each["url"]}#sha256={each["hashes"]["sha256"]}">{each["filename"]}</a>' for each in files]
        return web.Response(text=f"<!DOCTYPE html><html><body>{''.join(links)}</body></html>", content_type="text/html")

    async def _store(self, request):
        self.file_requests.append(request)
        if request.match_info["name"] not in self.files:
            raise web.HTTPNotFound
        return web.Response(body=self.files[request.match_info["name"]])
