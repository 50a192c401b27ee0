"""Ruby: Gemfile and gemspec. Both are programs, so only the usual ways to write a dependency are found."""

import re

from bot.history.ecosystems.ecosystem import Declared, Ecosystem

_GEM = re.compile(r"""gem[ \t(]++["']([\w.-]+)""")
_OPENS_BLOCK = re.compile(r"^(?:if|unless|case|begin|def)\b|\bdo(?: ?\|[\w, ]*\|)?$")
_DEVELOPMENT_GROUP = re.compile(r"\bgroups?\b.{0,40}\b(?:development|test)\b")
_LOCAL_GEM = re.compile(r"\bpath:|:path ?=>")
_SPECIFIED_GEM = re.compile(r"""\.add_(runtime_|development_|)dependency[ \t(]++(?:["']|%q<)([\w.-]+)""")


def _read_gemfile(text: str) -> Declared:
    runtime = []
    development = []
    blocks_for_development = [False]
    for code in _list_code_lines(text):
        names_group = bool(_DEVELOPMENT_GROUP.search(code)) and "production" not in code
        is_for_development = blocks_for_development[-1] or names_group
        gem = _GEM.match(code)
        if _OPENS_BLOCK.search(code):
            blocks_for_development.append(is_for_development)
        elif code == "end" and len(blocks_for_development) > 1:
            blocks_for_development.pop()
        elif not gem or _LOCAL_GEM.search(code):
            continue
        elif is_for_development:
            development.append(gem[1])
        else:
            runtime.append(gem[1])
    return Declared(runtime, development)


def _read_gemspec(text: str) -> Declared:
    gems = _SPECIFIED_GEM.findall("\n".join(_list_code_lines(text)))
    return Declared(
        [name for kind, name in gems if kind != "development_"], [name for kind, name in gems if kind == "development_"]
    )


def _list_code_lines(text: str) -> list[str]:
    return [code for line in text.splitlines() if (code := line.partition("#")[0].strip())]


RUBY = Ecosystem("Ruby", {r"Gemfile|gems\.rb": _read_gemfile, r"[^/]+\.gemspec": _read_gemspec})
