"""JavaScript: package.json."""

from bot.history.ecosystems.ecosystem import Declared, Ecosystem
from bot.history.ecosystems.formats import get_table, list_strings, parse_json

_LOCAL_VERSIONS = ("workspace:", "file:", "link:", "portal:")


def _read_package(text: str) -> Declared:
    package = parse_json(text)

    def list_packages(*keys: str) -> list[str]:
        pairs = (pair for key in keys for pair in get_table(package, key).items())
        return [name for name, version in pairs if not str(version).startswith(_LOCAL_VERSIONS)]

    return Declared(
        list_packages("dependencies", "optionalDependencies", "peerDependencies"),
        list_packages("devDependencies"),
        list_strings(package.get("name")),
    )


JAVASCRIPT = Ecosystem("JavaScript", {r"package\.json": _read_package})
