"""The repositories that a config names, as far as a channel or a session may read them."""
