"""How much harm a shell command could do, read from its text.

The rating decides who must approve. It confines nothing: a script can hide what it does, and the sandbox is the guard.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

Risk = Literal["medium", "destructive", "high"]
ORDER: tuple[Risk, ...] = ("medium", "destructive", "high")

# More files than this in one command is deleting in bulk.
FEW_FILES = 3
MAX_NESTING = 8
PUNCTUATION = "();<>|&\n"
DELETERS = {"rm", "rmdir", "unlink", "shred"}
WIPERS = {"truncate", "dropdb", "dropuser", "wipefs", "mkfs", "rimraf"}
SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "eval"}
WRAPPERS = {"sudo", "doas", "env", "nohup", "nice", "time", "timeout", "command", "exec", "busybox", "stdbuf", "npx"}
REPEATERS = {"xargs", "parallel", "find", "do"}
KEYWORDS = {"if", "then", "elif", "else", "while", "until", "!", "{"}
READERS = {"grep", "egrep", "rg", "ag", "git"}  # Their arguments may quote a statement without running it.
KNOWN = DELETERS | WIPERS | SHELLS | REPEATERS | READERS | {"dd", "rsync"}

BULK_CODE = re.compile(
    r"\bdrop\s+(table|database|schema|index|view|column|collection|user|role)\b"
    r"|\btruncate\s+(table\b|[\w.\"]+\s*(;|$|cascade))"
    r"|\bdelete\s+from\b(?![^;]*\bwhere\b)"
    r"|\b(flushall|flushdb|rmtree|rm_rf|drop_all|dropDatabase|deleteMany|db:drop|db:reset|migrate:fresh)\b"
    r"|\bmanage\.py\s+flush\b|\bmigrate\s+reset\b|\brm(Sync)?\([^)]*recursive|\.truncate\(",
    re.IGNORECASE,
)
DELETING_CODE = re.compile(r"\bdelete\s+from\b|\b(os\.remove|unlink(Sync)?|rmdir(Sync)?|rmSync)\s*\(", re.IGNORECASE)
SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")


def rate_command(command: str) -> Risk:
    """Rate a shell command: deleting in bulk, dropping or truncating is high, deleting destructive, the rest medium."""
    return _rate_script(command, 0)


def _rate_script(script: str, depth: int) -> Risk:
    if depth > MAX_NESTING:
        return "high"
    risks = [_rate_words(words, depth) for words, _ in split_simple_commands(script)]
    risks += [_rate_script(inner or quoted, depth + 1) for inner, quoted in SUBSTITUTION.findall(script)]
    return max(risks, key=ORDER.index, default="medium")


def split_simple_commands(script: str) -> Iterator[tuple[list[str], str]]:
    """Yield the words of each command in a script, with the separator that follows it."""
    lexer = shlex.shlex(script.replace("\\\n", ""), posix=True, punctuation_chars=PUNCTUATION)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        tokens = list(lexer)
    except ValueError:  # An odd quote, as in a comment or a here-document.
        tokens = re.findall(r"[();|&\n]+|[<>]+|[^\s();<>|&]+", re.sub("['\"\\\\]", "", script))
    words: list[str] = []
    for token in [*tokens, ";"]:
        if token and not token.strip(PUNCTUATION) and not re.fullmatch(r"&?[<>]+[&|]?", token):
            yield words, token
            words = []
        else:
            words.append(token)


def _parse_program_name(word: str) -> str:
    return PurePosixPath(word).name.partition(".")[0]


def _rate_words(words: list[str], depth: int) -> Risk:
    """Rate one simple command, past any keywords and variable assignments that lead it."""
    while words and (words[0] in KEYWORDS or re.match(r"\w+=", words[0])):
        words = words[1:]
    if not words:
        return "medium"
    if depth > MAX_NESTING or _is_emptying_file(words):
        return "high"
    program = _parse_program_name(words[0])
    arguments = words[1:]
    if program == "find" and "-delete" in arguments:
        return "high"
    if risk := _rate_wrapped_command(program, arguments, depth):
        return risk
    if program in SHELLS:
        return _rate_script(" ".join(word for word in arguments if not re.fullmatch(r"-\w+|<+", word)), depth + 1)
    return _rate_program(program, words)


def _rate_wrapped_command(program: str, arguments: list[str], depth: int) -> Risk | None:
    """Rate the command that a program such as `sudo`, `xargs` or `uv run` starts. Returns None if none is known."""
    if program not in WRAPPERS | REPEATERS and arguments[:1] != ["run"]:
        return None
    start = next((index for index, word in enumerate(arguments) if _parse_program_name(word) in KNOWN), None)
    if start is None:
        return None
    risk = _rate_words(arguments[start:], depth + 1)
    if program in REPEATERS and risk == "destructive":
        return "high"
    return risk


def _rate_program(program: str, words: list[str]) -> Risk:
    """Rate a command that starts no other, by its program and by any SQL or code among its words."""
    arguments = words[1:]
    if program in DELETERS:
        return _rate_deletion(arguments)
    if program == "git":
        return _rate_git(arguments)
    if program in READERS:
        return "medium"
    line = " ".join(words)
    if _is_wiping(program, arguments) or BULK_CODE.search(line):
        return "high"
    if DELETING_CODE.search(line):
        return "destructive"
    return "medium"


def _is_wiping(program: str, arguments: list[str]) -> bool:
    if program == "dd":
        return any(word.startswith("of=") and word != "of=/dev/null" for word in arguments)
    if program == "rsync":
        return any(word.startswith("--delete") for word in arguments)
    return program in WIPERS


def _is_emptying_file(words: list[str]) -> bool:
    if words[:2] == ["cp", "/dev/null"]:
        return True
    silent: tuple[list[str], ...] = (
        [],
        [":"],
        ["true"],
        ["cat", "/dev/null"],
        ["echo"],
        ["echo", ""],
        ["echo", "-n"],
        ["printf", ""],
    )
    return ">" in words and words[: words.index(">")] in silent and words[-1] != "/dev/null"


def _has_flag(arguments: list[str], letters: str, *long: str) -> bool:
    """Return whether the arguments hold one of the long options, or a short option with one of the letters."""
    return any(word in long or (re.fullmatch(r"-\w+", word) and set(word) & set(letters)) for word in arguments)


def _rate_deletion(arguments: list[str]) -> Risk:
    targets = [word for word in arguments if not word.startswith("-")]
    unknown_extent = any(re.search(r"[*?\[{$`]", target) for target in targets)
    if _has_flag(arguments, "rR", "--recursive") or unknown_extent or len(targets) > FEW_FILES:
        return "high"
    return "destructive"


def _rate_git(arguments: list[str]) -> Risk:
    while arguments and arguments[0].startswith("-"):
        takes_value = arguments[0] in ("-C", "-c")
        arguments = arguments[2:] if takes_value else arguments[1:]
    action, *rest = arguments or [""]
    match action:
        case "rm":
            return _rate_deletion(rest)
        case "clean" if not _has_flag(rest, "n", "--dry-run"):
            return "high"
        case "reset" if "--hard" in rest:
            return "high"
        case "push" if _has_flag(rest, "fd", "--force", "--force-with-lease", "--delete", "--mirror"):
            return "high"
        case "stash" if {"drop", "clear"} & set(rest):
            return "high"
        case "checkout" | "restore" if "." in rest or _has_flag(rest, "f", "--force"):
            return "high"
        case "checkout" | "restore" if action == "restore" or "--" in rest:
            return "destructive"
        case "branch" | "tag" if _has_flag(rest, "dD", "--delete"):
            return "destructive"
    return "medium"
