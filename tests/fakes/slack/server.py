"""The fake Slack: one workspace with one app installed."""

import itertools
import json
import time
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.fakes.loopback import listen
from tests.fakes.slack.delivery import Delivery, Receipt
from tests.fakes.slack.faults import Faults
from tests.fakes.slack.methods import Rejected
from tests.fakes.slack.people import Person
from tests.fakes.slack.web_api import application
from tests.fakes.slack.workspace import APP, BOT_USER, CHANNEL_TYPES, TEAM, Channel

MANIFEST = yaml.safe_load((Path(__file__).parents[3] / "manifest.yml").read_text())


@dataclass
class Call:
    method: str
    args: dict
    at: float = field(default_factory=time.monotonic)
    error: str | None = None


class FakeSlack:
    bot_token = "xoxb-1000-2000-fakebottoken"
    app_token = "xapp-1-A0CODEPLOT-3000-fakeapptoken"
    signing_secret = "0123456789abcdef0123456789abcdef"
    team_id, bot_user_id, mention = TEAM, BOT_USER, f"<@{BOT_USER}>"
    manifest = MANIFEST

    def __init__(self):
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.violations, self.calls = [], []
        self.faults = Faults(self.violations)
        self.recording = self.echoing = True
        self.page_size, self.trigger_life, self.stream_life = 1000, 3.0, 300.0
        self.people, self.channels, self.names = {}, {}, {BOT_USER: "Codeplot"}
        self.files, self.views, self.streams, self.triggers, self.response_urls = {}, {}, {}, {}, {}
        self.deleted = set()
        self.statuses = {}  # By channel id and thread ts.
        self.share_delay = 0.02  # Seconds from an upload's return to its message.
        self._ids, self._last_ts = itertools.count(1), 0
        self.ana, self.ben, self.cy = (self.add_person(name) for name in ("Ana", "Ben", "Cy"))
        self.admin = self.add_person("Dara", is_admin=True)
        self.guest = self.add_person("Gus", is_restricted=True)
        self.outsider = self.add_person("Olga", team_id="T0PARTNER")
        staff = [self.ana, self.ben, self.cy, self.admin]
        self.general = self.add_channel("general", [*staff, self.guest])
        self.private = self.add_channel("leads", [self.ana, self.admin], private=True)
        self.shared = self.add_channel("partners", [*staff, self.outsider], shared=True)
        self.unjoined = self.add_channel("random", staff, with_bot=False)

    async def __aenter__(self):
        self.delivery = Delivery(self)
        self._runner, self.url = await listen(application(self))
        self.api_url = f"{self.url}/api/"
        return self

    async def __aexit__(self, *exception):
        await self.delivery.close()
        await self._runner.cleanup()

    def add_person(self, name, **traits):
        person = Person(self, f"U0{name.upper()}", name, **traits)
        self.people[person.id], self.names[person.id] = person, name
        return person

    def add_channel(self, name, people=None, *, private=False, shared=False, with_bot=True, kind=None):
        kind = kind or ("private_channel" if private else "public_channel")
        members = {person.id for person in people} if people else set(self.general.members) - {BOT_USER}
        members |= {BOT_USER} if with_bot else set()
        channel = Channel(self, self.next_id("D" if kind == "im" else "C"), name, kind, members, shared)
        self.channels[channel.id], self.names[channel.id] = channel, name
        return channel

    async def change_channel_id(self, channel):
        """Give a private channel a new id, as Slack does when someone begins to share it. The old one is not found."""
        old_id = channel.id
        channel.id = self.next_id("C")
        self.channels[channel.id], self.names[channel.id] = channel, channel.name
        self.channels[old_id] = Channel(self, old_id, channel.name, channel.kind, ())
        event = {"type": "channel_id_changed", "old_channel_id": old_id, "new_channel_id": channel.id}
        assert event["type"] in self.manifest["settings"]["event_subscriptions"]["bot_events"]
        return await self.delivery.send(self.event(event | {"event_ts": self.next_ts()}))

    def next_id(self, prefix):
        return f"{prefix}{next(self._ids):08d}"

    def next_ts(self):
        self._last_ts = max(self._last_ts + 1, time.time_ns() // 1000)
        return f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06d}"

    def skip(self, seconds):
        """Later messages are stamped as if so much time had passed."""
        self._last_ts += seconds * 10**6

    def visible(self, channel_id):
        channel = self.channels.get(channel_id)
        if not channel or not (channel.has_bot or channel.kind == "public_channel"):
            raise Rejected("channel_not_found", None if channel else f"there never was a channel {channel_id!r}")
        return channel

    def joined(self, channel_id):
        channel = self.visible(channel_id)
        if not channel.has_bot:
            raise Rejected("not_in_channel")
        return channel

    def delete(self, message):
        message.channel.remove(message)
        self.deleted.add((message.channel.id, message.ts))

    def event(self, event, channel=None):
        """An event in its wrapper, ready to be delivered."""
        if channel:
            event = {"type": "message", **event, "channel": channel.id, "event_ts": event["ts"]}
            if event["type"] == "message":
                event["channel_type"] = CHANNEL_TYPES[channel.kind]
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event": event,
            "event_id": self.next_id("Ev"),
            "event_time": int(time.time()),
            "authorizations": [{"enterprise_id": None, "team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
            "is_ext_shared_channel": bool(channel and channel.shared),
        }
        return Receipt("events_api", payload)

    def echo(self, channel, event):
        if self.echoing:
            self.delivery.send_later(self.event(event, channel))

    async def redeliver(self, receipt):
        """Send the same payload again, marked as a retry."""
        again = Receipt(receipt.kind, receipt.payload, attempt=receipt.attempt + 1, message=receipt.message)
        return await self.delivery.send(again)

    @property
    def connections(self):
        """The Socket Mode connections that work."""
        return [connection for connection in self.delivery.connections if not connection.dead]

    def deaden_sockets(self):
        """Leave each socket open, but send nothing more on it: no events, no pongs."""
        for connection in self.delivery.connections:
            connection.dead = True

    async def refresh_sockets(self):
        """Ask the bot to reconnect, as Slack does every few hours."""
        for connection in self.connections:
            await connection.socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    def record(self, method, args):
        call = Call(method, args)
        if self.recording:
            self.calls.append(call)
        return call

    def calls_to(self, method):
        return [call for call in self.calls if call.method == method]

    def everything_sent(self):
        """Every call, upload and ack of the bot, to search for what must never reach Slack."""
        return "\n".join(f"{call.method} {json.dumps(call.args, ensure_ascii=False)}" for call in self.calls)

    def explain(self, problem, shown):
        violations = ["Violations:", *self.violations] if self.violations else []
        return "\n".join([f"{problem}. There is:", *(map(repr, shown) if shown else ["nothing"]), *violations])
