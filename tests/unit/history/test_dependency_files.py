"""Each format's reader finds the packages, however the file was saved, and survives anything else."""

import json
import random
import re

import pytest

from bot.history.ecosystems.catalogue import is_dependency_file, read_dependency_file
from tests.dependency_samples import SAMPLES

SAVED_AS = {
    "plain": str.encode,
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "with blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "with trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("path", SAMPLES)
def test_a_file_names_its_packages(path, saved):
    text, runtime, development = SAMPLES[path]
    assert is_dependency_file(path)
    found = read_dependency_file(path, SAVED_AS[saved](text))
    assert {each.name for each in found.runtime} == set(runtime.split())
    assert {each.name for each in found.packages - found.runtime} == set(development.split())


@pytest.mark.parametrize(
    "path",
    ["node_modules/a/package.json", "examples/a/go.mod", "tests/fixtures/Gemfile", "notes.txt", "a-package.json"],
)
def test_other_peoples_files_are_not_read(path):
    assert not is_dependency_file(path)


@pytest.mark.parametrize("path", SAMPLES)
def test_no_mutation_crashes_a_reader(path):
    chance = random.Random(path)
    pieces = re.findall(r"\w+|\W", SAMPLES[path].text)
    foreign = ["\0", "é", "[" * 2_000, "(" * 300, "-" * 5_000, "9" * 5_000, "null", "[]", "{}", "1", "\\ud800", "&a;"]
    for _ in range(150):
        mutated = list(pieces)
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(pieces))
            mutated[start : start + chance.randint(0, 4)] = [chance.choice(chance.choice([pieces, foreign]))]
        found = read_dependency_file(path, "".join(mutated).encode())
        assert found is None or all(each.name.isascii() and each.name.isprintable() for each in found.packages)


@pytest.mark.parametrize("value", [None, 1, "a", ["a"], [["a"]], {"a": None}])
@pytest.mark.parametrize("path", ["package.json", "composer.json"])
def test_values_of_the_wrong_type_are_passed_over(path, value):
    text = json.dumps(dict.fromkeys(["name", "dependencies", "require"], value))
    assert {each.name for each in read_dependency_file(path, text.encode()).packages} <= {"a"}
    assert not read_dependency_file(path, json.dumps(value).encode()).packages


@pytest.mark.parametrize("path", ["pom.xml", "Shop.csproj"])
@pytest.mark.parametrize("entity", ['"aaaa"', 'SYSTEM "secret.txt"'])
def test_xml_that_declares_an_entity_is_refused(path, entity):
    assert read_dependency_file(path, b"<project>a</project>") is not None
    assert (
        read_dependency_file(path, f"<!DOCTYPE project [<!ENTITY a {entity}>]><project>&a;</project>".encode()) is None
    )


def test_a_toml_key_of_very_many_parts_is_refused_and_a_long_line_is_not():
    assert read_dependency_file("Cargo.toml", b"a." * 5_000 + b"a = 1") is None
    assert read_dependency_file("Cargo.toml", b'",".' * 5_000 + b"a = 1") is None
    assert read_dependency_file("Cargo.toml", b'a = "' + b"a." * 5_000 + b'"') is not None


def test_a_setup_script_with_an_endless_f_string_is_refused():
    assert read_dependency_file("setup.py", b'f"' + b"{a}" * 100_000 + b'"') is None
