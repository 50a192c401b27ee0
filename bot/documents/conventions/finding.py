"""Find out where a repository keeps its ADRs, and what they look like."""

import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from statistics import median

from pydantic import SkipValidation

from bot.documents.conventions import layout as layouts
from bot.documents.conventions.cache import run_as_heavy_job
from bot.documents.conventions.first_place import choose_first_folder, find_chosen_folder, tidy_folder_name
from bot.documents.conventions.folders import (
    choose_record_folders,
    list_categories,
    list_folder_choices,
    list_folders_up_to_root,
)
from bot.documents.conventions.indexes import find_indexes
from bot.documents.conventions.layout import Layout
from bot.documents.conventions.learning import learn_layout
from bot.documents.conventions.learning_manner import LINT_SETTINGS, learn_markup_writer
from bot.documents.conventions.log_choice import choose_log
from bot.documents.conventions.log_form import LogForm, learn_log_form
from bot.documents.conventions.series import Series, learn_series
from bot.documents.conventions.sites import Documentation, find_documentation, is_in_sphinx_tree
from bot.documents.conventions.status_signs import learn_folder_signs
from bot.documents.conventions.word_lists import find_word_list
from bot.documents.converting import MarkupWriter
from bot.documents.reading import list_files, read_text
from bot.errors import Problem
from bot.register.cache import load_register
from bot.register.filenames import (
    get_record_filename,
    get_record_folder,
    get_record_stem,
    is_template,
    parse_record_name,
)
from bot.register.folders import (
    RecordFolder,
    Tool,
    is_like_record,
    is_named_like_prd,
    is_prd_among_records,
    list_record_pages,
)
from bot.register.markups import find_markup
from bot.register.names import split_record_name
from bot.register.outline import Outline
from bot.repository.tree import Files, is_within

_RECORDS_FOR_LAYOUT = 10
_RECORDS_FOR_LENGTH = 40
_MIN_WORD_LIMIT = 1_000


class Convention(Series):
    """A repository's records, with the series of the folder or category that takes the next one."""

    records: list[str] = []
    """The paths of the existing ADRs, oldest first."""
    wider_records: list[str] = []
    """Those of the folders further out, such as the whole repository's for a package."""
    folders: list[str] = []
    """The folders of records that the model may choose from, where the repository has several."""
    may_choose_folder: bool = False
    """Whether the model may name any folder that holds records or their template, since the channel has set none."""
    is_choice_refused: bool = False
    """Whether it named one that cannot take the record."""
    categories: list[str] = []
    indexes: list[str] = []
    """The pages that list the records."""
    word_list: str | None = None
    """The file of words that the repository's spell checker accepts."""
    log: str | None = None
    """The one-file log that takes the next record, where the repository has no folder of them."""
    layout: Layout
    writer: SkipValidation[MarkupWriter] = learn_markup_writer([], ".md", "")
    newline: str = "\n"
    tool: Tool | None = None
    example: str | None = None
    """The newest record beside which the next one will stand, or else the template."""
    has_own_format: bool = False
    """Whether the layout is Codeplot's, since the repository has none to follow."""
    is_folder_open: bool = False
    """Whether nothing says where the records go, so that the model may name a folder for the first."""
    documentation: Documentation | None = None
    """The other documents, where there is no record or template to take after."""
    median_words: int | None = None
    remarks: list[str] = []
    """What could not be understood."""

    @property
    def word_limit(self) -> int | None:
        """How long a record in the house style may be."""
        if self.median_words is None:
            return None
        return max(self.median_words * 2, _MIN_WORD_LIMIT)


