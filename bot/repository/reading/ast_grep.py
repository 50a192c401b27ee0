"""Running the ast-grep program on copies of files, under limits, and with none of a repository's configuration."""

import os
import posixpath
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from bot.errors import Problem

ENDINGS_BY_GRAMMAR = {
    "bash": (".sh", ".bash", ".bats", ".ksh", ".zsh"),
    "c": (".c", ".h"),
    "cpp": (".cpp", ".cc", ".cxx", ".c++", ".cppm", ".ixx", ".cu", ".ino", ".hpp", ".hh", ".hxx", ".h", ".inl", ".ipp"),
    "csharp": (".cs", ".csx"),
    "css": (".css", ".scss"),
    "dart": (".dart",),
    "elixir": (".ex", ".exs"),
    "go": (".go",),
    "haskell": (".hs",),
    "hcl": (".hcl", ".tf", ".tfvars"),
    "html": (".html", ".htm", ".xhtml"),
    "java": (".java",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs", ".es6"),
    "json": (".json", ".jsonc"),
    "kotlin": (".kt", ".kts"),
    "lua": (".lua",),
    "nix": (".nix",),
    "php": (".php", ".phtml"),
    "python": (".py", ".pyi", ".pyw", ".py3", ".wsgi", ".tac"),
    "ruby": (".rb", ".gemspec", ".rake", ".rbw", ".ru", ".jbuilder", ".podspec", ".thor"),
    "rust": (".rs",),
    "scala": (".scala", ".sc", ".sbt"),
    "solidity": (".sol",),
    "swift": (".swift",),
    "tsx": (".tsx",),
    "typescript": (".ts", ".mts", ".cts"),
    "yaml": (".yml", ".yaml"),
    "zig": (".zig",),
}
"""Each grammar, and the files that are written in it. ast-grep itself knows the first ending."""

_MEMORY_KB = 1024 * 1024
_OUTPUT_BLOCKS = 256 * 1024  # Of 512 bytes.
_RUN_WITH_LIMITS = f'ulimit -d {_MEMORY_KB}; ulimit -f {_OUTPUT_BLOCKS}; ulimit -c 0; exec "$@"'
_BAD_RULE_EXIT_CODE = 8


class RuleRefused(Problem):
    """ast-grep does not understand a rule."""


class PastLimits(Problem):
    """ast-grep was ended for the time, the memory or the output that it took."""


def find_grammar(path: str) -> str | None:
    """Names the ast-grep grammar for a file, going by its ending. Returns None if there is none."""
    ending = posixpath.splitext(path)[1].lower()
    return next((grammar for grammar, endings in ENDINGS_BY_GRAMMAR.items() if ending in endings), None)


def list_signatures(path: str, text: str) -> list[str]:
    """Lists the signatures in a source file, each after its line's number. A language with no grammar has none."""
    grammar = find_grammar(path)
    if grammar is None:
        return []
    name = f"source{ENDINGS_BY_GRAMMAR[grammar][0]}"
    with tempfile.TemporaryDirectory(prefix="codeplot-outline-") as scratch:
        Path(scratch, name).write_bytes(text.encode(errors="replace"))
        try:
            output = run_command(Path(scratch), "outline", name, "--view=expanded", seconds=20)
        except PastLimits as error:
            raise Problem(f"{path} cannot be outlined, since {error}.") from None
    return [line for line in output.splitlines() if line.strip()[:1].isdigit()]


def run_command(folder: Path, command: str, *arguments: str, seconds: float) -> str:
    """Runs one of ast-grep's commands in a scratch folder that Codeplot has filled, and returns its output."""
    program = shutil.which("ast-grep", path=sysconfig.get_path("scripts")) or shutil.which("ast-grep")
    if program is None:
        raise Problem("The ast-grep program is missing. Install Codeplot again; it comes with it.")
    # With no configuration of its own, it would look for one in the folders above.
    (folder / "sgconfig.yml").write_text("ruleDirs: []\n")
    words = [program, command, *arguments]
    if os.name == "posix":
        words = ["/bin/sh", "-c", _RUN_WITH_LIMITS, "sh", *words]
    with (folder / "output").open("w+b") as output:
        try:
            finished = subprocess.run(
                words,
                cwd=folder,
                env={},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise PastLimits(f"it takes more than {seconds:.0f} seconds") from None
        if finished.returncode < 0:
            raise PastLimits("it takes too much memory, or matches too much")
        if finished.returncode != 0:
            cause = finished.stderr.decode(errors="replace").rpartition("╰▻")[2].strip()
            if finished.returncode == _BAD_RULE_EXIT_CODE:
                raise RuleRefused(cause)
            raise Problem(f"ast-grep failed: {cause}")
        output.seek(0)
        return output.read().decode(errors="replace")
