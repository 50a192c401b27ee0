"""What a command may take of the machine.

Memory and processes are watched, because `ulimit` counts each process alone. It serves only as a ceiling for an
allocation that is quicker than the watch, and leaves out the address space that Node, the JVM and Go only reserve.
"""

import asyncio
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from bot.repository.disk import size_of

MB, GB = 1 << 20, 1 << 30
WATCH_EVERY = 0.2
NICENESS = 5

Excess = Literal["memory", "processes", "disk", "size"]


@dataclass(frozen=True)
class Limits:
    memory: int
    scratch: int
    """The size of /tmp, and four times that of /dev/shm. Both live in memory."""
    file_size: int = 2 * GB
    processes: int = 1_000
    disk_reserve: int = GB
    tree_size: int | None = None
    """The most that the work tree may grow to."""
    spares_a_core: bool = True

    @classmethod
    def of_this_machine(cls) -> Self:
        memory = machine_memory()
        return cls(memory=memory // 2, scratch=min(memory // 4, GB))

    def launcher(self) -> list[str]:
        """The command that sets the kernel's limits and then starts the sandbox, in which /proc is read-only."""
        steps = [
            "echo 1000 > /proc/self/oom_score_adj",  # If memory runs out anyway, the command is killed first.
            "ulimit -c 0",
            f"ulimit -f {self.file_size // 512}",
            f"ulimit -d {max(self.memory * 3 // 2, GB) // 1024}",
            f"renice -n {NICENESS} -p $$",
            f"echo {NICENESS} > /proc/self/autogroup",
        ]
        if self.spares_a_core and (cores := _all_cores_but_one()):
            steps.append(f"taskset -cp {cores} $$")
        return ["/bin/sh", "-c", f'{{ {"; ".join(steps)}; }} >/dev/null 2>&1; unset PWD; exec "$@"', "sh"]

    async def exceeded(self, pid: int, work_tree: Path) -> Excess:
        """Waits until a process and its descendants take too much."""
        # On a disk that is nearly full already, small commands still run.
        free_at_start = _free(work_tree)
        floor = min(self.disk_reserve, free_at_start // 2)
        while True:
            await asyncio.sleep(WATCH_EVERY)
            if excess := await asyncio.to_thread(self._excess, pid, work_tree, floor):
                return excess
            # Adding up a tree is slow, so that waits until the disk has lost as much.
            may_be_too_large = self.tree_size and free_at_start - _free(work_tree) > self.tree_size
            if may_be_too_large and await asyncio.to_thread(size_of, work_tree) > (self.tree_size or 0):
                return "size"

    def _excess(self, pid: int, work_tree: Path, floor: int) -> Excess | None:
        resident = _family(pid)
        if len(resident) > self.processes:
            return "processes"
        # The quick figure counts a page once for each process that shares it.
        if sum(resident.values()) > self.memory and sum(_share(*each) for each in resident.items()) > self.memory:
            return "memory"
        return "disk" if _free(work_tree) < floor else None


def _all_cores_but_one() -> str:
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return ",".join(map(str, cores[1:]))


def machine_memory(groups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """The machine's memory, or the limit of the server's container or service if that is less."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError):
        for controller, group in re.findall(r"(?m)^\d+:(memory)?:/(.*)$", membership.read_text()):
            name = "memory.limit_in_bytes" if controller else "memory.max"
            for folder in (Path(group), *Path(group).parents):
                with suppress(OSError, ValueError):
                    sizes.append(int((groups / controller / folder / name).read_text()))
    return min(sizes)


def size(amount: int) -> str:
    return f"{round(amount / GB, 1):g} GB" if amount >= GB else f"{amount // MB} MB"


def _family(root: int) -> dict[int, int]:
    """The resident bytes of each process. An orphan stays among them, as the sandbox's first process adopts it."""
    children: dict[int, dict[int, int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), {})[int(name)] = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    found: dict[int, int] = {}
    parents = [root]
    while parents:
        more = children.pop(parents.pop(), {})
        found |= more
        parents += more
    return found


def _share(pid: int, resident: int) -> int:
    try:
        found = re.search(rb"(?m)^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_bytes())
    except OSError:
        return resident if Path(f"/proc/{pid}").exists() else 0
    return int(found[1]) * 1024 if found else 0


def _free(folder: Path) -> int:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return 1 << 62  # The session was deleted under the command.
