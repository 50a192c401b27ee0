"""Reading the log of a failed job, however long it is."""

import asyncio
import re
import sys
from pathlib import Path

from aiohttp import web

from benchmarks.figure import Figure
from bot.repository.hosts.calls import open_calls
from bot.repository.hosts.github import GitHubApi
from bot.repository.hosts.values import FailedCheck
from tests.fakes.loopback import listen

MEGABYTE = b"2026-01-05T10:00:00.1234567Z tests/test_cache.py::test_it PASSED\n" * 16_132
LAST_LINE = "1 failed"


async def logs(rig) -> list[Figure]:
    """The most memory that a process takes to read a job's log of 200 MB, against one of 2 MB."""
    app = web.Application()
    app.router.add_get("/actions/jobs/{megabytes}/logs", _redirect_to_log)
    app.router.add_get("/storage/{megabytes}", _send_log)
    runner, url = await listen(app)
    rig.stack.push_async_callback(runner.cleanup)
    large, small = [await _measure_reader(url, megabytes) for megabytes in (200, 2)]
    return [Figure("Peak memory for a log of 200 MB, against 2 MB", large, "MB", against=small, at_most=1.2)]


async def _redirect_to_log(request):
    raise web.HTTPFound(f"/storage/{request.match_info['megabytes']}")


async def _send_log(request):
    response = web.StreamResponse(headers={"Content-Type": "text/plain"})
    await response.prepare(request)
    for _ in range(int(request.match_info["megabytes"])):
        await response.write(MEGABYTE)
    await response.write_eof(LAST_LINE.encode())
    return response


async def _measure_reader(url: str, megabytes: int) -> float:
    reader = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, url, str(megabytes), stdout=asyncio.subprocess.PIPE
    )
    output, _ = await reader.communicate()
    return int(output) / 1024


async def _read_log(url: str, job_id: int) -> None:
    """Read one log, and print this process's peak of resident memory, in kB."""
    async with open_calls(url, "token", accept=GitHubApi.accept) as calls:
        end = await GitHubApi(calls, "acme/shop").read_log_end(FailedCheck("tests", "", "", job_id))
    assert end.endswith(LAST_LINE)
    print(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


if __name__ == "__main__":
    asyncio.run(_read_log(sys.argv[1], int(sys.argv[2])))
