"""Telling source code from tests, prose, and generated or vendored files, by the path alone."""

import re
from typing import Literal

FileRole = Literal["source", "test", "prose", "generated"]

_GENERATED_FOLDERS = {"vendor", "vendored", "_vendor", "node_modules", "third_party", "third-party", "thirdparty"}
_GENERATED_FOLDERS |= {"dist", "generated", "__generated__", "site-packages", "bower_components", ".yarn", "pods"}
_GENERATED_NAME = re.compile(
    r"\.min\.(js|css)$|\.(js|css)\.map$|\.lock$|-lock\.(json|yaml)$|^go\.sum$|\.pb\.(go|cc|h)$|_pb2(_grpc)?\.pyi?$"
    r"|[._](generated|gen)\.\w+$|\.g\.(dart|cs)$|^zz_generated"
)
_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "e2e", "cypress", "testdata", "test_data", "testing"}
_TEST_FOLDERS |= {"fixtures", "__fixtures__", "__mocks__", "mocks", "__snapshots__", "androidtest", "integrationtest"}
_TEST_FOLDER_ENDINGS = (".tests", ".test", ".unittests", "-tests", "_tests")
_TEST_NAME = re.compile(r"^(test_|tests?\.|conftest\.py$)|[._-](tests?|spec|stories)\.\w+$|\.snap$")
_TEST_CLASS_NAME = re.compile(r"[a-z0-9](Tests?|IT|Spec)\.(java|kt|scala|cs|swift|php|groovy)$")
_PROSE_ENDINGS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".asciidoc", ".po", ".pot")
_PROSE_NAME = re.compile(r"(readme|changelog|changes|history|news|licen[cs]e|notice|authors|contributing)(\.txt)?")
_PROSE_FOLDERS = {"doc", "docs", "documentation"}


def classify_file(path: str) -> FileRole:
    """Classifies a file by its path as generated (which includes vendored), a test, prose or source."""
    *folders, name = path.lower().split("/")
    if _GENERATED_FOLDERS.intersection(folders) or _GENERATED_NAME.search(name):
        return "generated"
    if _TEST_FOLDERS.intersection(folders) or any(folder.endswith(_TEST_FOLDER_ENDINGS) for folder in folders):
        return "test"
    if _TEST_NAME.search(name) or _TEST_CLASS_NAME.search(path):
        return "test"
    # Deeper down, a folder named `docs` is as likely to be a part of the product.
    if name.endswith(_PROSE_ENDINGS) or _PROSE_NAME.fullmatch(name) or _PROSE_FOLDERS.intersection(folders[:1]):
        return "prose"
    return "source"
