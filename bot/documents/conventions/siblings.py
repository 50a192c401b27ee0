"""Find the place and the form of a document that is no decision record, such as a PRD.

It takes after the earlier documents of its kind. The first takes after the repository's decision records, and gets a
folder beside theirs. Only its name, its markup and its header follow them: its sections are its own.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from bot.documents.conventions.finding import Convention, discover_convention
from bot.documents.conventions.folders import list_folders_up_to_root, list_paths_below
from bot.documents.conventions.layout import IDENTIFIER, HeaderField, Layout
from bot.documents.conventions.learning_manner import learn_markup_writer
from bot.documents.conventions.series import Series, learn_series
from bot.documents.conventions.sites import DOCUMENTS_FOLDER, is_in_sphinx_tree
from bot.documents.reading import list_files
from bot.register.folders import is_named_for_records, list_record_pages
from bot.register.markups import SUFFIXES
from bot.repository.tree import Files

HEADER_ROLES = ("status", "owner", "date")

_WORDS = re.compile(r"[^\W\d_](?:.*[^\W\d_])?")
_OTHER_ENVIRONMENTS = ("dev", "stg", "staging", "tst", "qa", "uat", "acc")


@dataclass(frozen=True)
class Sibling:
    """A kind of document that is kept beside the decision records."""

    label: str
    """What stands for "ADR" in its title, its file's name and its folder's name, such as "PRD"."""
    folder_names: str
    """A pattern for the names that such a folder may have."""

    async def discover_convention(
        self,
        tree: Files | None,
        records_setting: str | None,
        within: str | None,
        taken: Collection[str] = (),
        without: str | None = None,
    ) -> Convention:
        """Learn where the next one goes, and how it looks. The arguments are as for a decision record."""
        files = await list_files(tree)
        records = await discover_convention(tree, records_setting, within)
        folder = self._find_existing_folder(files, within) or self._choose_first_folder(records, files)
        pages = list_record_pages(folder, files)
        series = learn_series(folder, pages, taken, self._build_first_series(folder, records))
        suffix = posixpath.splitext(without or f"next{series.ending}")[1]
        writer = learn_markup_writer([], suffix, "", in_sphinx=is_in_sphinx_tree(folder, files))
        plain = Convention(**series.model_dump(), records=pages, layout=self._build_plain_layout(), writer=writer)
        for model in (await discover_convention(tree, folder, within, without=without), records):
            if model.example and model.example.endswith(suffix) and not model.log:
                followed = {"example": model.example, "writer": model.writer, "newline": model.newline}
                return plain.model_copy(update=followed | {"layout": self._adapt_layout(model.layout)})
        return plain

    def _find_existing_folder(self, files: list[str], within: str | None) -> str | None:
        """Find the folder of this kind that is nearest to the session's own."""
        usual = re.compile(rf"(?:(?:docs?|documentation|product)/(?:[^/]+/)?)?(?:{self.folder_names})", re.IGNORECASE)
        pages = [path for path in files if path.endswith((*SUFFIXES, ".gitkeep"))]
        for level in list_folders_up_to_root(within):
            for folder, _ in Counter(map(posixpath.dirname, list_paths_below(level, pages))).most_common():
                if usual.fullmatch(folder) and not _is_environment(posixpath.join(level, folder), files):
                    return posixpath.join(level, folder)
        return None

    def _choose_first_folder(self, records: Convention, files: list[str]) -> str:
        """Choose `prds` beside `adrs`, or else a folder among the documents."""
        name = self.label.lower()
        parent, records_name = posixpath.split(records.folder)
        beside = posixpath.join(parent, records_name.replace("adr", name))
        is_free = not (is_named_for_records(parent) or _is_environment(beside, files))
        if records.example and re.fullmatch("adrs?", records_name) and is_free:
            return beside
        if records.documentation:
            return posixpath.join(records.documentation.folder, name)
        if documents := DOCUMENTS_FOLDER.match(records.folder):
            return posixpath.join(documents[0], name)
        return f"docs/{name}"

    def _build_first_series(self, folder: str, records: Convention) -> Series:
        """Number or date the files as the records are. With no folder of records, a file is named by its title."""
        ending = posixpath.splitext(records.example or "")[1] or ".md"
        if records.documentation:
            ending = records.documentation.suffix
        if records.log or not records.records:
            return Series(folder=folder, ending=ending, next_number=None)
        label = self.label
        if records.prefix.islower():
            label = label.lower()
        return Series(
            folder=folder,
            prefix=_WORDS.sub(label, records.prefix),
            width=records.width,
            separator=records.separator,
            word_separator=records.word_separator,
            ending=ending,
            date_format=records.date_format,
            next_number=records.next_number and 1,
        )

    def _adapt_layout(self, layout: Layout) -> Layout:
        """Keep the title's form, and those fields that any document has. A table of fields is not kept."""
        learnt = [_replace_identifier(field) for field in layout.front_matter]
        titles = [field for field in learnt if field.role in ("title", "bare title")]
        front_matter = [field for field in learnt if field in titles or field.role in HEADER_ROLES]
        fields = [field for field in layout.fields if field.role in HEADER_ROLES and "|" not in field.before]
        if not fields and front_matter == titles:
            fields = self._build_plain_layout().fields
        kept = {
            "front_matter": front_matter,
            "fields": fields,
            "headings": [],
            "title_level": 0 if titles and not layout.title_level else 1,
            "title_lead": _WORDS.sub(self.label, layout.title_lead),
            "title_before": _WORDS.sub(self.label, layout.title_before),
            "title_anchor": None,
        }
        return layout.model_copy(update=kept)

    def _build_plain_layout(self) -> Layout:
        fields = [HeaderField(before=f"- {role.title()}: ", role=role, name=role.title()) for role in HEADER_ROLES]
        return Layout(front_rule="---", front_matter=[], fields=fields, headings=[])


def _replace_identifier(field: HeaderField) -> HeaderField:
    """Give the title to a field in which records have an identifier, since other documents have none."""
    if field.role == IDENTIFIER:
        return field.model_copy(update={"role": "title"})
    return field


def _is_environment(folder: str, files: list[str]) -> bool:
    """Whether a folder `prd` is that of production, since one such as `stg` stands beside it. `docs/prd` never is."""
    parent, name = posixpath.split(folder)
    if name != "prd" or DOCUMENTS_FOLDER.fullmatch(posixpath.basename(parent)):
        return False
    others = tuple(posixpath.join(parent, other, "") for other in _OTHER_ENVIRONMENTS)
    return any(path.startswith(f"{folder}/") for path in files) and any(path.startswith(others) for path in files)
