"""Rust: Cargo.toml."""

from bot.history.ecosystems.ecosystem import Declared, Ecosystem
from bot.history.ecosystems.formats import get_table, list_strings, parse_toml


def _read_manifest(text: str) -> Declared:
    manifest = parse_toml(text)
    sections = [manifest, get_table(manifest, "workspace"), *get_table(manifest, "target").values()]

    def list_crates(*keys: str) -> list[str]:
        pairs = (pair for section in sections for key in keys for pair in get_table(section, key).items())
        return [str(get_table(how).get("package", name)) for name, how in pairs if "path" not in get_table(how)]

    return Declared(
        list_crates("dependencies"),
        list_crates("dev-dependencies", "build-dependencies"),
        list_strings(get_table(manifest, "package").get("name")),
    )


RUST = Ecosystem("Rust", {r"Cargo\.toml": _read_manifest})
