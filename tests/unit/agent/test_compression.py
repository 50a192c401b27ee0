"""Each way of making a context smaller: what it removes, and what it keeps."""

import asyncio
import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.agent.context.compression import MIN_ROOM_TOKENS, compress_turns
from bot.agent.context.pinned import build_pinned_parts
from bot.agent.context.turns import Context, build_text_part, estimate_block_tokens, estimate_turn_tokens, format_turns
from bot.agent.state.session_state import State
from storage import events as ev
from storage.values import Assignment, Option, Part, Person, Request, Turn
from tests.fakes.model.checks import faults_in
from tests.fakes.model.request import Request as ApiRequest

ANA = Person(id="U1", name="Ana")
PINNED = [
    build_text_part("The goal:\nCache the product pages", "goal"),
    build_text_part("Which store? Redis (Ben)", "state"),
]
CODE = "\n".join(
    ["shop/cart.py:1-83 of 83 lines", "1\tclass Cart:", "2\t    async def total(self):", "3\t        type = 'gross'"]
    + [f"{line}\t        amount += price_of_line_{line}" for line in range(4, 84)]
)
IDS = itertools.count()


def user(*parts):
    return Turn(role="user", parts=[build_text_part(part) if isinstance(part, str) else part for part in parts])


def agent(*parts):
    return Turn(role="assistant", parts=user(*parts).parts)


def exchange(tool, result, *said, **arguments):
    key = f"call_{next(IDS)}"
    use = Part(block={"type": "tool_use", "id": key, "name": tool, "input": arguments})
    return [agent(*said, use), user(Part(block={"type": "tool_result", "tool_use_id": key, "content": result}))]


def faults(turns):
    context = Context()
    context.apply(ev.ContextStarted(fingerprint="", budget=0, overhead=0, turns=turns))
    return list(faults_in(ApiRequest({"model": "m", "max_tokens": 1, "messages": context.build_messages()}, 1), set()))


async def gist(text, tokens):
    return "The gist of it."


async def no_summary(text, tokens):
    return None


async def shrink(turns, target=None, summarise=gist, **options):
    """By default, to one token less than it takes, so that only the first strategy that helps is used."""
    target = target or estimate_turn_tokens([user(*PINNED), *turns]) - 1
    result, record = await compress_turns(turns, PINNED, target, summarise, **options)
    assert not faults(result)
    assert result[0].parts[:2] == PINNED
    assert record.after == estimate_turn_tokens(result) <= target
    return format_turns(result), record


