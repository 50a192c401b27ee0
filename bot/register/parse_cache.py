"""Keep what was parsed from records in the user's cache folder, as JSON, one file for each result.

A result is named by a hash of all that it was made from, and of the code that made it. So none goes stale, and only
someone who already has a record can ask for its result. Whatever is wrong with the cache, the work is done again.
"""

import json
import os
import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

MAX_BLOCKS = 50_000
"""200 MB, which holds about as many records."""
_BLOCK_BYTES = 4096
_MAX_RESULT_BYTES = 8 * 1024 * 1024
_TALLY = "tally"
"""A file that has one byte for each block in use."""


def _hash_code() -> bytes:
    """Hash the register's source, and the versions of Python and of each installed package."""
    digest = blake2b(sys.version.encode(), digest_size=32)
    package = Path(__file__).parent
    for file in [package.parent / "decoding.py", *sorted(package.rglob("*.py"))]:
        with suppress(OSError):
            digest.update(file.read_bytes())
    parser = find_spec("markdown_it")
    if parser and parser.origin:
        with suppress(OSError):
            installed = os.listdir(Path(parser.origin).parents[1])
            digest.update(ascii(sorted(name for name in installed if name.endswith("-info"))).encode())
    return digest.digest()


# Taken as the code is loaded, so that a process which outlives an upgrade does not write under the new name.
_CODE_HASH = _hash_code()


def find_cache_folder() -> str:
    """Find the folder of results, in the cache folder that platformdirs would give.

    Loading that library would cost `codeplot check` all that the cache saves it.
    """
    if sys.platform == "win32":
        return os.path.join(os.environ.get("LOCALAPPDATA", ""), "codeplot", "codeplot", "Cache", "records")
    caches = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(caches):
        caches = os.path.expanduser("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    return os.path.join(caches, "codeplot", "records")


def build_key(*inputs: str | bytes) -> str:
    """Name a result by the kind of work and by all its inputs."""
    digest = blake2b(_CODE_HASH, digest_size=20)
    for each in inputs:
        if isinstance(each, str):
            each = each.encode(errors="surrogatepass")
        digest.update(b"%d:" % len(each))
        digest.update(each)
    return digest.hexdigest()


def recall(inputs: Sequence[str | bytes], parse: Callable[[], T]) -> T:
    """Give the kept result for these inputs, or parse and keep it. It must come back from JSON as it went in."""
    key = build_key(*inputs)
    if kept := load_result(key):
        result: T = kept[0]
        return result
    result = parse()
    store_result(key, [result])
    return result


def load_result(key: str) -> Any:
    """Load a result. Returns None if there is none, or if it is damaged."""
    folder = find_cache_folder()
    if not os.path.isabs(folder):  # With no home, it would be in the working directory, which may be anyone's.
        return None
    try:
        with open(os.path.join(folder, key), "rb", buffering=0) as file:
            data = file.read()
    except OSError:
        return None
    checksum, _, body = data.partition(b"\n")
    if checksum != _compute_checksum(key, body):
        return None
    return json.loads(body)


def store_result(key: str, result: object) -> None:
    """Keep a result, if the folder can be written. A half-written one fails its checksum, so nothing is locked."""
    folder = find_cache_folder()
    body = json.dumps(result, separators=(",", ":")).encode()
    if not os.path.isabs(folder) or len(body) > _MAX_RESULT_BYTES:
        return
    data = _compute_checksum(key, body) + b"\n" + body
    with suppress(OSError):
        if not os.path.isdir(folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(os.path.join(folder, _TALLY), "ab", buffering=0) as tally:
            tally.write(bytes(_count_blocks(len(data))))
            if tally.tell() > MAX_BLOCKS:
                tally.truncate(_remove_oldest(folder) + _count_blocks(len(data)))
        with open(os.path.join(folder, key), "wb") as file:
            file.write(data)


def _compute_checksum(key: str, body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body, zlib.crc32(key.encode()))


def _count_blocks(size: int) -> int:
    return size // _BLOCK_BYTES + 1


def _remove_oldest(folder: str) -> int:
    """Remove the results that were used longest ago, until half the room is free. Returns the blocks still in use."""
    files = []
    for entry in os.scandir(folder):
        if entry.name != _TALLY:
            with suppress(OSError):
                facts = entry.stat()
                files.append((max(facts.st_atime, facts.st_mtime), _count_blocks(facts.st_size), entry.path))
    used = sum(blocks for _, blocks, _ in files)
    for _, blocks, path in sorted(files):
        if used <= MAX_BLOCKS // 2:
            break
        with suppress(OSError):
            os.unlink(path)
        used -= blocks
    return used
