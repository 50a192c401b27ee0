""".NET: project files, the properties that they share, and packages.config."""

from bot.history.ecosystems.ecosystem import Declared, Ecosystem
from bot.history.ecosystems.formats import parse_xml

_NAMING_ATTRIBUTES = {
    "PackageReference": "Include",
    "PackageVersion": "Include",
    "GlobalPackageReference": "Include",
    "package": "id",
}


def _read_project(text: str) -> Declared:
    runtime = []
    development = []
    for element in parse_xml(text).iter():
        if element.tag not in _NAMING_ATTRIBUTES:
            continue
        names = [name.strip() for name in element.get(_NAMING_ATTRIBUTES[element.tag], "").split(";")]
        private_assets = element.get("PrivateAssets") or element.findtext("PrivateAssets", "")
        if private_assets.lower() == "all" or element.get("developmentDependency") == "true":
            development += names
        else:
            runtime += names
    return Declared(runtime, development)


DOTNET = Ecosystem(
    ".NET", {r"[^/]+\.(?:cs|fs|vb)proj|Directory\.(?:Packages|Build)\.props|packages\.config": _read_project}
)