@run_as_heavy_job
async def discover_convention(
    tree: Files | None,
    folder_setting: str | None,
    within: str | None = None,
    *,
    chosen: str | None = None,
    category: str | None = None,
    first_suffix: str = ".md",
    taken: Collection[str] = (),
    without: str | None = None,
) -> Convention:
    """Learn where a repository keeps its ADRs, how it names them and how it lays them out.

    `folder_setting` is the channel's ADR folder, and `within` is the folder that the session was started on.
    `chosen` and `category` are the model's choices. Unless the channel has set a folder, `chosen` may be any that
    holds records or their template, and a new one where none is found. `category` must be among those offered.
    A first record has `first_suffix` unless a template or a tool decides.

    The numbers of the paths in `taken` are skipped. The record at `without` is not learnt from.
    """

    files = await list_files(tree)
    chosen = tidy_folder_name(chosen)
    may_choose_folder = not folder_setting
    folders = []
    if may_choose_folder:
        folders = await list_folder_choices(tree, files)
        folder_setting = await find_chosen_folder(tree, files, chosen, folders)
    known = await choose_record_folders(tree, files, folder_setting, within)
    home, *wider = known or [RecordFolder(await choose_first_folder(tree, files, chosen, within))]
    records = await _list_records(tree, files, home.folder)
    has_folder = bool(records or folder_setting or home.tool)
    if tree and (log := await _find_log(tree, files, within, without, has_folder=has_folder)):
        return await _describe_log(log, tree, files)
    wider_records = [path for other in reversed(wider) for path in await _list_records(tree, files, other.folder)]
    categories = list_categories(home.folder, records)
    if may_choose_folder and chosen.removeprefix(f"{home.folder}/") in categories:
        category = chosen
    category = tidy_folder_name(category).removeprefix(f"{home.folder}/")
    folder = home.folder
    if category in categories:
        folder = posixpath.join(home.folder, category)

    templates = _list_templates(files, home, wider)
    series = learn_series(folder, records, taken, _build_default_series(folder, templates, home.tool, first_suffix))
    markup = find_markup(series.ending)
    template = next((path for path in templates if find_markup(path) is markup), None)

    # Those of the same category say most about the next record.
    newest = sorted(records, key=lambda path: get_record_folder(path) == folder)[::-1][:_RECORDS_FOR_LENGTH]
    texts = {path: text for path in newest if path != without and (text := await read_text(tree, path))}
    samples = {path: text for path, text in texts.items() if find_markup(path) is markup}
    sample_texts = list(samples.values())[:_RECORDS_FOR_LAYOUT]
    template_text = ""
    if template:
        template_text = await read_text(tree, template)
    examples = list(filter(None, [*sample_texts, template_text]))
    remarks = _describe_unread_form(
        template, template_text, examples, series, has_records=newest not in ([], [without])
    )
    if may_choose_folder and folder_setting and folder_setting not in folders and not home.tool:
        remarks.append(_describe_unknown_folder(home))
    indexes = []
    if tree:
        indexes = await find_indexes(tree, files, home.folder, folder, records)
    uses_crlf = bool(examples) and all("\r\n" in text for text in examples)
    fallback = _choose_fallback_layout(home, series)
    documentation = None
    if not (records or templates or home.tool):
        documentation = await find_documentation(tree, files)
    layout = learn_layout(template_text, sample_texts, fallback, series.width, series.ending)
    signs = learn_folder_signs(
        Outline(template_text, series.ending),
        [Outline(text, path) for path, text in texts.items()],
        [await read_text(tree, page) for page in indexes],
    )
    return Convention(
        **series.model_dump(),
        records=records,
        wider_records=[path for path in dict.fromkeys(wider_records) if path not in records],
        folders=folders if set(folders) - {home.folder} else [],
        may_choose_folder=may_choose_folder,
        is_choice_refused=may_choose_folder and chosen not in ("", home.folder, folder),
        has_own_format=not examples and fallback == layouts.DEFAULT,
        is_folder_open=not (known or records or templates),
        documentation=documentation,
        categories=categories,
        indexes=indexes,
        word_list=find_word_list(files, folder),
        layout=layout.model_copy(update={"status_signs": signs}),
        writer=await _learn_writer(tree, files, folder, examples, series.ending),
        newline="\r\n" if uses_crlf else "\n",
        tool=home.tool,
        example=next(iter(samples), template),
        median_words=_measure_median_words(texts.values()),
        remarks=remarks,
    )


def _describe_unread_form(
    template: str | None, template_text: str, examples: list[str], series: Series, *, has_records: bool
) -> list[str]:
    """Say that the template, or else the records, have no sections to take after."""
    if template and not Outline(template_text, template).sections:
        return [f"The template `{template}` has no sections that I can read, so it was not followed."]
    if has_records and not any(Outline(text, series.ending).sections for text in examples):
        return ["The existing records have no sections that I can read, so this one has the usual ones."]
    return []


def _describe_unknown_folder(home: RecordFolder) -> str:
    """Say that the register does not read a folder of records which only the model found."""
    return (
        f"I do not find the records in `{home.folder}` by myself. To have me read them, and this one, make that "
        "the ADR folder in `/codeplot settings`."
    )


def _measure_median_words(texts: Collection[str]) -> int | None:
    if not texts:
        return None
    return int(median(len(text.split()) for text in texts))


async def _find_log(
    tree: Files, files: list[str], within: str | None, own_name: str | None, *, has_folder: bool
) -> LogForm | None:
    """Find the log that a record goes into. One that has a name already stays where that says."""
    path, anchor = split_record_name(own_name or "")
    if anchor:
        if log := learn_log_form(path, await read_text(tree, path)):
            return log
        raise Problem(f"`{path}` is gone, or has no entries any more, so `{own_name}` cannot be added to it.")
    if has_folder or own_name:
        return None
    return await choose_log(tree, files, within)


async def _describe_log(form: LogForm, tree: Files, files: list[str]) -> Convention:
    folder = posixpath.dirname(form.path)
    lines = form.log.outline.lines
    texts = ["".join(lines[entry.lines.start : entry.lines.stop]) for entry in form.peers[-_RECORDS_FOR_LENGTH:]]
    return Convention(
        folder=folder,
        log=form.path,
        word_list=find_word_list(files, folder),
        layout=form.build_layout(),
        writer=await _learn_writer(tree, files, folder, ["".join(lines)], form.path),
        example=f"{form.path}#{form.newest.anchor}",
        median_words=_measure_median_words(texts),
    )


