"""The fake GitHub's judge finds what GitHub's description does not allow."""

import pytest

from tests.fakes.hosts.github_description import load_description


@pytest.fixture
def find():
    if not (description := load_description()):
        pytest.skip("@octokit/openapi is not installed")
    return lambda method, path: description.find_operation(method, f"/repos/acme/shop{path}")


@pytest.mark.parametrize(
    ("method", "query", "fields", "fault"),
    [
        ("GET", {"state": "opened"}, {}, "'opened' is not one of"),
        ("GET", {"limit": "5"}, {}, "no parameter limit"),
        ("POST", {}, {"head": "a"}, "'base' is a required"),
        ("POST", {}, {"head": "a", "base": "b", "description": ""}, "no field description"),
    ],
)
def test_a_wrong_request(find, method, query, fields, fault):
    [found] = find(method, "/pulls").check_request(query, fields)
    assert fault in found


@pytest.mark.parametrize(
    ("status", "content", "fault"),
    [
        (200, {"state": "merged"}, "'merged' is not one of"),
        (200, {"head": {"sha": None}}, "$.head.sha"),
        (200, {"head": {"commit": "3f2a"}}, "no field commit"),
        (201, {}, "never answers 201"),
    ],
)
def test_a_wrong_answer(find, status, content, fault):
    operation = find("GET", "/pulls/7")
    [found] = operation.check_answer(status, operation.complete_answer(status, content))
    assert fault in found


def test_a_path_that_github_does_not_have(find):
    assert find("GET", "/git/ref/heads/a/b").name == "git/get-ref" and not find("GET", "/pulls/7/notes")
