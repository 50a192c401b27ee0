"""Find where a repository keeps its documents, and which tool builds a site from them."""

import posixpath
import re
from collections import Counter
from typing import TYPE_CHECKING, Literal, NamedTuple

from bot.documents.conventions.folders import list_folders_up_to_root
from bot.documents.reading import read_text
from bot.register.folders import is_foreign, resolve_folder_setting
from bot.register.markups import SUFFIXES, find_markup
from bot.repository.tree import Files, is_within

if TYPE_CHECKING:
    import yaml

DOCUMENTS_FOLDER = re.compile(r"(?:docs?|documentation)(?:/|$)", re.IGNORECASE)

_MARKDOWN_EXTENSIONS = re.compile(r"""^[^#\n]*["'](?:myst_parser|myst_nb|recommonmark|m2r2?)\b""", re.MULTILINE)


class Documentation(NamedTuple):
    """A folder of documents."""

    folder: str
    suffix: str
    """That of most of its pages."""
    tool: Literal["Sphinx", "MkDocs"] | None = None
    contents_page: str = ""
    """The file that holds the tool's table of contents."""
    built_suffixes: tuple[str, ...] = ()
    """Those of the pages that the tool can build."""

    def can_build(self, path: str) -> bool:
        """Whether the tool would make a page of this file."""
        return is_within(path, self.folder) and path.endswith(self.built_suffixes)


async def find_documentation(tree: Files | None, files: list[str]) -> Documentation | None:
    """Find the documents of the whole repository: the source of its site, or else a folder such as `doc`."""
    if site := await _find_sphinx_tree(tree, files) or await _find_mkdocs_site(tree, files):
        return site
    pages = [path for path in files if path.endswith(SUFFIXES) and DOCUMENTS_FOLDER.match(path)]
    if not pages:
        return None
    [(folder, _)] = Counter(path.partition("/")[0] for path in pages).most_common(1)
    return Documentation(folder, _find_usual_suffix(folder, pages))


def is_in_sphinx_tree(folder: str, files: list[str]) -> bool:
    """Whether a folder, or one above it, has Sphinx's settings and a first page."""
    return any(
        posixpath.join(level, "conf.py") in files and _find_sphinx_first_page(level, files)
        for level in list_folders_up_to_root(folder)
    )


def _find_sphinx_first_page(folder: str, files: list[str]) -> str | None:
    pages = (posixpath.join(folder, name) for name in ("index.rst", "index.md", "contents.rst"))
    return next((page for page in pages if page in files), None)


async def _find_sphinx_tree(tree: Files | None, files: list[str]) -> Documentation | None:
    settings = [
        path for path in files if path.endswith("/conf.py") and DOCUMENTS_FOLDER.match(path) and not is_foreign(path)
    ]
    for path in sorted(settings, key=len):
        folder = posixpath.dirname(path)
        if page := _find_sphinx_first_page(folder, files):
            built: tuple[str, ...] = (".rst",)
            if _MARKDOWN_EXTENSIONS.search(await read_text(tree, path)):
                built += (".md",)
            suffix = _find_usual_suffix(folder, [each for each in files if each.endswith(built)])
            return Documentation(folder, suffix, "Sphinx", page, built)
    return None


async def _find_mkdocs_site(tree: Files | None, files: list[str]) -> Documentation | None:
    page = next((name for name in ("mkdocs.yml", "mkdocs.yaml") if name in files), None)
    if page is None:
        return None
    folder: str | None = "docs"
    if setting := find_yaml_value(await read_text(tree, page), "docs_dir"):
        folder = resolve_folder_setting("", setting.value)
    if not folder:
        return None
    return Documentation(folder, ".md", "MkDocs", page, (".md",))


def find_yaml_value(text: str, key: str) -> "yaml.Node | None":
    """Find the node of a top-level key. Nothing is constructed, so the tags that MkDocs allows do no harm."""
    import yaml

    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    if not isinstance(root, yaml.MappingNode):
        return None
    return next((value for name, value in root.value if name.value == key), None)


def _find_usual_suffix(folder: str, pages: list[str]) -> str:
    suffixes = Counter(find_markup(path).suffixes[0] for path in pages if is_within(path, folder))
    return max(suffixes, key=suffixes.__getitem__, default=".rst")
