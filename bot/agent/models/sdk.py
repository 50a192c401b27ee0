"""Loading the model's SDK, whose 4,000 modules take seconds. Only what will call a model loads it."""

import gc
import threading
from functools import cache

_loading = threading.Lock()


def load_sdk() -> None:
    """Load the SDK, or wait for the thread that is loading it."""
    with _loading:
        _import_without_collecting()


def start_loading_sdk() -> None:
    """Load the SDK in the background, so that the first call of a model waits less, or not at all."""
    threading.Thread(target=load_sdk, name="load-sdk").start()


@cache
def _import_without_collecting() -> None:
    """Import the SDK with the garbage collector paused, and keep what is loaded so far out of later collections.

    Modules stay for good. Searching them for garbage would slow the import, each full collection and the exit.
    """
    gc.disable()
    try:
        import anthropic  # noqa: F401

        gc.freeze()
    finally:
        gc.enable()
