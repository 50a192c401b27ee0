"""What a tool is. The tools themselves are in bot/tools/, and tool_calls.py runs them."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from bot.agent.autonomy import Assessment, Effect
from bot.agent.roles import Role
from bot.agent.state.histories import Call
from bot.documents.kinds import DOCUMENT_KINDS
from bot.errors import Problem
from bot.wording import clip_to_line
from storage.values import Json, Request

Input = TypeVar("Input", bound=BaseModel)
CallingSession = Any
"""A `Session`. A session holds its tools, so this module cannot name that class; each tool's functions do."""

# The usual values of `Tool.effects`.
SESSION_ONLY: frozenset[Effect] = frozenset({"note"})
"""It touches only the session's own state, such as questions, drafts and tasks. It is never reviewed or approved."""
READ: frozenset[Effect] = frozenset({"read"})
"""It reads and changes nothing. It is not reviewed, and is safe to repeat after a crash."""
WRITE: frozenset[Effect] = frozenset({"write"})
"""It changes files of a checkout."""
EXTERNAL: frozenset[Effect] = frozenset({"external"})
"""It calls an outside service."""

ASKING = ("ask_question", "request_human_input", "offer_picks", "ask_reason")
"""The result of each of these calls is the team's answer."""

SHOWN_BY_THEIR_RESULT = (
    *ASKING,
    "tell_team",
    "answer_review",
    "answer",
    *(kind.tool for kind in DOCUMENT_KINDS.values()),
    "finish",
)
"""These calls show as what they deliver, and not at all if they are refused."""

SUBJECT_FIELDS = (
    *("command", "url", "pattern", "description", "containing", "about", "ref", "path", "id", "query"),
    *("task", "task_id", "agent_id", "debt_id", "fact", "title", "outcome"),
)
"""The first of these inputs that a call has is shown after the tool's name."""


class Refused(Problem):
    """The call was not run. The model is given the reason, and people need not see it."""


class NeedsPerson(Exception):
    """Raised to open a request. The call or job is tried again once a person has settled it."""

    def __init__(self, request: Request) -> None:
        super().__init__(request.question)
        self.request = request


@dataclass(frozen=True)
class Tool(Generic[Input]):
    """Something that the model can call. An agent has it if its role names it, in roles.py or kinds.py."""

    name: str
    description: str
    """What the model reads about it."""
    input: type[Input]
    """The pydantic model of its arguments, from which its JSON Schema is made."""
    effects: frozenset[Effect] | None
    """What it may do, which decides on reviews and approvals. None is "unknown", so a person approves each call."""
    run: Callable[[CallingSession, Call, Input], Awaitable[str | None]]
    """Returns the result for the model, or None if it has ended the call itself or left it waiting.

    It may raise Problem to fail, Refused to send the call back unseen, or NeedsPerson to wait for someone.
    """
    assess: Callable[[CallingSession, Input], Awaitable[Assessment]] | None = None
    """For a tool whose effects depend on its input. It raises Problem for a call that could not run."""
    ends_turn: bool = False
    """After it, people are to speak, so a reply may hold only one such call."""
    schema: Json | None = None
    """A JSON Schema to send in place of that of `input`."""
    is_for_members: bool = False
    """It uses the team's access, or outlasts the session. Once a guest has spoken, a member approves each call."""

    @property
    def changes_things(self) -> bool:
        """Whether a call may have effects outside the session. If so, it needs a task and is never repeated."""
        return self.effects is None or not self.effects <= {"note", "read", "finish"}

    @property
    def needs_review(self) -> bool:
        """Whether a run's reviewers must see a call: one that changes things, or that finishes the run."""
        return self.effects is None or not self.effects <= {"note", "read"}

    def is_available_to(self, role: Role) -> bool:
        """Whether an agent in this role may call the tool.

        A run has all the operator's MCP tools, and an agent that only reads has those that are marked read-only.
        """
        if not self.name.startswith("mcp__"):
            return self.name in role.tools
        return role.leads_run or (role.interviews and self.effects == EXTERNAL)

    @cached_property
    def spec(self) -> Json:
        """The tool's definition, as the model's API takes it."""
        return {
            "name": self.name,
            "description": self.description,
            "input_schema": self.schema or build_schema(self.input),
        }

    def parse_input(self, arguments: Json) -> Input:
        """Validate a call's arguments. Raises Refused with what is wrong."""
        return parse_tool_input(self.input, arguments)


def parse_tool_input(kind: type[Input], arguments: Json) -> Input:
    """Validate arguments against a model. Raises Refused with what is wrong, in words for the agent."""
    try:
        return kind.model_validate(arguments)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            place = ".".join(map(str, fault["loc"])) or "input"
            faults.append(f"{place}: {fault['msg']}")
        raise Refused(f"Invalid input, so nothing was done. {'; '.join(faults)}. Mend it and call again.") from None


def build_schema(kind: type[BaseModel]) -> Json:
    """Build a model's JSON Schema, without what only costs tokens: titles, references, and null as an alternative."""
    schema = kind.model_json_schema()
    definitions = schema.pop("$defs", {})
    schema.pop("description", None)
    return _simplify_schema(schema, definitions)


def _simplify_schema(node: Json, definitions: Json) -> Json:
    choices = [choice for choice in node.get("anyOf", []) if choice != {"type": "null"}]
    if len(choices) == 1:
        node = {**choices[0], **node}
        del node["anyOf"]
    if "$ref" in node:
        node = {**definitions[node["$ref"].rpartition("/")[2]], **node}
    node = {key: value for key, value in node.items() if key not in ("title", "$ref")}
    if not node.get("default"):
        node.pop("default", None)
    if "properties" in node:
        node["properties"] = {name: _simplify_schema(field, definitions) for name, field in node["properties"].items()}
    if "items" in node:
        node["items"] = _simplify_schema(node["items"], definitions)
    return node


def describe_call(name: str, arguments: Json, limit: int = 120) -> str:
    """Describe a call in one line, such as `read_file shop/views.py`."""
    subject = next((arguments[key] for key in SUBJECT_FIELDS if arguments.get(key)), "")
    if name.startswith("mcp__"):
        subject = json.dumps(arguments, ensure_ascii=False)
    if name == "update_task_status":
        subject = f"{subject} {arguments.get('status', '')}"
    return clip_to_line(f"{name} {subject}", limit)
