"""Which language a file is in: by its ending, its name, or the program that its first line names."""

import posixpath
import re

from bot.guards.guard import SyntaxRule
from bot.repository.reading.ast_grep import ENDINGS_BY_GRAMMAR

_NAMES_BY_GRAMMAR = {
    "bash": (".bashrc", ".bash_profile", ".envrc", "pkgbuild"),
    "python": ("sconstruct", "sconscript", "wscript"),
    "ruby": ("rakefile", "gemfile", "guardfile", "capfile", "vagrantfile", "podfile", "fastfile", "dangerfile"),
}
_INTERPRETERS_BY_GRAMMAR = {
    "bash": "(?:ba|da|k|z|a)?sh|bats",
    "dart": "dart",
    "elixir": "elixir",
    "haskell": "runhaskell|runghc|stack|cabal",
    "java": "java|jbang",
    "javascript": "node|nodejs|bun|deno|zx",
    "kotlin": "kotlin|kscript",
    "lua": "lua|luajit",
    "php": "php",
    "python": "pythonw?|pypy|uv|pipx",
    "ruby": "j?ruby|rake",
    "rust": "rust-script|cargo",
    "scala": "scala|scala-cli|amm",
    "swift": "swift",
    "typescript": "ts-node|tsx|bun|deno",
}
_UNPARSED_ENDINGS_BY_GRAMMAR = {
    "csharp": (".cshtml", ".razor"),
    "elixir": (".eex", ".heex"),
    "java": (".jsp",),
    "javascript": (".astro",),
    "python": (".ipynb", ".pyx", ".pxd"),
    "ruby": (".erb", ".haml", ".slim"),
    "typescript": (".astro",),
}
_TEMPLATE_ENDINGS = (".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template", ".in", ".mako", ".erb")
_COMPONENT_ENDINGS = (".vue", ".svelte")
_COMPONENT_GRAMMARS = ("typescript", "javascript")
_SCRIPT_ELEMENT = r"""(?is)<script\b(?:"[^"]*+"|'[^']*+'|[^>])*+>(.*?)(?:</script|\Z)"""
_ENDINGS_OF_NO_SCRIPT = {ending for endings in ENDINGS_BY_GRAMMAR.values() for ending in endings}
_ENDINGS_OF_NO_SCRIPT |= {".md", ".rst", ".txt", ".csv", ".xml", ".toml", ".sql", ".lock", ".map", ".po", ".mo", ".pdf"}
_ENDINGS_OF_NO_SCRIPT |= {".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".woff", ".woff2", ".ttf", ".mp4"}
_ENDINGS_OF_NO_SCRIPT |= {".zip", ".gz", ".jar"}


def find_grammar_by_name(rule: SyntaxRule, path: str) -> str | None:
    """Find which of a rule's grammars parses a file, by the file's ending or its whole name."""
    name = path.rpartition("/")[2].lower()
    for grammar in rule.grammars:
        if name.endswith(ENDINGS_BY_GRAMMAR[grammar]) or name in _NAMES_BY_GRAMMAR.get(grammar, ()):
            return grammar
    if name.endswith(_COMPONENT_ENDINGS):
        return next((grammar for grammar in _COMPONENT_GRAMMARS if grammar in rule.grammars), None)
    return None


def find_grammar(rule: SyntaxRule, path: str, text: str) -> str | None:
    """Find which of a rule's grammars parses a file, by its name or else by its `#!` line."""
    grammar = find_grammar_by_name(rule, path)
    if grammar or not text.startswith("#!"):
        return grammar
    programs = [posixpath.basename(word).rstrip("0123456789.") for word in text[2:300].partition("\n")[0].split()]
    for grammar in rule.grammars:
        interpreters = _INTERPRETERS_BY_GRAMMAR.get(grammar)
        if interpreters and any(re.fullmatch(interpreters, program) for program in programs):
            return grammar
    return None


def may_be_script(path: str) -> bool:
    """Whether a file's name leaves its language open, so that its first line must be read."""
    return posixpath.splitext(path)[1].lower() not in _ENDINGS_OF_NO_SCRIPT


def holds_unparsed_code(rule: SyntaxRule, path: str) -> bool:
    """Whether a file holds a rule's language in a form that its grammar cannot parse, as a notebook does."""
    stem, ending = posixpath.splitext(path.lower())
    if ending in _TEMPLATE_ENDINGS and find_grammar_by_name(rule, stem):
        return True
    return any(ending in _UNPARSED_ENDINGS_BY_GRAMMAR.get(grammar, ()) for grammar in rule.grammars)


def extract_code(path: str, text: str) -> str:
    """Extract what a grammar parses: a component's scripts, each on its own lines, or any other file whole."""
    if not path.lower().endswith(_COMPONENT_ENDINGS):
        return text
    parts = []
    end = 0
    for script in re.finditer(_SCRIPT_ELEMENT, text):
        parts += ["\n" * text.count("\n", end, script.start(1)), script[1]]
        end = script.end(1)
    return "".join(parts)
