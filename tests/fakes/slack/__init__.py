"""A strict fake of Slack. tests/README.md shows how to drive it."""

from tests.fakes.slack.content import Attachment, Message, View
from tests.fakes.slack.people import Person
from tests.fakes.slack.server import FakeSlack
from tests.fakes.slack.workspace import Channel, Thread

__all__ = ["Attachment", "Channel", "FakeSlack", "Message", "Person", "Thread", "View"]
