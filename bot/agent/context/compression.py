"""Bringing a context down to a target, cheapest strategy first."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from bot.agent.context import strategies
from bot.agent.context.turns import (
    BYTES_PER_TOKEN,
    build_text_part,
    estimate_block_tokens,
    estimate_turn_tokens,
    format_block,
    format_turns,
)
from storage.search import split_into_pieces
from storage.values import Compression, Part, Turn

Summarise = Callable[[str, int], Awaitable[str | None]]
"""Shortens a text to about so many tokens, or gives None when it cannot."""

LONG_MESSAGE_TOKENS = 800
MAX_SUMMARIES = 4
ARCHIVE_PIECE_CHARACTERS = 2_000
MIN_ROOM_TOKENS = 100
"""What the aggressive mode needs besides the protected content."""
CUT_NOTE = "\n[Cut short. The recall tool finds the rest.]"
PINNED_SECTIONS = ("goal", "state", "debt")
"""The sections that are written afresh from the log."""


@dataclass
class _Progress:
    """A compression that is under way. Each strategy changes it in turn."""

    turns: list[Turn]
    pinned: list[Part]
    target: int
    summarise: Summarise
    archived: list[str] = field(default_factory=list)
    archived_turns: int = 0

    def archive(self, text: str) -> None:
        """Set a text aside, in pieces that the recall tool can find."""
        self.archived += split_into_pieces(text, ARCHIVE_PIECE_CHARACTERS)


async def compress_turns(
    turns: list[Turn], pinned: list[Part], target: int, summarise: Summarise, *, aggressive: bool = False
) -> tuple[list[Turn], Compression]:
    """Shrink the turns to the target in tokens, and return them with an account of what was done.

    The result opens with `pinned`, word for word. The target is met if that and MIN_ROOM_TOKENS fit in it.
    """
    before = estimate_turn_tokens(turns)
    turns = strategies.filter_parts(strategies.make_portable(turns), lambda part: part.section not in PINNED_SECTIONS)
    turns = strategies.tidy_turns([Turn(role="user", parts=pinned), *turns])
    if turns[-1].role != "user":
        turns.append(Turn(role="user", parts=[build_text_part("Go on.")]))
    progress = _Progress(turns, pinned, target, summarise)
    used = []
    for name, strategy in STRATEGIES:
        tokens = estimate_turn_tokens(progress.turns)
        if tokens > target or (aggressive and strategy is _compress_aggressively):
            await strategy(progress)
            if estimate_turn_tokens(progress.turns) < tokens or strategy is _compress_aggressively:
                used.append(name)
    compression = Compression(
        before=before,
        after=estimate_turn_tokens(progress.turns),
        strategies=used,
        archived_turns=progress.archived_turns,
        archived=progress.archived,
    )
    return progress.turns, compression


def _wrap_strategy(strategy: Callable[[list[Turn]], list[Turn]]) -> Callable[[_Progress], Awaitable[None]]:
    """Give a strategy that only maps turns to turns the same form as the others."""

    async def run(progress: _Progress) -> None:
        progress.turns = strategy(progress.turns)

    return run


async def _summarise_long_messages(progress: _Progress) -> None:
    """Replace the longest few messages by summaries, and archive the originals."""
    longest = sorted(_find_long_parts(progress), key=lambda part: -estimate_block_tokens(part.block))[:MAX_SUMMARIES]
    summaries = await asyncio.gather(
        *(progress.summarise(format_block(part.block), LONG_MESSAGE_TOKENS // 2) for part in longest)
    )
    shorter = {}
    for part, summary in zip(longest, summaries, strict=True):
        if summary:
            progress.archive(format_block(part.block))
            summary = _cut_to_tokens(summary, LONG_MESSAGE_TOKENS - 100)
            text = f"[Summary of a long message. The recall tool finds the original.]\n{summary}"
            shorter[id(part)] = strategies.replace_text(part, text)
    progress.turns = [
        Turn(role=turn.role, parts=[shorter.get(id(part), part) for part in turn.parts]) for turn in progress.turns
    ]


def _find_long_parts(progress: _Progress) -> Iterator[Part]:
    for turn in progress.turns:
        limit = LONG_MESSAGE_TOKENS
        if turn is progress.turns[-1]:
            # What has just arrived has not been read yet, so it stays whole unless it cannot fit.
            limit = max(limit, progress.target // 2)
        for part in turn.parts:
            may_summarise = part.block["type"] in ("text", "tool_result") and part.section not in PINNED_SECTIONS
            if may_summarise and estimate_block_tokens(part.block) > limit:
                yield part


async def _archive_old_turns(progress: _Progress) -> None:
    """Archive the oldest exchanges until the rest fits, and put a summary of them in their place."""
    head = progress.turns[0]
    rest = progress.turns[1:]
    if not rest:
        return
    earlier = [format_block(part.block) for part in head.parts if part.section == "summary"]
    kept = [part for part in head.parts if part.section not in ("summary", "recent")]
    old = [Turn(role="user", parts=[part for part in head.parts if part.section == "recent"])]
    allowance = min(LONG_MESSAGE_TOKENS, progress.target // 8)
    excess = estimate_turn_tokens([Turn(role="user", parts=kept), *rest]) + allowance - progress.target
    while excess > 0 and len(rest) > 2:
        exchange = rest[:2]
        rest = rest[2:]
        old += exchange
        excess -= estimate_turn_tokens(exchange)
    text = format_turns(old)
    if not text:
        return
    progress.archive(text)
    progress.archived_turns += len(old) - 1
    summary = await progress.summarise("\n".join([*earlier, text]), allowance * 3 // 4)
    if not summary:  # The earlier summaries will have to do, without their first lines.
        summary = "\n".join(note.partition("\n")[2] for note in earlier)
    note = _cut_to_tokens(f"[Earlier turns are archived. The recall tool searches them.]\n{summary}", allowance)
    progress.turns = [Turn(role="user", parts=[*kept, build_text_part(note, "summary")]), *rest]


async def _compress_aggressively(progress: _Progress) -> None:
    """Leave only the pinned parts, and as much as fits of the latest exchange and the summary, as plain text."""
    turns = strategies.filter_parts(progress.turns, lambda part: part.section not in PINNED_SECTIONS)
    progress.archive(format_turns(strategies.filter_parts(turns, lambda part: part.section != "retrieved")))
    progress.archived_turns += len(turns) - 1
    latest = strategies.filter_parts(turns[-2:], lambda part: part.section in ("recent", "minor"))
    texts = [format_turns([Turn(role=turn.role, parts=[part])]) for turn in latest for part in turn.parts]
    room = progress.target - sum(estimate_block_tokens(part.block) for part in progress.pinned)
    parts = [build_text_part("\n".join(["[The latest exchange]", *_cut_texts_to_fit(texts, room * 3 // 4)]))]
    summary = format_turns(strategies.filter_parts(turns, lambda part: part.section == "summary"))
    left = room - estimate_block_tokens(parts[0].block)
    if summary and left > MIN_ROOM_TOKENS:
        parts.insert(0, build_text_part(_cut_to_tokens(summary, left), "summary"))
    progress.turns = [Turn(role="user", parts=[*progress.pinned, *parts])]


def _cut_texts_to_fit(texts: list[str], tokens: int) -> list[str]:
    """Fit the newest texts into so many tokens in all. Short ones stay whole, and long ones share the rest."""
    texts = texts[-max(tokens // (MIN_ROOM_TOKENS // 2), 1) :]
    shortest_first = sorted(
        range(len(texts)), key=lambda index: estimate_block_tokens(build_text_part(texts[index]).block)
    )
    for done, index in enumerate(shortest_first):
        texts[index] = _cut_to_tokens(texts[index], tokens // (len(texts) - done))
        tokens -= estimate_block_tokens(build_text_part(texts[index]).block)
    return texts


def _cut_to_tokens(text: str, tokens: int) -> str:
    """Cut a text to its opening, such that a block of it takes at most so many tokens."""
    if estimate_block_tokens(build_text_part(text).block) <= tokens:
        return text
    text = text[: max(int(tokens * BYTES_PER_TOKEN), 0)]
    while text and estimate_block_tokens(build_text_part(text + CUT_NOTE).block) > tokens:
        text = text[: len(text) * 9 // 10]
    return text + CUT_NOTE


STRATEGIES: list[tuple[str, Callable[[_Progress], Awaitable[None]]]] = [
    ("drop low-importance messages", _wrap_strategy(strategies.drop_minor_parts)),
    ("merge tool results", _wrap_strategy(strategies.merge_reads)),
    ("reduce code to signatures", _wrap_strategy(strategies.reduce_code)),
    ("summarise long messages", _summarise_long_messages),
    ("archive old turns", _archive_old_turns),
    ("aggressive", _compress_aggressively),
]
