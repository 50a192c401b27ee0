"""Making each thread follow its session's log."""
