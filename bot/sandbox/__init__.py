"""Running commands inside bubblewrap. Nothing here knows of sessions."""
