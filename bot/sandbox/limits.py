"""What a command may take of the machine.

Memory and processes are watched, because `ulimit` counts each process alone. It serves only as a ceiling for an
allocation that is quicker than the watch, and leaves out the address space that Node, the JVM and Go only reserve.
"""

import asyncio
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from bot.repository.disk import measure_size

MB = 1 << 20
GB = 1 << 30
CHECK_INTERVAL_SECONDS = 0.2
NICENESS = 5

Excess = Literal["memory", "processes", "disk", "size"]


@dataclass(frozen=True)
class Limits:
    """The most that one command may take of the machine. Sizes are in bytes."""

    memory: int
    """Shared by all the commands that run at once. Past it, the one that holds most is ended."""
    scratch: int
    """The size of /tmp, and four times that of /dev/shm. Both live in memory."""
    file_size: int = 2 * GB
    processes: int = 1_000
    disk_reserve: int = GB
    tree_size: int | None = None
    """The most that the work tree may grow to."""
    spares_a_core: bool = True
    memory_in_use: dict[int, int] = field(default_factory=dict, compare=False)
    """What each running command held when it was last measured, by its process. Copies of the limits share it."""

    @classmethod
    def fit_to_machine(cls) -> Self:
        """Build limits in proportion to this machine's memory."""
        memory = read_machine_memory()
        return cls(memory=memory // 2, scratch=min(memory // 4, GB))

    def build_launcher(self) -> list[str]:
        """Build the command that sets the kernel's limits and then starts the sandbox, in which /proc is read-only."""
        steps = [
            "echo 1000 > /proc/self/oom_score_adj",  # If memory runs out anyway, the command is killed first.
            "ulimit -c 0",
            f"ulimit -f {self.file_size // 512}",
            f"ulimit -d {max(self.memory * 3 // 2, GB) // 1024}",
            f"renice -n {NICENESS} -p $$",
            f"echo {NICENESS} > /proc/self/autogroup",
        ]
        if self.spares_a_core and (cores := _list_all_cores_but_one()):
            steps.append(f"taskset -cp {cores} $$")
        return ["/bin/sh", "-c", f'{{ {"; ".join(steps)}; }} >/dev/null 2>&1; unset PWD; exec "$@"', "sh"]

    async def wait_until_exceeded(self, pid: int, work_tree: Path) -> Excess:
        """Wait until a process and its descendants pass a limit, and return which."""
        try:
            return await self._watch_command(pid, work_tree)
        finally:
            self.memory_in_use.pop(pid, None)

    async def _watch_command(self, pid: int, work_tree: Path) -> Excess:
        # On a disk that is nearly full already, small commands still run.
        free_at_start = _measure_free_disk(work_tree)
        floor = min(self.disk_reserve, free_at_start // 2)
        while True:
            await asyncio.sleep(CHECK_INTERVAL_SECONDS)
            resident = await asyncio.to_thread(_measure_descendants, pid)
            if len(resident) > self.processes:
                return "processes"
            if await self._holds_too_much_memory(pid, resident):
                return "memory"
            if await asyncio.to_thread(_measure_free_disk, work_tree) < floor:
                return "disk"
            # Adding up a tree is slow, so that waits until the disk has lost as much.
            if not self.tree_size or free_at_start - _measure_free_disk(work_tree) <= self.tree_size:
                continue
            if await asyncio.to_thread(measure_size, work_tree) > self.tree_size:
                return "size"

    async def _holds_too_much_memory(self, pid: int, resident: dict[int, int]) -> bool:
        """Note a command's memory, and return whether it is the largest of commands that together hold too much."""
        held = sum(resident.values())
        others = sum(size for other, size in self.memory_in_use.items() if other != pid)
        if held + others > self.memory:
            # The quick figure counts a page once for each process that shares it.
            held = await asyncio.to_thread(
                lambda: sum(_measure_proportional_memory(*each) for each in resident.items())
            )
        self.memory_in_use[pid] = held
        sizes = self.memory_in_use.values()
        return sum(sizes) > self.memory and held == max(sizes)


def _list_all_cores_but_one() -> str:
    if not hasattr(os, "sched_getaffinity"):
        return ""
    cores = sorted(os.sched_getaffinity(0))
    return ",".join(map(str, cores[1:]))


def read_machine_memory(groups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """Read the machine's memory in bytes, or the limit of the server's container or service if that is less."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError):
        for controller, group in re.findall(r"(?m)^\d+:(memory)?:/(.*)$", membership.read_text()):
            name = "memory.limit_in_bytes" if controller else "memory.max"
            for folder in (Path(group), *Path(group).parents):
                with suppress(OSError, ValueError):
                    sizes.append(int((groups / controller / folder / name).read_text()))
    return min(sizes)


def format_size(amount: int) -> str:
    """Format a number of bytes as MB or GB."""
    if amount >= GB:
        return f"{round(amount / GB, 1):g} GB"
    return f"{amount // MB} MB"


def _measure_descendants(root: int) -> dict[int, int]:
    """Measure the resident bytes of each descendant of a process, by its id.

    An orphan stays among them, as the sandbox's first process adopts it.
    """
    children: dict[int, dict[int, int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            parent = int(fields[1])
            resident_pages = int(fields[21])
            children.setdefault(parent, {})[int(name)] = resident_pages * os.sysconf("SC_PAGE_SIZE")
    found: dict[int, int] = {}
    parents = [root]
    while parents:
        more = children.pop(parents.pop(), {})
        found |= more
        parents += more
    return found


def _measure_proportional_memory(pid: int, resident: int) -> int:
    """Measure a process's bytes of memory, with each shared page split among those that share it."""
    try:
        found = re.search(rb"(?m)^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_bytes())
    except OSError:
        return resident if Path(f"/proc/{pid}").exists() else 0
    if found is None:
        return 0
    return int(found[1]) * 1024


def _measure_free_disk(folder: Path) -> int:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return 1 << 62  # The session was deleted under the command.
