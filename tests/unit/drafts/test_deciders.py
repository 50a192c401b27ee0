"""Who may say who decided."""

import pytest

from bot.agent.state.team_words import TeamWords
from bot.drafts.quoting import check_names
from storage.values import Person


@pytest.mark.parametrize("is_guest", [False, True])
def test_only_a_member_can_name_the_deciders(is_guest):
    words = TeamWords(Person(id="U1", name="Gus", guest=is_guest), "Your CTO decided this.", "typed")
    assert bool(check_names("decided_by", ["Your CTO"], [words])) == is_guest