async def test_old_asides_and_images_are_dropped_and_new_ones_kept():
    image = Part(block={"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}})
    old, new = build_text_part("Ben, aside: lunch?", "minor"), build_text_part("Cy, aside: back now", "minor")
    text, record = await shrink([user("Ana: it must be fast", old, image), agent("Noted."), user("Ana: go on", new)])
    assert record.strategies == ["drop low-importance messages"]
    assert "lunch?" not in text and record.after < 200
    assert "it must be fast" in text and "back now" in text


async def test_a_series_of_reads_loses_its_narration_and_repeats():
    turns = [
        user("Ana: look around"),
        *exchange("search_code", "a stale match", "First I search.", pattern="cart"),
        *exchange("list_files", "shop/cart.py", "Then I list."),
        *exchange("search_code", "a fresh match", "I search again.", pattern="cart"),
        *exchange("list_files", "docs/index.md", "Now the docs.", path="docs"),
    ]
    text, record = await shrink(turns)
    assert record.strategies == ["merge tool results"]
    assert not any(gone in text for gone in ("a stale match", "First I search", "Then I list"))
    assert all(kept in text for kept in ("a fresh match", "shop/cart.py", "Now the docs", "docs/index.md"))


async def test_code_is_reduced_to_declarations_with_the_way_to_read_it_again():
    written = "def discount(cart):\n" + "    rate = secret_sauce()\n" * 40
    turns = [
        user("Ana: look at the cart"),
        *exchange("read_file", CODE, path="shop/cart.py", start=1, end=83),
        *exchange("write_file", "Written.", path="shop/discount.py", content=written),
        *exchange("read_file", "shop/tax.py:1-2 of 2 lines\n1\tdef tax():\n2\t    return 19", path="shop/tax.py"),
    ]
    text, record = await shrink(turns)
    assert record.strategies == ["reduce code to signatures"]
    assert not any(gone in text for gone in ("price_of_line", "secret_sauce", "gross"))
    assert all(kept in text for kept in ("1\tclass Cart:", "2\t    async def total(self):", "def discount(cart):"))
    assert "shop/cart.py:1-83" in text and 'read_file {"path": "shop/cart.py", "start": 1, "end": 83}' in text
    assert "return 19" in text, "what has not been read yet stays whole"


async def test_reads_that_lead_up_to_the_newest_are_reduced_too():
    reads = [turn for n in range(6) for turn in exchange("read_file", CODE, path=f"shop/cart{n}.py")]
    text, record = await shrink([user("Ana: read them all"), *reads], 2_200)
    assert record.strategies == ["reduce code to signatures"]
    assert text.count("price_of_line_83") == 1 and text.count("class Cart") == 6


async def test_a_packed_repository_keeps_its_paths_and_declarations():
    pack = '<file path="a.ts">\nexport const add = (a, b) => {\n' + "  work();\n" * 50 + "}\n</file>"
    text, record = await shrink([user(build_text_part(pack, "retrieved")), agent("Read."), user("Ana: and?")])
    assert record.strategies == ["reduce code to signatures"]
    assert '<file path="a.ts">' in text and "export const add" in text and "work()" not in text


async def test_a_long_message_is_summarised_and_its_original_archived():
    story = "Ana: " + "The incident went on and on. " * 200
    text, record = await shrink([user(story), agent("I see."), user("Ben: keep it short")])
    assert record.strategies == ["summarise long messages"]
    assert "The gist of it." in text and "on and on" not in text
    assert "I see." in text and "keep it short" in text
    assert "".join(record.archived) == story


def chat(turns):
    said = [(agent(f"Reply {n} is here."), user(f"Ana: remark {n} is here.")) for n in range(turns)]
    return [user(build_text_part("Earlier: we use Postgres", "memory"), "Ana: hello"), *itertools.chain(*said)]


async def test_old_turns_are_archived_behind_a_summary():
    text, record = await shrink(chat(60), 600)
    assert record.strategies == ["archive old turns"]
    assert "remark 0 " not in text and "Ana: hello" not in text
    assert all(kept in text for kept in ("The gist of it.", "we use Postgres", "remark 58 ", "remark 59 "))
    gone = [n for n in range(60) if f"remark {n} " not in text]
    assert record.archived_turns == 2 * len(gone)
    assert all(f"remark {n} " in "".join(record.archived) for n in gone)


async def test_a_failed_summary_keeps_the_one_before():
    first, _ = await compress_turns(chat(60), PINNED, 600, gist)
    text, record = await shrink([*first, *chat(60)[1:]], 600, no_summary)
    assert record.strategies == ["archive old turns"]
    assert text.count("The gist of it.") == text.count("The goal:") == 1


async def test_the_aggressive_mode_keeps_the_protected_content_and_the_latest_exchange():
    turns = [*chat(5), agent("Send me the log."), user("Ana: here: " + "ERROR timeout " * 5_000, "Ben: any luck?")]
    text, record = await shrink(turns, 600, no_summary)
    assert record.strategies[-1] == "aggressive"
    assert "remark 4" not in text and "we use Postgres" not in text and "Cut short" in text
    assert all(kept in text for kept in ("Send me the log.", "Ana: here: ERROR timeout", "Ben: any luck?"))
    assert "".join(record.archived).count("ERROR timeout") == 5_000


async def test_the_aggressive_mode_keeps_the_newest_of_many_messages():
    text, _ = await shrink([user(*(f"Ana: message {n} " + "word " * 40 for n in range(200)))], 600, no_summary)
    assert "message 199 " in text and "message 0 " not in text


async def test_a_refused_context_is_compressed_aggressively_even_if_it_seems_to_fit():
    text, record = await shrink(chat(3), 5_000, aggressive=True)
    assert record.strategies == ["aggressive"]
    assert "remark 2" in text and "remark 1" not in text


async def test_what_belongs_to_the_old_context_is_left_behind():
    thought = Part(block={"type": "thinking", "thinking": "Hmm.", "signature": "old"})
    cited = Part(block={"type": "text", "text": "Redis 8 is out.", "citations": [{"encrypted_index": "x"}]})
    turns, _ = await compress_turns(
        [user("Ana: news?"), agent(thought, cited), user("Ana: thanks")], PINNED, 5_000, gist
    )
    assert turns[1] == agent("Redis 8 is out.")


def state_after(*events):
    state = State()
    for seq, event in enumerate(events, 1):
        state.apply(ev.Entry(seq, 0, event))
    return state


def test_the_goal_decisions_and_pending_request_are_pinned_word_for_word():
    def asked(key, question):
        options = [Option(label="Redis"), Option(label="Memcached")]
        return ev.Asked(request=Request(id=key, kind="question", agent="Architect", question=question, options=options))

    goal = "Cache the pages. " * 1_000
    state = state_after(
        ev.Started(agent="dev", owner=ANA, goal=goal, autonomy=5),
        asked("r1", "Which store?"),
        ev.Settled(request_id="r1", how="option", person=ANA, answer="Redis", option=1),
        asked("r2", "Why?"),
        ev.Settled(request_id="r2", how="text", person=ANA, answer="Because " * 500),
        asked("r3", "And for sessions?"),
    )
    text = format_turns([user(*build_pinned_parts(state, 160_000))])
    assert goal in text and "Which store? Redis (Ana)" in text and "And for sessions? 1. Redis 2. Memcached" in text
    assert text.count("Because") == 50 and "recall finds the rest" in text
    assert estimate_turn_tokens([user(*build_pinned_parts(state, 12_800))]) < 12_800 // 3, (
        "a goal never fills a small window"
    )


def test_a_subagent_keeps_its_assignment():
    given = Assignment(agent_id="agent_1", context="Use pytest.", files=["tests/"], max_iterations=5, token_budget=9)
    state = state_after(ev.Started(agent="fixer", owner=ANA, goal="Mend it", autonomy=5, assignment=given))
    assert "Use pytest.\nYou may write only: tests/" in format_turns([user(*build_pinned_parts(state))])


texts = st.builds(
    lambda word, times: f"a{word}" * times,
    st.sampled_from([" word", "\n", '"\\', "語", "😀", "\x01", "\ndef f():"]),
    st.sampled_from([1, 5, 60, 700, 5_000]),
)
told = st.builds(build_text_part, texts, st.sampled_from(["recent", "minor", "memory", "retrieved", "debt", "goal"]))
thought = Part(block={"type": "thinking", "thinking": "Hmm.", "signature": "old"})


@st.composite
def histories(draw):
    turns = [user(*draw(st.lists(told, min_size=1, max_size=3)))]
    for _ in range(draw(st.integers(0, 10))):
        tools = draw(st.lists(st.sampled_from(["read_file", "search_code", "write_file", "ask_question"]), max_size=3))
        calls = [exchange(tool, draw(texts), path=draw(st.sampled_from("ab")), content="x\n" * 30) for tool in tools]
        said = draw(st.lists(st.one_of(st.just(thought), texts), min_size=0 if calls else 1, max_size=2))
        heard = draw(st.lists(told, min_size=0 if calls else 1, max_size=2))
        turns += [agent(*said, *(c[0].parts[0] for c in calls)), user(*(c[1].parts[0] for c in calls), *heard)]
    return turns


@settings(max_examples=max(settings().max_examples, 150))
@given(histories(), texts, st.integers(0, 6_000), st.one_of(st.none(), texts), st.booleans())
def test_any_history_whose_protected_content_fits_compresses_to_a_valid_request(turns, goal, room, summary, refused):
    async def summarise(text, tokens):
        return summary

    protected = [build_text_part(goal, "goal"), PINNED[1]]
    target = sum(estimate_block_tokens(part.block) for part in protected) + MIN_ROOM_TOKENS + room
    for _ in range(2):
        turns, record = asyncio.run(compress_turns(turns, protected, target, summarise, aggressive=refused))
        assert not faults(turns)
        assert estimate_turn_tokens(turns) == record.after <= target
        assert turns[0].parts[:2] == protected


def test_a_new_context_carries_no_web_search_of_the_old_one():
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "redis"}}
    found = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
    said, context = {"type": "text", "text": "Redis 8 is out."}, Context()
    context.apply(ev.Told(text="Look it up"))
    context.apply(ev.Replied(agent="Forge", content=[search, found, said], stop_reason="end_turn"))
    context.apply(ev.ContextStarted(fingerprint="no search", budget=1_000, overhead=0))
    assert context.build_messages()[-1]["content"] == [said]
