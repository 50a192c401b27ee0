"""Change answer in the terminal: ask which answer is to change, and to what."""

from bot.agent.state.session_state import State
from bot.errors import Problem
from bot.sessions.message_parsing import normalize_digits, parse_choice
from bot.sessions.ticks import parse_ticks
from bot.terminal.keyboard import Keyboard
from bot.terminal.screen import Screen, render_line, render_marked
from bot.wording import clip_to_line
from storage.inbox import Response
from storage.values import Request


async def ask_which_question(keyboard: Keyboard, screen: Screen, state: State) -> Request | None:
    """List the answered questions, and ask for the number of one. None if the person backs out."""
    answered = [tracked for tracked in state.asks.all.values() if tracked.is_changeable]
    questions = {str(number): tracked for number, tracked in enumerate(answered, 1)}
    if not questions:
        raise Problem("No question has been answered yet.")
    for number, tracked in questions.items():
        answer = clip_to_line(tracked.answer, 120) or "Don't know"
        screen.show(render_marked(f"{number}.", render_line(f"{tracked.request.question} → {answer}")))
    typed = await keyboard.ask_for_line("Which answer? Give its number")
    if not typed:
        return None
    if chosen := questions.get(normalize_digits(typed).rstrip(".")):
        return chosen.request
    raise Problem("That is none of those numbers, so no answer was changed.")


async def ask_for_new_answer(keyboard: Keyboard, screen: Screen, request: Request) -> str | None:
    """Show a question again, and ask for its new answer. None if the person backs out."""
    screen.show("", render_line(request.question, "bold"))
    if request.read_back:
        screen.show(*map(render_line, request.numbered_statements))
        return await keyboard.ask_for_line("What is wrong?")
    for number, option in enumerate(request.options, 1):
        screen.show(render_marked(f"{number}.", render_line(option.label)))
    if request.several:
        return await keyboard.ask_for_line("New answer: numbers such as “1 and 3”, your own words, or both")
    return await keyboard.ask_for_line("New answer: a number, or your own words")


def build_change(request: Request, user: str, text: str, *, had_secret: bool) -> Response:
    """Turn a typed answer into what Slack's Change answer form sends: ticks, an option, or the person's own words."""
    change = Response(user=user, request_id=request.id, action="change", had_secret=had_secret)
    option = parse_choice(text, request)
    if option and request.several:
        return change.model_copy(update={"ticked": [option]})
    if option:
        return change.model_copy(update={"option": option})
    if ticks := parse_ticks(text, request):
        return change.model_copy(update={"ticked": ticks.numbers, "text": ticks.words})
    return change.model_copy(update={"text": text})
