"""PHP: composer.json."""

from bot.history.ecosystems.ecosystem import Declared, Ecosystem
from bot.history.ecosystems.formats import get_table, list_strings, parse_json


def _read_composer(text: str) -> Declared:
    package = parse_json(text)

    def list_packages(key: str) -> list[str]:
        # A name with no vendor is PHP itself, or one of its extensions.
        return [name.lower() for name in get_table(package, key) if "/" in name]

    return Declared(list_packages("require"), list_packages("require-dev"), list_strings(package.get("name")))


PHP = Ecosystem("PHP", {r"composer\.json": _read_composer})
