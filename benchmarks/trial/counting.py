"""Counts of the words that the team typed and had to read, made in one way for both writers.

A word is a run of characters between spaces that holds a letter or a digit. A Markdown link counts as its label.

*Typed* is every word of the team's replies and of what it entered in forms. A click or a tick is no word.

*Read* is every word that the writer put before the team, up to the message that announces the pull request: questions,
options, labels of buttons, forms and lines of progress. Of an edited message only the new lines count again.
Codeplot's card counts once, since nobody reads a status line anew each time. Words that the team typed into a form are
not read when the thread shows them, just as a reply that it typed into the thread is not.

Neither count holds the goal or a discussion that came before it. The record and the description are not *read*,
whether they came as attached files or in the pull request alone: the report gives their lengths apart.
"""

import re

from benchmarks.trial.work import Turn

LINK_TARGET = re.compile(r"\]\([^)\s]*\)")
MIN_WORDS_OF_AN_ECHO = 5


def count_words(text: str) -> int:
    pieces = LINK_TARGET.sub("]", text).split()
    return sum(any(character.isalnum() for character in piece) for piece in pieces)


def count_typed(turns: list[Turn]) -> int:
    return sum(count_words(turn.text) for turn in turns if turn.act == "typed")


def count_read(turns: list[Turn]) -> int:
    total = 0
    latest_typed = ""
    for turn in turns:
        if turn.act == "typed":
            latest_typed = " ".join(turn.text.split()).rstrip(".")
        elif turn.act == "shown":
            shown = " ".join(turn.text.split())
            if count_words(latest_typed) >= MIN_WORDS_OF_AN_ECHO:
                shown = shown.replace(latest_typed, " ", 1)
            total += count_words(shown)
    return total
