"""Answer one event of a coding agent. Whatever goes wrong, the answer says so and lets the agent go on."""

import json
import os
from typing import BinaryIO

from bot.coding_agents.hook.answer import Answer, build_answer_json, describe_failure
from bot.coding_agents.hook.event import MAX_INPUT_BYTES, Event, list_files, parse_event
from bot.coding_agents.hook.work_trees import WorkTree, find_work_trees
from bot.errors import Problem

# With these, not even a partial clone makes git reach the network. Before 2.44, git knows only the second.
_OFFLINE_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def run_hook(given: BinaryIO) -> str:
    """Read an event, and return the answer as JSON."""
    os.environ.update(_OFFLINE_VARIABLES)
    try:
        event = parse_event(given.read(MAX_INPUT_BYTES + 1))
        return json.dumps(build_answer_json(event.name, _answer_event(event)))
    except Problem as problem:
        cause = str(problem)
    except Exception as error:  # Some agents take a hook that crashes for a refusal.
        cause = f"{type(error).__name__}: {error}"
    return json.dumps(build_answer_json("", Answer(for_person=describe_failure(cause))))


def _answer_event(event: Event) -> Answer:
    if event.name == "SessionStart":
        from bot.coding_agents.hook.delivering import answer_start

        return answer_start(event, _require_work_trees(event))
    if event.name == "Stop":
        from bot.coding_agents.hook.stopping import answer_stop

        return answer_stop(event, _require_work_trees(event))
    if event.name == "PostToolBatch":
        from bot.coding_agents.hook.session import Session

        for tree in find_work_trees(event.folder)[-1:]:
            Session(tree, event).end_batch()
    if not (event.is_read or event.is_edit):
        return Answer()
    files = [(tree, file) for file in list_files(event) for tree in find_work_trees(os.path.dirname(file))]
    if not files:
        _require_work_trees(event)  # A file outside the repository is no failure, but having no repository is.
        return Answer()
    from bot.coding_agents.hook.delivering import answer_tool

    return answer_tool(event, files)


def _require_work_trees(event: Event) -> list[WorkTree]:
    trees = find_work_trees(event.folder)
    if not trees:
        raise Problem(f"{event.folder} is not in a git repository.")
    return trees
