from bot.agent.context.pinned import build_pinned_parts
from bot.agent.state.session_state import State
from storage import events as ev
from storage.values import Option, Person, Request

ANA = Person(id="U1", name="Ana")
OPTIONS = [Option(label="Redis"), Option(label="Memcached")]


def asked(key, **fields):
    return ev.Asked(request=Request(id=key, kind="question", agent="Architect", question="Which?", **fields))


def state_after(*events):
    state = State()
    for seq, event in enumerate([ev.Started(agent="dev", owner=ANA, autonomy=5), *events], 1):
        state.apply(ev.Entry(seq, seq, event))
    return state


INTERVIEW = [
    asked("r1", options=OPTIONS, recommended=1),
    ev.Settled(request_id="r1", how="option", person=ANA, answer="Redis", option=1),
    ev.ReasonGiven(request_id="r1", person=ANA, text="We run it already."),
    asked("r2", options=OPTIONS, several=True),
    ev.Settled(request_id="r2", how="option", person=ANA, answer="Memcached — Too old", ticked=[2], words="Too old"),
    asked("r3", read_back=["Pages expire after 300 s."]),
    ev.Settled(request_id="r3", how="corrected", person=ANA, answer="It is 60 s."),
    asked("r4", read_back=["Keys hold the id."]),
    ev.Settled(request_id="r4", how="confirmed", person=ANA, answer="Confirmed"),
]


def test_a_click_and_a_corrected_statement_are_not_the_teams_words():
    assert [(words.kind, words.text) for words in state_after(*INTERVIEW).list_team_words()] == [
        ("reason", "We run it already."),
        ("ticked", "Memcached"),
        ("typed", "Too old"),
        ("typed", "It is 60 s."),
        ("confirmed", "Keys hold the id."),
    ]


def test_a_changed_answer_takes_its_reason_or_its_confirmation_with_it():
    state = state_after(
        *INTERVIEW,
        ev.AnswerChanged(request_id="r1", person=ANA, answer="Memcached", option=2),
        ev.AnswerChanged(request_id="r4", person=ANA, answer="Keys hold the slug."),
    )
    assert {words.kind for words in state.list_team_words()} == {"ticked", "typed"}


def test_confirmed_statements_and_reasons_survive_compression():
    pinned = "\n".join(part.block["text"] for part in build_pinned_parts(state_after(*INTERVIEW)))
    assert "Ana's reason: We run it already." in pinned
    assert "Confirmed by the team:\nKeys hold the id. (Ana)" in pinned
    assert "It is 60 s." in pinned and "300 s" not in pinned
