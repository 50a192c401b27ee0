"""A question from a run to the team. Unlike an interview's, it goes on with an announced guess if nobody answers."""

from pydantic import BaseModel, Field

from storage.values import Option, Priority, Request


class Clarification(BaseModel):
    """Ask the team, when access, a fact or their intent is missing and the code cannot tell you. If nobody answers in time, the work goes on with your best guess."""  # noqa: E501

    question: str = Field(min_length=1, max_length=1_000)
    suggested_actions: list[str] = Field(max_length=6, description="Short answers, shown as buttons.")
    best_guess: str = Field(min_length=1, max_length=500, description="What is done if nobody answers. Keep it safe.")
    context: str = Field("", max_length=3_000, description="What someone needs to know to answer.")
    urgency: Priority = "medium"

    def build_request(self, agent: str, call_id: str) -> Request:
        """Build the request in which this agent puts the question to the team."""
        return Request(
            id="",
            kind="clarification",
            agent=agent,
            question=self.question,
            context=self.context,
            urgency=self.urgency,
            options=[Option(label=action[:300]) for action in self.suggested_actions if action.strip()],
            best_guess=self.best_guess,
            call_id=call_id,
        )
