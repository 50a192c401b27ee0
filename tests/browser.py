"""A headless Chromium that opens a file, driven over its DevTools pipe."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--remote-debugging-pipe"),
]


@contextmanager
def open_browser():
    with tempfile.TemporaryDirectory(prefix="codeplot-browser-", ignore_cleanup_errors=True) as profile:
        flags = [*FLAGS, f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # Chromium refuses to start as root without it.
        # It reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *flags]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield Tab(process)
            finally:
                process.stdin.close()  # It quits in good order when its pipe closes.


class Tab:
    def __init__(self, process):
        self._process, self._unread, self._last_id, self._session = process, b"", 0, {}
        self.events = []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._read()).get("id") != self._last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def _read(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1(1 << 20)
            assert chunk, "Chromium has ended."
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def open(self, path, width, scheme="light"):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=400, deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setScrollbarsHidden", hidden=True)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.list_events("Page.loadEventFired"):
            self._read()

    def list_events(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def photograph(self, path, down_to="html"):
        """Save a picture of the page, down to the end of an element."""
        bottom = self.evaluate(f"document.querySelector({down_to!r}).getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 0, "width": self.evaluate("innerWidth"), "height": bottom + 12, "scale": 1}
        path.write_bytes(
            base64.b64decode(self.send("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])
        )
