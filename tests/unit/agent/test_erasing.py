"""What counts as a copy of a deleted message, and that an erased event still opens."""

from hypothesis import given
from hypothesis import strategies as st

from bot.agent.erasing import MARK, Eraser, describe_deleted_text, list_strings, list_words
from storage import events as ev
from storage import inbox
from storage.values import Person

BEN = Person(id="U2", name="Ben")
WORDS = st.text("abcdeéжщψ", min_size=3, max_size=6)


def build_eraser(message, *others):
    return Eraser(describe_deleted_text(BEN, [message], others))


@given(st.lists(WORDS, min_size=1, max_size=8), st.lists(WORDS, max_size=8), st.sampled_from([" ", "-", "_", ",\n"]))
def test_no_word_that_only_the_message_had_is_left(said, known, gap):
    copy = gap.join([*known, *reversed(said)]).upper()
    left = list_words(build_eraser(" ".join(said), " ".join(known)).erase_from_text(copy))
    assert not set(left) & (set(said) - set(known))


def test_common_words_go_only_in_a_row_or_under_their_authors_name():
    eraser = build_eraser("we let the whole team go", "go team", "the whole", "we let")
    assert eraser.erase_from_text("He says we let the whole team go.") == f"He says {MARK}."
    assert eraser.erase_from_text("The team is whole.") == "The team is whole."
    assert (
        build_eraser("Kafka", "Kafka or NATS?").erase_from_text("Ana: Kafka\nBen: Kafka") == f"Ana: Kafka\nBen: {MARK}"
    )


def test_an_event_opens_whatever_was_deleted():
    events = [
        ev.Started(agent="dev", owner=BEN, goal="a house style", autonomy=5, adr_style="house"),
        ev.StatusChanged(state="done", outcome="escalated"),
        ev.Replied(
            agent="Forge",
            stop_reason="tool_use",
            content=[{"type": "tool_use", "id": "one", "name": "finish", "input": {}}],
        ),
    ]
    for event in events:
        erased = build_eraser(" ".join(list_strings(event))).erase_from_event(event)
        assert type(event).model_validate_json(erased.model_dump_json()) == erased
    assert erased == event


def test_each_item_with_a_user_passes_the_gate_for_guests():
    with_user = [kind for kind in inbox.TYPES.values() if "user" in kind.model_fields]
    assert with_user and all(issubclass(kind, inbox.PersonItem) for kind in with_user)
