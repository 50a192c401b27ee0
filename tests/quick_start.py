"""`python -m bot` with rarer garbage collection, which is a quarter of the time that loading the model's SDK takes."""

import gc
import runpy

ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000

if __name__ == "__main__":
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    runpy.run_module("bot", run_name="__main__", alter_sys=True)
