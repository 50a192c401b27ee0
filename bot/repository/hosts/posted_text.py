"""Making a text safe to post on a git host. It is posted with someone's token, and much of it is other people's."""

import re

_ZERO_WIDTH_SPACE = "\u200b"
_COMMAND = re.compile(r"(?m)^([^\S\n]*)/")
_MENTION = re.compile(r"(?<![A-Za-z0-9/])(@|&#0*64;|&#[xX]0*40;|&commat;)(?=[\w&])")
"""An at sign inside a word or after a slash is part of an address."""
_LINK_OR_TAG = re.compile(r"(?i)<(?=[a-z/!?])|\](?=[(\[:])|:(?=//)|\bwww(?=\.)")


def escape_commands(text: str) -> str:
    """Keep each line from starting with a slash. GitLab and many bots obey a line such as /merge."""
    return _COMMAND.sub(rf"\1{_ZERO_WIDTH_SPACE}/", text.replace("\r", ""))


def escape_mentions(text: str) -> str:
    """Keep each @name from notifying that account, or from commanding a bot. It looks the same."""
    return _MENTION.sub(rf"\1{_ZERO_WIDTH_SPACE}", text)


def escape_links(text: str) -> str:
    """Keep a text from making a link, an image or an HTML tag. Its code spans and its emphasis stay."""
    return _LINK_OR_TAG.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def escape_for_host(text: str) -> str:
    """Make a text inert: it commands nothing, and notifies nobody."""
    return escape_mentions(escape_commands(text))
