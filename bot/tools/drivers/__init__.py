"""What the tools reach the outside with. None of these knows of sessions."""
