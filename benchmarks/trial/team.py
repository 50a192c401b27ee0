"""The team: a model that answers a writer from the case's sheet."""

from pydantic import BaseModel, Field

from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.models import Conversation, Models, read_prompt

MAX_TEAM_REPLIES = 30


class Say(BaseModel):
    """Type a reply in the conversation."""

    text: str = Field(min_length=1)


class Form(BaseModel):
    """Fill in the form that is open, and submit it."""

    ticks: list[str] = Field([], description="The options to tick, each by the start of its label.")
    text: str = Field("", description="What to type in the text field.")


class Click(Form):
    """Click a [button] or a menu's item. `ticks` and `text` fill in that message's fields, or the form that opens."""

    message: int = Field(description="The number of the message that has it.")
    label: str = Field(description="The start of its label.")


class Team:
    def __init__(self, case: Case, models: Models) -> None:
        prompt = read_prompt("survey_team" if case.kind == "survey" else "team")
        system = [prompt, f"Your notes on {case.repository}:\n\n{case.sheet.strip()}"]
        tools = {"say": Say, "click": Click, "submit_form": Form}
        self._conversation = Conversation(models, "team", case.name, system, tools)
        self._opening = f"So far, in the conversation:\n\n{case.opening}\n\nSince then:\n\n"
        self._replies = 0

    async def choose_actions(self, news: str, outcomes: list[str]) -> list[BaseModel]:
        """Show the team how each of its last actions went and what is new, and give its next actions."""
        self._replies += 1
        if self._replies > MAX_TEAM_REPLIES:
            raise TrialError(f"There is no pull request after {MAX_TEAM_REPLIES} replies of the team.")
        if self._replies == 1:
            news = self._opening + news
        return await self._conversation.send(news, outcomes)
