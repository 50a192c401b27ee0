"""Find the commit at which a repository holds a submodule, and where that comes from."""

from bot.repository.reading.versions import LocalGit


def find_submodule_commit(git: LocalGit, commit: str, folder: str) -> str | None:
    """Find the commit that a commit or a tree pins a submodule to. None if the folder is no submodule."""
    row = git.try_command("--literal-pathspecs", "ls-tree", "-z", commit, "--", folder) or ""
    facts = row.partition("\t")[0].split()
    if facts[1:2] != ["commit"]:
        return None
    return facts[2]


def find_submodule_url(git: LocalGit, commit: str, folder: str) -> str | None:
    """Find a submodule's URL as `.gitmodules` has it. It is unchecked, and may be relative, as `../other.git` is."""
    listing = git.try_command("config", "-z", "--no-includes", "--blob", f"{commit}:.gitmodules", "--list") or ""
    settings = {key: value for key, _, value in (row.partition("\n") for row in listing.split("\0"))}
    for key, value in settings.items():
        if key.endswith(".path") and value.rstrip("/") == folder:
            return settings.get(f"{key.removesuffix('.path')}.url")
    return None
