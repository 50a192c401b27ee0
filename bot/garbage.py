"""Tuning Python's garbage collector for a process that does one job."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_garbage_seldom() -> None:
    """Look for garbage less often from now on.

    A process that reads a whole register or archive keeps most of what it makes. At Python's usual pace, searching
    that again and again takes a third of its time. The pauses get longer, so this is not for the server.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