def _build_default_series(folder: str, templates: list[str], tool: Tool | None, ending: str) -> Series:
    """Build the pattern of names for a folder that has no record yet."""
    if templates:
        ending = posixpath.splitext(templates[0])[1]
    elif tool:
        ending = ".md"
    if tool == "log4brains":
        return Series(folder=folder, ending=ending, date_format="%Y%m%d", next_number=None)
    if templates and (zeros := re.match(r"0{2,6}(?=[-_])", get_record_filename(templates[0]))):
        return Series(folder=folder, ending=ending, width=len(zeros[0]))
    return Series(folder=folder, ending=ending)


async def find_record(reference: str, tree: Files | None, convention: Convention) -> str | None:
    """Find the one existing ADR that a path, a file name or a number names."""
    reference = reference.strip("` ").removeprefix("./")
    known = [*convention.records, *convention.wider_records]
    if reference in known:
        return reference
    found = [path for path in known if reference in (get_record_filename(path), get_record_stem(path))]
    if not found and is_named_like_prd(reference):
        return None
    if tree and parse_record_name(reference) and reference in await tree.list_files():
        return reference
    if not found and (number := re.fullmatch(r"([A-Za-z][A-Za-z_ -]{1,30})?#?(\d{1,8})(?:[.:]? .*)?", reference)):
        found = _find_by_number(known, prefix=number[1], number=int(number[2]))
    if not found and tree:
        return await _find_in_other_layouts(reference, tree)
    # Each folder counts for itself, so a number that two of them have is not guessed at.
    if len(found) != 1:
        return None
    return found[0]


async def _find_in_other_layouts(reference: str, tree: Files) -> str | None:
    """Find the name of the entry of a log, the decision of a spec tool or the proposal that a reference means."""
    with suppress(Problem):
        entry = (await load_register(tree)).find_record(reference)
        if entry.anchor or entry.needs_status:
            return entry.name
    return None


def _find_by_number(paths: list[str], prefix: str | None, number: int) -> list[str]:
    """Find the records that have a number or a date. Those that also have the prefix, if any do, come alone."""
    names = {path: name for path in paths if (name := parse_record_name(path))}
    found = [path for path, name in names.items() if int(name["number"] or name["date"].replace("-", "")) == number]
    with_prefix = [path for path in found if prefix and names[path]["prefix"] == prefix]
    return with_prefix or found


async def _list_records(tree: Files | None, files: list[str], folder: str) -> list[str]:
    """List a folder's records, oldest first. Pages with no number count only where no page has one."""
    pages = list_record_pages(folder, files)
    for path in list(filter(is_named_like_prd, pages)):
        if not is_named_like_prd(folder) and is_prd_among_records(path, folder, await read_text(tree, path)):
            pages.remove(path)
    if numbered := list(filter(parse_record_name, pages)):
        return numbered
    if tree is None:
        return []
    return [path for path in pages[:100] if is_like_record(Outline(await read_text(tree, path), path))]


def _list_templates(files: list[str], home: RecordFolder, wider: list[RecordFolder]) -> list[str]:
    """List the templates that may serve a folder, the likeliest first."""
    candidates = sorted(filter(is_template, files), key=lambda path: (len(path), path))
    # A log4brains package with no template of its own uses the project's.
    sharing = [home, *(other for other in wider if other.tool == home.tool == "log4brains")]
    inside = [
        path
        for each in sharing
        for path in candidates
        if is_within(path, each.folder) and (each.folder or "/" not in path)
    ]
    above = [
        path
        for path in candidates
        if posixpath.dirname(path) == posixpath.dirname(home.folder)
        and re.search(r"adr|rfc|decision|000", get_record_filename(path), re.IGNORECASE)
    ]
    return inside + above


def _choose_fallback_layout(home: RecordFolder, series: Series) -> str:
    if home.tool == "adr-tools":
        return layouts.ADR_TOOLS
    if series.date_format:
        return layouts.LOG4BRAINS
    return layouts.DEFAULT


async def _learn_writer(
    tree: Files | None, files: list[str], folder: str, texts: list[str], suffix: str
) -> MarkupWriter:
    lint_settings = await _read_lint_settings(tree, files, folder)
    return learn_markup_writer(texts, suffix, lint_settings, in_sphinx=is_in_sphinx_tree(folder, files))


async def _read_lint_settings(tree: Files | None, files: list[str], folder: str) -> str:
    """Read the file of markdownlint's settings that is nearest to a folder, if there is one."""
    by_folder = {
        posixpath.dirname(path): path
        for path in files
        if "markdownlint" in path and LINT_SETTINGS.fullmatch(get_record_filename(path))
    }
    for level in list_folders_up_to_root(folder):
        if level in by_folder:
            return await read_text(tree, by_folder[level])
    return ""
