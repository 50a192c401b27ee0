"""What can go wrong with a Web API call, on request."""

import json
import math
import time
from collections import Counter
from dataclasses import dataclass

from tests.fakes.slack.methods import METHODS
from tests.fakes.waiting import Gate

# A call sent before the 429 reached the bot is not the bot's fault.
IN_FLIGHT = 0.25


@dataclass
class Fault:
    method: str
    kind: str
    value: object
    times: float
    containing: str


class Faults:
    """Each fault meets the next `times` calls of a method whose arguments contain the given text."""

    def __init__(self, violations):
        self.real_rate_limits = False
        self.met = Counter()  # How many calls ran into each kind of planned fault.
        self._violations = violations
        self._planned = []
        self._closed = {}
        self._buckets = {}

    def rate_limit(self, method, retry_after=1, *, times=1, containing=""):
        self._planned.append(Fault(method, "rate_limit", retry_after, times, containing))

    def fail(self, method, status=500, *, times=1, containing=""):
        self._planned.append(Fault(method, "status", status, times, containing))

    def error(self, method, code, *, times=1, containing=""):
        """Answer `ok: false` with this error code."""
        self._planned.append(Fault(method, "error", code, times, containing))

    def drop(self, method, *, times=1, containing=""):
        """Carry out the call, then close the connection without a reply."""
        self._planned.append(Fault(method, "drop", None, times, containing))

    def hold(self, method, *, containing=""):
        """Carry out the call, and keep its reply until the returned gate is released."""
        gate = Gate()
        self._planned.append(Fault(method, "hold", gate, 1, containing))
        return gate

    def clear(self):
        self._planned.clear()

    def meet(self, method, args):
        """The fault that this call runs into, as (kind, value)."""
        now = time.monotonic()
        bucket = (method, args.get("channel")) if method == "chat.postMessage" else method
        for key in (method, bucket):
            since, until = self._closed.get(key, (0, 0))
            if now < until:
                if now - since > IN_FLIGHT:
                    self._violations.append(f"{method}: called {until - now:.2f} s before Retry-After ran out")
                return "rate_limit", math.ceil(until - now)
        for fault in self._planned:
            if fault.method == method and fault.times and fault.containing in json.dumps(args, ensure_ascii=False):
                fault.times -= 1
                self.met[fault.kind] += 1
                if fault.kind == "rate_limit":
                    self._closed[method] = (now, now + fault.value)
                return fault.kind, fault.value
        if self.real_rate_limits and method in METHODS and (wait := self._spend(method, bucket, now)):
            self._closed[bucket] = (now, now + wait)
            return "rate_limit", wait
        return None, None

    def _spend(self, method, bucket, now):
        rate = METHODS[method].per_minute / 60
        burst = 5 if method == "chat.postMessage" else METHODS[method].per_minute
        left, then = self._buckets.get(bucket, (burst, now))
        left = min(burst, left + (now - then) * rate)
        self._buckets[bucket] = (left - 1 if left >= 1 else left, now)
        return 0 if left >= 1 else math.ceil((1 - left) / rate)
