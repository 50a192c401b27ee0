"""Put a new record's scope into the config file, where its header has no place for it."""

from dataclasses import replace
from functools import partial

from bot.documents.adr.content import Adr
from bot.documents.adr.relating import FileChanges
from bot.documents.placement import Rendered
from bot.register.inheritance.config import CONFIG_PATH
from bot.register.scope.declared import NO_CODE, normalize_globs, read_declared_globs
from bot.repository.tree import Files


async def add_scope_to_config(rendered: Rendered, doc: Adr, tree: Files | None) -> Rendered:
    """Add the config file to a record's change, if the repository has one and the record does not state its scope."""
    if tree is None or not doc.applies_to or doc.rejection or CONFIG_PATH not in await tree.list_files():
        return rendered
    globs = normalize_globs([glob for glob in doc.applies_to if glob != NO_CODE])
    if read_declared_globs(rendered.markdown, rendered.path) == globs:
        return rendered
    from bot.documents.config_scopes import write_scopes

    change = FileChanges(tree)
    edit = partial(write_scopes, scopes={rendered.path: globs})
    await change.edit_file(CONFIG_PATH, edit, "was not given this record's scope")
    return replace(rendered, files=rendered.files | change.files, remarks=(*rendered.remarks, *change.remarks))
