"""`codeplot decisions sync`: fetch the inherited repositories, and let this clone refresh them from then on."""

from bot.cli.running import print_text
from bot.errors import Problem
from bot.register.inheritance.config import CONFIG_PATH, Source
from bot.register.inheritance.sources import read_config
from bot.register.local import LocalRepository, OpenDecisions


def sync_sources(repo: str | None) -> None:
    """Fetch each source, and say how it went. Raises Problem at the end, for all that could not be had."""
    with LocalRepository.locate(repo).open_decisions(offline=True) as opened:
        sources = read_config(opened.files).inherits
        if not sources:
            print_text(f"There is nothing to fetch: {CONFIG_PATH} names no repository under `inherits`.")
        for source in sources:
            opened.sources.refuse_self(source)
        failures = []
        for source in sources:
            try:
                print_text(_sync_source(opened, source))
            except Problem as problem:
                failures.append(f"{CONFIG_PATH}, line {source.line}: `{source.name}` was not fetched. {problem}")
    if failures:
        raise Problem("\n".join(failures))


def _sync_source(opened: OpenDecisions, source: Source) -> str:
    if source.repo:
        return opened.sources.sync_source(source)
    if cause := opened.inheritance.missing.get(source.name):
        raise Problem(cause)
    return f"{source.name}: read from {source.folder}/, with nothing to fetch."
