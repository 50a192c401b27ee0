"""People's messages in their current wording, read from the log. A record quotes only these."""

from storage import events as ev
from storage.values import Quotable


class Quotables:
    def __init__(self) -> None:
        self.messages: list[Quotable] = []
        self.is_decided = False
        """The session was started to write down what a discussion had decided."""
        self.questions: dict[str, str] = {}
        """By a message's `ts`, the question that it was written under."""
        self.since_last_reply: set[str] = set()
        """The `ts` of each message that came after the agent's last reply."""
        self.for_agent: set[str] = set()
        """The `ts` of each message that was taken as said to the agent, and not among people."""

    def find_message(self, ts: str) -> Quotable | None:
        """Find the message that has this Slack timestamp."""
        return next((message for message in self.messages if message.ts == ts), None)

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.DiscussionRead():
                self.messages += event.messages
                self.is_decided = event.is_decided
            case ev.Heard():
                if event.ts in self.questions and event.ts:  # An edit has turned it to the agent.
                    self.messages = [message for message in self.messages if message.ts != event.ts]
                if not event.aside:
                    self.for_agent.add(event.ts)
                self.messages.append(Quotable(person=event.person, text=event.text, ts=event.ts, url=event.url))
                self.questions[event.ts] = event.request_id
                self.since_last_reply.add(event.ts)
            case ev.Replied():
                self.since_last_reply.clear()
            case ev.Reworded() if old := self.find_message(event.ts):
                self.messages[self.messages.index(old)] = old.model_copy(update={"text": event.text})
