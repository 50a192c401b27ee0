"""`codeplot hook`. It runs for each file that an agent reads, so it starts without typer."""

import sys

from bot.coding_agents.hook.running import run_hook


def print_hook_answer() -> None:
    sys.stdout.write(f"{run_hook(sys.stdin.buffer)}\n")
