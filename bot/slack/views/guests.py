"""The message that offers to let a guest take part."""

from bot.agent.state.guests import Guests
from bot.slack.views.blocks import SlackMessage, build_action_row, build_button, build_paragraph, build_small_print
from bot.wording import clip_to_line
from storage.values import Person


def render_guest_offer(session_id: str, guests: Guests, guest: Person) -> SlackMessage:
    """Render the offer to let a guest take part, with its button or with who has let them."""
    if admission := guests.let_in.get(guest.id):
        text = f"{admission.person.name} let {guest.name} take part, as a guest."
        return SlackMessage(text, [build_small_print(text)])
    text = (
        f"{guest.name} is a guest, or from another organisation, so I have not taken in what they wrote or clicked. "
        "A member can let them take part. They can then ask about anything that this session can read."
    )
    button = build_button(f"Let {clip_to_line(guest.name, 20)} take part", "let_in", session_id, guest.id)
    return SlackMessage(text, [build_paragraph(text), build_action_row(button)])
