"""Uploads in their three steps, and private downloads."""

import asyncio
import mimetypes
from urllib.parse import quote

from aiohttp import web

from tests.fakes.slack.chat import extras, publish
from tests.fakes.slack.content import Attachment, with_ids
from tests.fakes.slack.limits import check_blocks, require
from tests.fakes.slack.methods import Rejected

SIGN_IN_PAGE = "<!DOCTYPE html><html><head><title>Slack</title></head><body>Sign in to Acme</body></html>"


def keep(slack, file):
    file.id = slack.next_id("F")
    file.mimetype = file.mimetype or mimetypes.guess_type(file.name)[0] or "text/plain"
    slack.files[file.id] = file
    return file


def describe(slack, file):
    url = f"{slack.url}/files-pri/{file.id}/{quote(file.name, safe='')}"
    return {
        "id": file.id,
        "name": file.name,
        "title": file.title or file.name,
        "mimetype": file.mimetype,
        "filetype": file.name.rpartition(".")[2],
        "size": file.size or len(file.content),
        "mode": "hosted",
        "url_private": url,
        "url_private_download": url,
        "permalink": f"https://acme.slack.com/files/{file.id}",
    }


def get_upload_url(slack, args):
    require(int(args["length"]) > 0, "the file is empty", "invalid_arguments")
    file = keep(slack, Attachment(args["filename"], None, size=int(args["length"])))
    return {"file_id": file.id, "upload_url": f"{slack.url}/upload/{file.id}"}


async def upload(slack, request):
    file = slack.files[request.match_info["id"]]
    if request.content_type == "multipart/form-data":
        file.content = bytes(await (await (await request.multipart()).next()).read())
    else:
        file.content = await request.read()
    slack.record("upload", {"filename": file.name, "content": file.content.decode(errors="replace")})
    if len(file.content) != file.size:
        slack.violations.append(f"upload: {file.name} has {len(file.content)} bytes, not the {file.size} announced")
    return web.Response(text=f"OK - {len(file.content)}")


def complete_upload(slack, args):
    channel = slack.joined(args["channel_id"]) if "channel_id" in args else None
    check_blocks(args.get("blocks", []))
    described = []
    for entry in args["files"]:
        file = slack.files.get(entry["id"])
        require(file and file.content is not None, f"nothing was uploaded as {entry['id']}", "file_not_found")
        if file.title is not None:  # Two replicas that race rely on this, so it is nobody's fault.
            raise Rejected("file_not_found")
        file.title = entry.get("title") or file.name
        described.append(describe(slack, file))
    if channel:
        content = {"text": args.get("initial_comment", ""), "blocks": with_ids(args.get("blocks", [])), **extras(args)}
        content |= {"files": described, "upload": True}
        if channel.archived or channel.restriction:
            raise Rejected("posting_to_channel_denied")
        asyncio.get_running_loop().call_later(slack.share_delay, share, slack, channel, content, args.get("thread_ts"))
    return {"files": described}


def share(slack, channel, content, thread_ts):
    posted = publish(slack, channel, content, thread_ts)
    reach = "public" if channel.kind == "public_channel" else "private"
    for file in content["files"]:
        slack.files[file["id"]].shares = {reach: {channel.id: [{"ts": posted["ts"], "thread_ts": thread_ts}]}}


def info(slack, args):
    if args["file"] not in slack.files:
        raise Rejected("file_not_found")
    file = slack.files[args["file"]]
    return {"file": {**describe(slack, file), "shares": file.shares}}


async def download(slack, request):
    file = slack.files.get(request.match_info["id"])
    slack.record("download", {"file": request.match_info["id"]})
    if not file:
        raise web.HTTPNotFound
    if file.redirect and "origin" not in request.query:
        raise web.HTTPFound(f"{file.redirect}{request.path}?origin")
    allowed = request.headers.get("Authorization") == f"Bearer {slack.bot_token}" and "files:read" in slack.scopes
    if file.signed_out or not allowed:
        return web.Response(text=SIGN_IN_PAGE, content_type="text/html")
    return web.Response(body=file.content, content_type=file.mimetype)


HANDLERS = {
    "files.getUploadURLExternal": get_upload_url,
    "files.completeUploadExternal": complete_upload,
    "files.info": info,
}
