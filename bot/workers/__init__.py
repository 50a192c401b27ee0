"""The two dispatchers that advance sessions: one for a single server, and one for replicas."""
