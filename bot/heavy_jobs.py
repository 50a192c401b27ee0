"""Run work that needs a lot of the processor, so that it holds up neither the event loop nor other sessions' threads.

A thread that computes takes Python's one lock from the loop again and again. So what can be passed to another process
runs in one, and the rest shares two threads.
"""

import asyncio
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import Any, TypeVar, TypeVarTuple, cast

from bot.errors import Problem
from bot.garbage import collect_garbage_seldom

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

MAX_PROCESSES = max(2, (os.cpu_count() or 1) // 2)
MAX_THREADS = 2
_TIMEOUT_SECONDS = 900
_NICENESS = 5

_threads = ThreadPoolExecutor(MAX_THREADS, "heavy-job")
_process_waiters = ThreadPoolExecutor(MAX_PROCESSES, "heavy-process")
_report_waiter = ThreadPoolExecutor(1, "heavy-report")


async def run_on_heavy_thread(job: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Run a job that needs this process's memory. It must not wait for another heavy job."""
    return await asyncio.get_running_loop().run_in_executor(_threads, job, *arguments)


def wait_for_loop(work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
    """From a heavy thread, run a coroutine on the event loop and wait for it, unless the loop ends first."""
    future = asyncio.run_coroutine_threadsafe(work, loop)
    while not wait([future], timeout=0.5).done:
        if future.cancelled() or loop.is_closed():
            raise CancelledError
    return future.result()


async def run_in_process(job: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Run a module's function in a process of its own, whose memory is given back. A Problem is raised again here."""
    return await _run_with_waiter(_process_waiters, "Reading the repository", job, *arguments)


async def run_report_in_process(job: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Run a job that goes through the whole archive as `run_in_process` does. Such jobs wait only for each other."""
    return await _run_with_waiter(_report_waiter, "Reading the archive", job, *arguments)


async def _run_with_waiter(
    waiters: ThreadPoolExecutor, work: str, job: Callable[[*Arguments], T], *arguments: *Arguments
) -> T:
    request = pickle.dumps((job, arguments))
    result = await asyncio.get_running_loop().run_in_executor(waiters, _wait_for_process, work, request)
    if isinstance(result, Problem):
        raise result
    return cast(T, result)


def _wait_for_process(work: str, request: bytes) -> object:
    # `-P` keeps the working directory, which may be anyone's repository, off the path.
    command = [sys.executable, "-P", "-m", __name__]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    try:
        ended = subprocess.run(command, input=request, env=variables, capture_output=True, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise Problem(f"{work} was stopped after {_TIMEOUT_SECONDS // 60} minutes.") from None
    if ended.returncode != 0:
        raise RuntimeError(f"A job ended with status {ended.returncode}: {ended.stderr.decode(errors='replace')}")
    # codeplot: allow evaluate-no-text because only `_serve_one_job` writes these bytes
    return pickle.loads(ended.stdout)


def _serve_one_job() -> None:
    os.nice(_NICENESS)
    collect_garbage_seldom()
    # codeplot: allow evaluate-no-text because only the server that started this process writes these bytes
    job, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = job(*arguments)
    except Problem as problem:
        result = problem
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _serve_one_job()
