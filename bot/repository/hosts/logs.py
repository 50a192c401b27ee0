"""Turning the end of a job's log into text that says why the job failed."""

import re

TAIL_BYTES = 256 * 1024
"""How much of a log's end is kept while it streams past."""
MAX_LOG_CHARS = 6_000
_NOISE = re.compile(
    r"\x1b\[[0-9;?]*[A-Za-z]"  # Colours.
    r"|^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z( \d\d[OE][ +]| |$)"  # The runner's clock, and GitLab's name for the stream.
    r"|section_(start|end):\d+:[^\r\n]*",
    re.MULTILINE,
)


def extract_log_end(tail: bytes) -> str:
    """Returns the last lines that a job wrote, without colours, times and the runner's tidying up."""
    text = _NOISE.sub("", tail.decode(errors="replace"))
    # After a failed step GitHub Actions runs each action's clean-up, which can be longer than all that is kept.
    tidying = text.find("\nPost job cleanup.", max(text.rfind("##[error]"), 0))
    if tidying > 0:
        text = text[:tidying]
    # A progress bar redraws its line after a carriage return.
    lines = [line.rstrip().rpartition("\r")[2] for line in text.split("\n")]
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", "\n".join(filter(None, lines)))
    if len(text) <= MAX_LOG_CHARS:
        return text
    end = text[-MAX_LOG_CHARS:]
    # Half a line could hold half a secret, which redaction would not know.
    return end.partition("\n")[2] or end
