"""What a person sees of a Slack thread, and how they act on it by labels alone."""

import re
from typing import Any

from benchmarks.trial.team import Form
from benchmarks.trial.work import Turn
from tests.fakes.slack import forms
from tests.fakes.slack.content import Message, Surface, View, label_of
from tests.fakes.slack.limits import options_of
from tests.fakes.slack.people import Person
from tests.fakes.slack.workspace import Thread

MENU = "[⋯]"
_NUMBER = re.compile(r"(\d+)(?:\.\s+|\.?$)")
"""An option's number, as in "2. Redis" or a bare "2". The figures in "2 replicas" and "2.5 s" are none."""


class Screen:
    """Shows each of the bot's messages once, and of an edit the lines that are new. `turns` keeps what was shown."""

    def __init__(self, person: Person, thread: Thread) -> None:
        self.person = person
        self.thread = thread
        self.turns: list[Turn] = []
        self._numbered: list[Message] = []
        self._lines: dict[str, set[str]] = {}  # By a message's ts or a form's id.

    @property
    def open_form(self) -> View | None:
        if self.person.modals:
            return self.person.slack.views[self.person.modals[-1]]
        return None

    def find_message(self, number: int) -> Message | None:
        """Give the message of that number, as it reads now."""
        if 0 < number <= len(self._numbered):
            return self._numbered[number - 1].now
        return None

    def read_news(self) -> str:
        messages = [message for message in self.thread.messages if message.from_bot] + self.person.notes
        parts = [self._read_message(message) for message in messages]
        return "\n\n".join(filter(None, [*parts, self.read_form()]))

    def read_form(self) -> str:
        form = self.open_form
        if form is None:
            return ""
        self._read_new_lines(form.id, form.text)
        return f"A form is open:\n{form.text}{_describe_fields(form)}"

    def _read_message(self, message: Message) -> str:
        is_edit = message.ts in self._lines
        if message.files or (is_edit and message.ts == self.thread.card.ts):
            return ""
        if not is_edit:
            self._numbered.append(message)
        text = self._read_new_lines(message.ts, message.text)
        if not text:
            return ""
        number = [each.ts for each in self._numbered].index(message.ts) + 1
        if MENU in text:
            # A menu's items are read only by someone who opens it, so they are shown but not counted.
            text += f"\n(In the menu: {', '.join(message.options)})"
        heading = f"Message {number}, edited" if is_edit else f"Message {number}"
        return f"{heading}:\n{text}{_describe_fields(message)}"

    def _read_new_lines(self, key: str, text: str) -> str:
        seen = self._lines.setdefault(key, set())
        lines = [line for line in text.splitlines() if line.strip() and line not in seen]
        seen.update(lines)
        if lines:
            self.turns.append(Turn(act="shown", text="\n".join(lines)))
        return "\n".join(lines)


def _describe_fields(surface: Surface) -> str:
    """Name the kinds of field, which a person can see and the text does not say."""
    kinds = set()
    for _, (_, element) in forms.fields(surface):
        if element["type"] == "plain_text_input":
            kinds.add("a text field")
        elif options_of(element):
            kinds.add("options to tick")
    return f"\n(This has {' and '.join(sorted(kinds))}.)" if kinds else ""


def assign_entries(surface: Surface, entries: Form) -> tuple[dict[str, Any], Form]:
    """Give the values for a message's or a form's fields, by their labels, and the entries that fit no field."""
    values: dict[str, Any] = {}
    ticks = list(entries.ticks)
    text = entries.text
    for label, (_, element) in forms.fields(surface):
        if element["type"] == "plain_text_input" and text:
            values[label] = text
            text = ""
        offered = [label_of(option) for option in options_of(element)]
        chosen = {tick: option for tick in ticks if (option := _find_option(tick, offered))}
        if not chosen:
            continue
        ticks = [tick for tick in ticks if tick not in chosen]
        values[label] = list(chosen.values())
        if element["type"] in ("static_select", "radio_buttons"):
            values[label] = values[label][0]
    return values, Form(ticks=ticks, text=text)


def _split_number(label: str) -> tuple[str, str]:
    """Split a label into its number, if it has one, and its words without their marks of emphasis."""
    plain = label.replace("*", "")
    if found := _NUMBER.match(plain):
        return found[1], plain[found.end() :]
    return "", plain


def _find_option(tick: str, offered: list[str]) -> str | None:
    """Find the label that has a tick's number, or else the one that starts with its words."""
    wanted_number, wanted = _split_number(tick)
    options = [(label, *_split_number(label)) for label in offered]
    matches = [label for label, number, _ in options if number and number == wanted_number]
    matches += [label for label, _, words in options if words.startswith(wanted or wanted_number)]
    matches += [label for label, number, words in options if wanted and f"{number} {words}".startswith(wanted)]
    return next(iter(matches), None)
