"""The table of all the commands' times."""

import shutil
from collections.abc import Iterable

from benchmarks.commands import command_line, slash
from benchmarks.commands.inputs import LARGE, ROUNDS, SMALL, Inputs, make_inputs
from benchmarks.figure import Figure
from benchmarks.rig import Rig
from bot.register.parse_cache import find_cache_folder
from bot.slack.inbound.intake import COMMANDS

SLOWEST_SHOWN = 3
_COLUMNS = ("small, first", "small, again", "large, first", "large, again")


async def commands(rig: Rig) -> list[Figure]:
    """Every command and slash subcommand, on a small and a large input, with nothing cached and again."""
    untimed = list_untimed_commands()
    assert not untimed, f"These commands have no case in benchmarks/commands: {', '.join(untimed)}"
    both = [await make_inputs(rig, SMALL), await make_inputs(rig, LARGE)]
    print(f"{'Seconds':<62}" + "".join(f"{column:>14}" for column in _COLUMNS))
    longest = {}
    for case in [*command_line.CASES, *slash.CASES]:
        if isinstance(case, slash.Case):
            name = f"/codeplot {case.typed}"
            row = [seconds for inputs in both for seconds in await _time_in_slack(inputs, case)]
        else:
            name = f"codeplot {case.typed}"
            row = [seconds for inputs in both for seconds in await _time_in_shell(inputs, case)]
        print(f"{name:<62}" + "".join(f"{seconds:>14.2f}" for seconds in row), flush=True)
        longest[name] = max(row)
    slowest = sorted(longest, key=longest.get, reverse=True)[:SLOWEST_SHOWN]
    return [Figure(name, longest[name], "s") for name in slowest]


def list_untimed_commands() -> list[str]:
    """List the product's commands and slash subcommands that no case times."""
    in_shell = _list_untimed(command_line.list_product_commands(), command_line.CASES)
    in_slack = _list_untimed(COMMANDS, slash.CASES)
    return [*(f"codeplot {name}" for name in in_shell), *(f"/codeplot {name}" for name in in_slack)]


def _list_untimed(names: Iterable[str], cases: list) -> list[str]:
    return [name for name in names if not any(f"{case.typed} ".startswith(f"{name} ") for case in cases)]


async def _time_in_shell(inputs: Inputs, case: command_line.Case) -> list[float]:
    await _empty_caches(inputs)
    return [await command_line.time_command(inputs, case, number) for number in range(ROUNDS)]


async def _time_in_slack(inputs: Inputs, case: slash.Case) -> list[float]:
    side = inputs.side
    if case.reads_repository:
        await _empty_caches(inputs)
    if not await side.server.healthy():
        await side.server.start()
    return [await slash.time_slash_command(side, case) for _ in range(ROUNDS)]


async def _empty_caches(inputs: Inputs) -> None:
    """Stop the server, and remove its clones and all that was parsed."""
    server = inputs.side.server
    await server.stop()
    for folder in (find_cache_folder(), server.data_dir / "mirrors", server.data_dir / "checkouts"):
        shutil.rmtree(folder, ignore_errors=True)
