"""Getting events, commands and interactions to the bot: over a socket, or by signed HTTP."""

import asyncio
import json
import random
import time
import uuid
from dataclasses import dataclass, field
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

from tests.fakes.slack.workspace import APP


@dataclass
class Receipt:
    """How the bot took one action."""

    kind: str
    payload: dict
    acked: bool = False
    seconds: float | None = None
    body: dict = field(default_factory=dict)
    attempt: int = 0
    message: object = None  # What the person posted.
    errors: dict = field(default_factory=dict)  # A modal's errors, by the label of the input.

    in_time = property(lambda self: self.acked and self.seconds < 3)
    response_action = property(lambda self: self.body.get("response_action"))
    thread = property(lambda self: self.message.thread)
    ts = property(lambda self: self.message.ts)


@dataclass(eq=False)
class Connection:
    socket: web.WebSocketResponse
    dead: bool = False
    awaited: dict = field(default_factory=dict)


class Delivery:
    def __init__(self, slack):
        self.slack = slack
        self.connections = []
        self.endpoints = []
        self.ack_timeout = 10.0  # Longer than Slack's 3 s, so that a busy machine fails only tests of `in_time`.
        self._choose = random.Random(0).choice
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, force_close=True))
        self._background = set()

    async def close(self):
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        await self._http.close()

    async def accept(self, request):
        if len(self.connections) >= 10:
            self.slack.violations.append("Socket Mode: more than 10 connections")
            raise web.HTTPTooManyRequests
        connection = Connection(web.WebSocketResponse(autoping=False, max_msg_size=0))
        await connection.socket.prepare(request)
        self.connections.append(connection)
        try:
            hello = {"type": "hello", "num_connections": len(self.connections), "connection_info": {"app_id": APP}}
            await connection.socket.send_json(hello)
            async for frame in connection.socket:
                if connection.dead:
                    continue
                if frame.type == aiohttp.WSMsgType.PING:
                    await connection.socket.pong(frame.data)
                elif frame.type == aiohttp.WSMsgType.TEXT:
                    ack = frame.json()
                    if (waiter := connection.awaited.pop(ack.get("envelope_id"), None)) and not waiter.done():
                        waiter.set_result(ack.get("payload") or {})
        except ConnectionError:
            pass  # The bot was killed between a ping and its pong.
        finally:
            self.connections.remove(connection)
            for waiter in connection.awaited.values():
                if not waiter.done():
                    waiter.set_result(None)
        return connection.socket

    def send_later(self, receipt):
        task = asyncio.create_task(self.send(receipt))
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def send(self, receipt):
        targets = self.connections + self.endpoints
        if not targets:
            return receipt
        target, began = self._choose(targets), time.monotonic()
        route = self._by_socket if isinstance(target, Connection) else self._by_http
        try:
            async with asyncio.timeout(self.ack_timeout):
                body = await route(target, receipt)
        except (TimeoutError, ConnectionError, aiohttp.ClientError):
            body = None
        if body is not None:
            receipt.acked, receipt.seconds, receipt.body = True, time.monotonic() - began, body
            if body:
                self.slack.record("ack", body)
        return receipt

    async def _by_socket(self, connection, receipt):
        if connection.dead:
            return None
        envelope = {"envelope_id": str(uuid.uuid4()), "type": receipt.kind, "payload": receipt.payload}
        envelope["accepts_response_payload"] = receipt.kind != "events_api"
        if receipt.kind == "events_api":
            envelope.update(retry_attempt=receipt.attempt, retry_reason="timeout" if receipt.attempt else "")
        connection.awaited[envelope["envelope_id"]] = waiter = asyncio.get_running_loop().create_future()
        await connection.socket.send_json(envelope)
        return await waiter

    async def _by_http(self, url, receipt):
        if receipt.kind == "events_api":
            body, content_type = json.dumps(receipt.payload), "application/json"
        else:
            form = receipt.payload if receipt.kind == "slash_commands" else {"payload": json.dumps(receipt.payload)}
            body, content_type = urlencode(form), "application/x-www-form-urlencoded"
        now = str(int(time.time()))
        signature = SignatureVerifier(self.slack.signing_secret).generate_signature(timestamp=now, body=body)
        headers = {"Content-Type": content_type, "X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature}
        if receipt.attempt:
            headers.update({"X-Slack-Retry-Num": str(receipt.attempt), "X-Slack-Retry-Reason": "http_timeout"})
        async with self._http.post(url, data=body, headers=headers) as response:
            text = await response.text()
        if response.status != 200:
            return None
        return json.loads(text) if text.startswith("{") else {"text": text} if text else {}
