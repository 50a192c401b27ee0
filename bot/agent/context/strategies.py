"""The ways of making a context smaller that need no model. None parts a tool call from its result."""

import json
import re
from collections.abc import Callable

from bot.agent.context.turns import PORTABLE_BLOCK_TYPES, build_text_part, format_block
from storage.values import Json, Part, Turn

READING_TOOLS = ("list_files", "search_code", "read_file", "recall", "web_fetch")

_DECLARATION = re.compile(
    r"^(?:\d+\t)?\s*(?:(?:export|default|public|private|protected|internal|static|final|abstract|async|pub(?:\(\w+\))?)\s+)*"
    r"(?:def|class|function|func|fn|interface|struct|enum|trait|impl|type|module|namespace|object|record|fun)[\s*<]+[\w(]"
    r"|^(?:\d+\t)?\s*(?:export\s+)?(?:const|let)\s.*=>"
    r"|^(?:\d+\t)?\s*(?:public|private|protected|export)\s.*[({]"
    r"|^<file path="
)


def tidy_turns(turns: list[Turn]) -> list[Turn]:
    """Drop empty turns and join neighbours of one role."""
    joined: list[Turn] = []
    for turn in turns:
        if joined and joined[-1].role == turn.role:
            joined[-1] = Turn(role=turn.role, parts=[*joined[-1].parts, *turn.parts])
        elif turn.parts:
            joined.append(turn)
    return joined


def filter_parts(turns: list[Turn], wanted: Callable[[Part], bool]) -> list[Turn]:
    """Return the turns with only the wanted parts. A turn may be left empty."""
    return [Turn(role=turn.role, parts=[part for part in turn.parts if wanted(part)]) for turn in turns]


def replace_text(part: Part, text: str) -> Part:
    field = "content" if part.block["type"] == "tool_result" else "text"
    return Part(block={**part.block, field: text}, section=part.section)


def make_portable(turns: list[Turn]) -> list[Turn]:
    """Drop what is valid only in the context that it was made in: thinking, web searches and their citations."""

    def drop_citations(part: Part) -> Part:
        if "citations" in part.block:
            return build_text_part(part.block["text"], part.section)
        return part

    kept = filter_parts(turns, lambda part: part.block["type"] in PORTABLE_BLOCK_TYPES)
    return [Turn(role=turn.role, parts=[drop_citations(part) for part in turn.parts]) for turn in kept]


def drop_minor_parts(turns: list[Turn]) -> list[Turn]:
    """Drop asides, reminders and images, except from the last turn."""
    older = filter_parts(turns[:-1], lambda part: part.section != "minor" and part.block["type"] != "image")
    return tidy_turns([*older, turns[-1]])


def merge_reads(turns: list[Turn]) -> list[Turn]:
    """Merge each series of reads into one exchange, without the narration and without reads that were made again."""
    merged = turns[:1]
    previous_only_reads = False
    for reply, results in zip(turns[1::2], turns[2::2], strict=True):
        calls = _list_calls(reply)
        only_reads = len(calls) == len(results.parts) and all(call.block["name"] in READING_TOOLS for call in calls)
        # The newest results have not been read yet. Joined to them, older ones would escape the later strategies.
        if only_reads and previous_only_reads and results is not turns[-1]:
            previous_results = merged.pop()
            previous_reply = merged.pop()
            merged += _build_exchange([*_list_calls(previous_reply), *calls], [*previous_results.parts, *results.parts])
        else:
            merged += [reply, results]
        previous_only_reads = only_reads
    return merged


def _list_calls(turn: Turn) -> list[Part]:
    return [part for part in turn.parts if part.block["type"] == "tool_use"]


def _build_exchange(calls: list[Part], results: list[Part]) -> list[Turn]:
    """Build a turn of calls and a turn of their results. Of identical calls only the latest stays."""
    latest = {json.dumps([call.block["name"], call.block["input"]]): call for call in calls}
    kept_ids = {call.block["id"] for call in latest.values()}
    return [
        Turn(role="assistant", parts=list(latest.values())),
        Turn(role="user", parts=[result for result in results if result.block["tool_use_id"] in kept_ids]),
    ]


def reduce_code(turns: list[Turn]) -> list[Turn]:
    """Reduce files that were read, written or packed to their declaration lines, and say how to read them again."""
    calls = {call.block["id"]: call.block for turn in turns for call in _list_calls(turn)}

    def reduce_part(part: Part) -> Part:
        block = part.block
        if block["type"] == "tool_use" and block["name"] == "write_file":
            content = _reduce_to_declarations(
                str(block["input"].get("content", "")), "the file itself was written in full"
            )
            return Part(block={**block, "input": {**block["input"], "content": content}})
        if block["type"] == "tool_result" and calls[block["tool_use_id"]]["name"] == "read_file":
            return _reduce_read(part, calls[block["tool_use_id"]]["input"])
        return part

    older = [Turn(role=turn.role, parts=[reduce_part(part) for part in turn.parts]) for turn in turns[:-1]]
    return [Turn(role=turn.role, parts=[_reduce_pack(part) for part in turn.parts]) for turn in [*older, turns[-1]]]


def _reduce_read(part: Part, arguments: Json) -> Part:
    """Reduce a result of `read_file` to its heading and the lines that declare something, if that is shorter."""
    heading, _, body = format_block(part.block).partition("\n")
    reduced = _reduce_to_declarations(body, f"read_file {json.dumps(arguments, ensure_ascii=False)} gives the rest")
    if reduced == body:
        return part
    return replace_text(part, f"{heading}\n{reduced}")


def _reduce_pack(part: Part) -> Part:
    text = format_block(part.block)
    if part.section != "retrieved" or '<file path="' not in text:
        return part
    return replace_text(part, _reduce_to_declarations(text, "read_file gives the rest of each file"))


def _reduce_to_declarations(code: str, hint: str) -> str:
    """Reduce code to the lines that declare something, under a note with the hint, if that is shorter."""
    if code.startswith("[Declarations only"):
        return code
    lines = [line[:200] for line in code.splitlines() if _DECLARATION.match(line[:400])]
    return min(code, "\n".join([f"[Declarations only, as they were then; {hint}]", *lines]), key=len)
