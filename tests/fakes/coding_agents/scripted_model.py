"""Runs inside the agent's network namespace: serves a scripted model on loopback, and runs the agent against it.

Its one argument is a file with the script. It writes the model's requests back to that file.
"""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

OUT_OF_STEPS = {"do": "say", "text": "The script has ended."}


def list_parts(step):
    """List what the model does in one answer."""
    return step.get("steps", [step])


def build_claude_block(step):
    """Build the start of one block of an answer, and its content."""
    if step["do"] == "say":
        return {"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}
    path = str(Path(step.get("path", "")).absolute())
    calls = {
        "read": ("Read", {"file_path": path}),
        "write": ("Write", {"file_path": path, "content": step.get("text")}),
        "shell": ("Bash", {"command": step.get("command")}),
    }
    name, arguments = calls[step["do"]]
    block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
    return block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}


def build_claude_events(step):
    """Answer in Anthropic's Messages API, with Claude Code's own tools."""
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
    for index, (block, delta) in enumerate(map(build_claude_block, list_parts(step))):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop_reason = "end_turn" if step["do"] == "say" else "tool_use"
    return [
        *events,
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def build_codex_call(step):
    if step["do"] == "write":
        added = "".join(f"+{line}\n" for line in step["text"].splitlines())
        patch = f"*** Begin Patch\n*** Add File: {step['path']}\n{added}*** End Patch"
        return f"tools.apply_patch({json.dumps(patch)})"
    command = step.get("command") or f"sed -n '1,200p' {step['path']}"
    return f"tools.exec_command({json.dumps({'cmd': command})})"


def build_codex_events(step):
    """Answer in OpenAI's Responses API. Codex's one tool, `exec`, takes JavaScript that calls the others."""
    if step["do"] == "say":
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["text"]}]}
    else:
        code = " ".join(f"text(await {build_codex_call(part)});" for part in list_parts(step))
        item = {"type": "custom_tool_call", "call_id": f"call_{uuid.uuid4().hex}", "name": "exec", "input": code}
    tokens = step.get("tokens", 10)
    usage = {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def read_files():
    paths = (path for path in Path().rglob("*.py") if ".git" not in path.parts)
    return {str(path): path.read_text() for path in paths}


def main():
    exchange = Path(sys.argv[1])
    script = json.loads(exchange.read_text())
    steps = iter(script["steps"])
    requests = []
    builders = {"/v1/messages": build_claude_events, "/v1/responses": build_codex_events}

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            build_events = builders.get(self.path.partition("?")[0])
            if build_events is None:
                self.send_error(404)
                return
            requests.append({"body": json.loads(body), "files": read_files()})
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in build_events(next(steps, OUT_OF_STEPS)):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", script["port"]), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    code = subprocess.run(script["command"], timeout=100).returncode
    exchange.write_text(json.dumps(requests))
    return code


if __name__ == "__main__":
    sys.exit(main())
