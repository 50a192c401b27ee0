"""Java and Kotlin: Maven's pom.xml, Gradle's build scripts and its version catalogues."""

import re

from bot.history.ecosystems.ecosystem import Declared, Ecosystem
from bot.history.ecosystems.formats import get_table, parse_toml, parse_xml

# A build script is a program, so only the usual ways to write a dependency are found.
_GRADLE_DEPENDENCY = re.compile(
    r"""(?<![\w.])(\w++)[ \t(]++(?:(?:enforcedP|p)latform[ (]++)?(?:group ?[:=] ?)?["']([\w.-]++)"""
    r"""(?::|["'], ?name ?[:=] ?["'])([\w.-]++)"""
)
_GRADLE_COMMENT = re.compile(r"(?<!\S)//.*|(?<!\S)/\*(?s:.*?)(?:\*/|\Z)")
_GRADLE_CONFIGURATION = re.compile(r"implementation|api|compile|runtime|processor|kapt|ksp|classpath", re.IGNORECASE)
_GRADLE_DEVELOPMENT = re.compile(r"test|debug|classpath", re.IGNORECASE)
_SAYS_LITTLE = {"core", "api", "client", "runtime", "common", "bom", "annotations", "library", "sdk"}


def _read_pom(text: str) -> Declared:
    project = parse_xml(text)
    runtime = []
    development = []
    for each in project.findall("dependencies/dependency") + project.findall("dependencyManagement/*/dependency"):
        name = f"{each.findtext('groupId', '').strip()}:{each.findtext('artifactId', '').strip()}"
        if each.findtext("scope", "").strip() == "test":
            development.append(name)
        else:
            runtime.append(name)
    group = project.findtext("groupId") or project.findtext("parent/groupId", "")
    return Declared(runtime, development, [f"{group.strip()}:{project.findtext('artifactId', '').strip()}"])


def _read_gradle_script(text: str) -> Declared:
    runtime = []
    development = []
    for configuration, group, artifact in _GRADLE_DEPENDENCY.findall(_GRADLE_COMMENT.sub("", text)):
        if _GRADLE_DEVELOPMENT.search(configuration):
            development.append(f"{group}:{artifact}")
        elif _GRADLE_CONFIGURATION.search(configuration):
            runtime.append(f"{group}:{artifact}")
    return Declared(runtime, development)


def _read_version_catalogue(text: str) -> Declared:
    names = []
    for library in get_table(parse_toml(text), "libraries").values():
        table = get_table(library)
        if "name" in table:
            library = f"{table.get('group')}:{table['name']}"
        names.append(":".join(str(table.get("module", library)).split(":")[:2]))
    return Declared(names)


def _shorten_name(name: str) -> str:
    artifact = name.rpartition(":")[2]
    if artifact in _SAYS_LITTLE:
        return name
    return artifact


JAVA = Ecosystem(
    "Java",
    {
        r"pom\.xml": _read_pom,
        r"build\.gradle(?:\.kts)?": _read_gradle_script,
        r"[\w-]+\.versions\.toml": _read_version_catalogue,
    },
    _shorten_name,
)
