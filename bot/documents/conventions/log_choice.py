"""Choose the one-file log that takes a repository's next decision."""

import posixpath

from bot.documents.conventions.folders import list_folders_up_to_root, list_paths_below, serves_whole_level
from bot.documents.conventions.log_form import LogForm, learn_log_form
from bot.documents.reading import read_text
from bot.register.folders import is_foreign
from bot.register.layouts.one_file_log import is_main_log
from bot.repository.tree import Files


async def choose_log(tree: Files, files: list[str], within: str | None) -> LogForm | None:
    """Choose the log nearest to the session's folder. Of several there, it is the one with the most entries."""
    logs = [path for path in files if is_main_log(path) and not is_foreign(path)]
    for level in list_folders_up_to_root(within):
        paths = [posixpath.join(level, path) for path in list_paths_below(level, logs) if serves_whole_level(path)]
        forms = [form for path in paths if (form := learn_log_form(path, await read_text(tree, path)))]
        if forms:
            return max(forms, key=lambda form: len(form.entries))
    return None
