"""Settings: what they are, the forms that their values take, and where they are read from."""
