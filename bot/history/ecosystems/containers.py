"""The services that a Compose file runs beside the project, such as a database."""

import re

from bot.history.ecosystems.ecosystem import Declared, Ecosystem

_IMAGE = re.compile(r"""^ ++image: *+["']?([\w./:-]++)""", re.MULTILINE)


def _read_compose_file(text: str) -> Declared:
    """Reads the images' names, without registry, owner or tag."""
    return Declared([image.rpartition("/")[2].partition(":")[0] for image in _IMAGE.findall(text)])


CONTAINERS = Ecosystem("Compose", {r"(?:docker-)?compose(?:[.-][\w.-]{1,40})?\.ya?ml": _read_compose_file})
