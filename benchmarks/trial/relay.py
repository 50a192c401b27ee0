"""Play one part of the trial by hand, or have another model play it. This file needs only Python's own library.

    python relay.py next FOLDER [--cases a,b]     wait for requests, and print what is new in them
    python relay.py reply FOLDER ID < blocks      answer one, and go on as `next` does

A reply is JSON: a content block or a list of them. `{"name": …, "input": {…}}` calls a tool, and a string is text.

The folder of a part holds `cases.json`, an `ID.request` while that waits, its `ID.reply`, a `CASE.finished` once a case
needs the part no more, and for each choice of cases a `.player` file that says what its player has been shown.
"""

import argparse
import contextlib
import hashlib
import json
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
PAGE_CHARACTERS = 27_000
POLL_SECONDS = 0.5


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(path: Path, value: object) -> None:
    """Write JSON so that a reader never sees half of it."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(json.dumps(value), encoding="utf-8")
    draft.rename(path)


def render_content(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    lines = []
    for block in content:
        if block["type"] == "text":
            lines.append(block["text"])
        elif block["type"] == "tool_use":
            lines.append(f"{block['name']}({json.dumps(block['input'], ensure_ascii=False)})")
        elif block["type"] == "tool_result":
            label = "[tool error]" if block.get("is_error") else "[tool result]"
            lines.append(f"{label}\n{render_content(block.get('content', ''))}")
        elif block["type"] != "thinking":
            lines.append(f"[{block['type']}]")
    return "\n".join(lines)


def hash_texts(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


class Player:
    """Whoever plays some cases of one part, and what they have been shown."""

    def __init__(self, folder: Path, cases: list[str], *, forget: bool = False) -> None:
        self.folder = folder
        self.cases = cases
        self.path = folder / f"{hash_texts(*sorted(cases))}.player"
        self.seen: dict[str, str] = {}  # The hash of a text, and the request that last held it.
        self.requests: list[str] = []
        self.unread = ""
        if self.path.exists() and not forget:
            stored = read_json(self.path)
            self.seen = stored["seen"]
            self.requests = stored["requests"]
            self.unread = stored["unread"]

    def save(self) -> None:
        write_json(
            self.path, {"cases": self.cases, "seen": self.seen, "requests": self.requests, "unread": self.unread}
        )

    def find_waiting(self) -> dict[str, Json]:
        """Give this player's requests that have no reply, by id."""
        waiting = {}
        for path in sorted(self.folder.glob("*.request")):
            is_mine = not self.cases or path.stem.rpartition("-")[0] in self.cases
            if is_mine and not path.with_suffix(".reply").exists():
                with contextlib.suppress(FileNotFoundError):  # It was withdrawn just now.
                    waiting[path.stem] = read_json(path)
        return waiting

    def is_finished(self) -> bool:
        if not (self.folder / "cases.json").exists():
            return False
        running = read_json(self.folder / "cases.json")
        if unknown := set(self.cases) - set(running):
            sys.exit(f"This trial has no case {min(unknown)}. It has {', '.join(running)}.")
        return all((self.folder / f"{case}.finished").exists() for case in self.cases or running)

    def render_request(self, name: str, request: Json) -> str:
        """Give what this player has not seen of a request."""
        body = request["body"]
        parts = [f"======== REQUEST {name} ========"]
        system = body.get("system", [])
        if isinstance(system, str):
            system = [{"text": system}]
        parts += [self._render_once("System prompt", block["text"], name) for block in system]
        tools = [{key: tool[key] for key in tool if key != "cache_control"} for tool in body.get("tools", [])]
        listing = "\n".join(json.dumps(tool, ensure_ascii=False, separators=(",", ":")) for tool in tools)
        parts.append(self._render_once("Tools", listing or "None", name))
        parts += self._render_messages(request["case"], body["messages"], name)
        parts.append(f"======== END OF {name} ========\n")
        return "\n\n".join(parts)

    def _render_once(self, title: str, text: str, name: str) -> str:
        key = hash_texts(text)
        if key in self.seen:
            return f"({title}: as in {self.seen[key]})"
        self.seen[key] = name
        return f"## {title}\n{text}"

    def _render_messages(self, case: str, messages: list[Json], name: str) -> list[str]:
        """Give the messages after the longest beginning that an earlier request had, less the player's own reply."""
        key = case
        parts = []
        earlier = None
        for number, message in enumerate(messages, 1):
            text = render_content(message["content"])
            key = hash_texts(key, message["role"], text)
            is_own_reply = earlier and not parts and message["role"] == "assistant"
            if key in self.seen and number < len(messages):
                earlier = self.seen[key]
            elif not is_own_reply:
                parts.append(f"## {message['role']}\n{text}")
            self.seen[key] = name
        if earlier:
            return [f"(This goes on from {earlier} and your reply to it.)", *parts]
        return ["(This begins a new conversation.)", *parts]

    def print_next(self, wait_seconds: float) -> None:
        """Print one page of what is new, waiting for something if no request is open."""
        deadline = time.monotonic() + wait_seconds
        while not (waiting := self.find_waiting()) and not self.unread:
            if self.is_finished():
                print("finished")
                return
            if time.monotonic() > deadline:
                print("Nothing is waiting yet. Run `next` again.")
                return
            time.sleep(POLL_SECONDS)
        for name, request in waiting.items():
            # One request at a time keeps each on a page of its own, and the player's mind on one conversation.
            if not self.unread and not set(waiting) & set(self.requests):
                self.unread = self.render_request(name, request)
                self.requests.append(name)
        print(self._take_page())
        self.save()
        if self.unread:
            print(f"[{len(self.unread):,} more characters. Run `next` again before you reply.]")
        else:
            print(f"Waiting for your reply: {', '.join(name for name in waiting if name in self.requests)}")

    def _take_page(self) -> str:
        end = len(self.unread)
        if end > PAGE_CHARACTERS:
            end = self.unread.rfind("\n", PAGE_CHARACTERS // 2, PAGE_CHARACTERS) + 1 or PAGE_CHARACTERS
        page = self.unread[:end]
        self.unread = self.unread[end:]
        return page


def parse_blocks(text: str) -> list[Json]:
    try:
        given = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        near = text[max(0, error.pos - 60) : error.pos + 30]
        sys.exit(f"Nothing was sent: that is not JSON. {error}, near {near!r}")
    if not isinstance(given, list):
        given = [given]
    if not given:
        sys.exit("Nothing was sent: a reply needs at least one block.")
    return [parse_block(block) for block in given]


def parse_block(block: object) -> Json:
    match block:
        case str(text) | {"text": str(text)} if text.strip():
            return {"type": "text", "text": text}
        case {"name": str(name), "input": dict(arguments)}:
            return {"type": "tool_use", "name": name, "input": arguments}
    sys.exit(f'Nothing was sent: a block is "some text" or {{"name": "a_tool", "input": {{…}}}}, not {block!r:.200}')


def send_reply(folder: Path, name: str, text: str) -> Player:
    """Answer a request, and give the player who was shown it."""
    players = (Player(folder, read_json(path)["cases"]) for path in folder.glob("*.player"))
    player = next((each for each in players if name in each.requests), None)
    if player is None:
        sys.exit(f"Nothing was sent: `next` has shown no request {name} in {folder}.")
    blocks = parse_blocks(text)
    if name in player.find_waiting():
        write_json(folder / f"{name}.reply", blocks)
    else:
        print(f"{name} needs no reply any more.")
    player.unread = ""
    player.save()
    return player


def main() -> None:
    parser = argparse.ArgumentParser(prog="relay", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    waiting = commands.add_parser("next")
    replying = commands.add_parser("reply")
    for command in (waiting, replying):
        command.add_argument("folder", type=Path)
        command.add_argument("--wait", type=float, default=480, help="seconds to wait for a request")
    waiting.add_argument("--cases", default="", help="those that you play, with commas; by default all")
    waiting.add_argument("--fresh", action="store_true", help="show everything again, to a player who takes over")
    replying.add_argument("id")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        sys.exit(f"There is no folder {arguments.folder}. The trial makes it as it starts.")
    if arguments.command == "reply":
        player = send_reply(arguments.folder, arguments.id, sys.stdin.read())
    else:
        player = Player(arguments.folder, arguments.cases.replace(",", " ").split(), forget=arguments.fresh)
        player.save()
    player.print_next(arguments.wait)


if __name__ == "__main__":
    main()
