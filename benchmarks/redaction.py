"""What redaction catches of what people type, and what it spoils."""

import sysconfig
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.rig import Rig
from storage.secrets.redaction import Redactor
from tests.harness import ROOT
from tests.secret_samples import is_hidden, samples


async def secrets(rig: Rig) -> list[Figure]:
    """Made-up secrets of 32 shapes, and the lines of these docs and of Python's library, each as a typed message."""
    redact = Redactor().redact_typed
    hidden = [is_hidden(secret, redact(text)) for seed in range(100) for _, text, secret in samples(seed)]

    def changed_in_10_000(files) -> float:
        lines = [line for file in files for line in file.read_text("utf-8").splitlines() if line.strip()]
        return 10_000 * sum(redact(line) != line for line in lines) / len(lines)

    library = Path(sysconfig.get_path("stdlib"))
    return [
        Figure("Secrets that are hidden", 100 * sum(hidden) / len(hidden), "%", at_least=90),
        Figure("Lines of prose changed, in 10,000", changed_in_10_000(ROOT.glob("docs/*.md")), "", at_most=10),
        Figure("Lines of code changed, in 10,000", changed_in_10_000(library.glob("*.py")), "", at_most=10),
    ]
