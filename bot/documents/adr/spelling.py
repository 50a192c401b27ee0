"""Add a new record's technical words to the list that the repository's spell checker accepts."""

from dataclasses import replace
from functools import partial

from bot.documents.adr.content import Adr
from bot.documents.adr.relating import FileChanges
from bot.documents.conventions.word_lists import add_words, select_used_words
from bot.documents.placement import Rendered
from bot.repository.tree import Files


async def add_words_to_list(rendered: Rendered, doc: Adr, tree: Files | None, word_list: str | None) -> Rendered:
    """Add the word list to a record's change, if it lacks some of the words that the model named."""
    words = select_used_words(doc.new_words, rendered.markdown)
    if not (tree and word_list and words):
        return rendered
    change = FileChanges(tree)
    await change.edit_file(word_list, partial(add_words, words=words), "was not given this record's words")
    changed = {path: data for path, data in change.files.items() if data != await tree.read(path)}
    return replace(rendered, files=rendered.files | changed, remarks=(*rendered.remarks, *change.remarks))
