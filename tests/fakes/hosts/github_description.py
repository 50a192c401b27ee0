"""GitHub's own OpenAPI description, from the npm package `@octokit/openapi`, as the judge of requests and answers."""

import functools
import json
import re
import shutil
import subprocess
from pathlib import Path

from jsonschema import Draft4Validator

_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


@functools.cache
def load_description():
    """The description, or None if the package is not installed."""
    if not shutil.which("npm"):
        return None
    path = Path(subprocess.getoutput("npm root --global"), "@octokit/openapi/generated/api.github.com.json")
    return Description(json.loads(path.read_bytes())) if path.is_file() else None


class Description:
    def __init__(self, document):
        self._document = {"components": document["components"]}
        self._paths = document["paths"]
        self.find_operation = functools.lru_cache(4096)(self._find_operation)
        self._build_operation = functools.cache(self._build_operation)

    def _find_operation(self, method, path):
        """The operation for a path, or None. The longest template wins, and then the one with the fewest parameters."""
        for template, pattern in self._patterns:
            if method.lower() in self._paths[template] and pattern.fullmatch(path):
                return self._build_operation(method.lower(), template)
        return None

    @functools.cached_property
    def _patterns(self):
        templates = sorted(
            (each for each in self._paths if each.startswith(("/repos/", "/app/"))),
            key=lambda each: (-each.count("/"), each.count("{")),
        )
        # Only a ref at the end of a path may have slashes in it.
        return [(each, re.compile(re.sub(r"\{.*?\}", "[^/]+", re.sub(r"\{ref\}$", ".+", each)))) for each in templates]

    def _build_operation(self, method, template):
        return Operation(self._resolve(self._paths[template][method]))

    def _resolve(self, node):
        """Inlines references, and rewrites OpenAPI's `nullable` as JSON Schema has it."""
        if isinstance(node, list):
            return [self._resolve(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return self._resolve(functools.reduce(dict.get, node["$ref"].split("/")[1:], self._document))
        node = {key: self._resolve(value) for key, value in node.items() if key not in ("example", "examples")}
        if node.get("nullable") is True:
            if "type" not in node:
                return {"nullable": True, "anyOf": [node, {"type": "null"}]}
            node["type"] = [node["type"], "null"]
            if "enum" in node:
                node["enum"] = [*node["enum"], None]
        return node


class Operation:
    def __init__(self, described):
        self.name = described["operationId"]
        self._query = {each["name"]: each for each in described.get("parameters", []) if each["in"] == "query"}
        self._body = _find_json_schema(described.get("requestBody", {}))
        self._answers = {int(status): _find_json_schema(each) for status, each in described["responses"].items()}
        self._valid_answers = set()

    def check_request(self, query, fields):
        """Lists what is wrong with a request."""
        faults = [
            f"{name} is missing" for name, each in self._query.items() if each.get("required") and name not in query
        ]
        for name, text in query.items():
            if name not in self._query:
                faults.append(f"there is no parameter {name}")
                continue
            schema = self._query[name]["schema"]
            faults += _list_faults(json.loads(text) if schema["type"] in ("integer", "boolean") else text, schema)
        return faults + _list_faults(fields, self._body or {"maxProperties": 0})

    def complete_answer(self, status, content):
        """Adds each required field that the fake does not model: null where GitHub allows that, or else a blank."""
        return _complete(content, self._answers.get(status) or {})

    def check_answer(self, status, content):
        """Lists what is wrong with an answer. The description leaves out most refusals."""
        if status not in self._answers:
            return [f"it never answers {status}"] if status < 400 and status != 301 else []
        schema = self._answers[status]
        if schema is None or isinstance(content, str):
            return []
        # Validating takes milliseconds, and a poll gets the same answers again and again.
        key = status, hash(json.dumps(content))
        if key in self._valid_answers:
            return []
        faults = _list_faults(content, schema)
        if not faults:
            self._valid_answers.add(key)
        return faults


def _find_json_schema(described):
    return described.get("content", {}).get("application/json", {}).get("schema")


def _list_faults(value, schema):
    faults = [f"{error.json_path}: {error.message[:200]}" for error in Draft4Validator(schema).iter_errors(value)]
    return faults + [f"there is no field {name}" for name in _list_invented_fields(value, schema)]


def _list_invented_fields(value, schema):
    """The schemas allow any further field, and so would allow one that GitHub does not have."""
    if isinstance(value, list):
        for each in value:
            yield from _list_invented_fields(each, schema.get("items", {}))
    elif isinstance(value, dict) and "properties" in schema:
        for name, each in value.items():
            if name in schema["properties"]:
                yield from _list_invented_fields(each, schema["properties"][name])
            else:
                yield name


def _complete(value, schema):
    if isinstance(value, list):
        return [_complete(each, schema.get("items", {})) for each in value]
    if not isinstance(value, dict):
        return value
    for part in schema.get("allOf", []):
        value = _complete(value, part)
    schema = schema.get("oneOf", [schema])[0]
    properties = schema.get("properties", {})
    blanks = {name: _build_blank(properties[name]) for name in schema.get("required", []) if name not in value}
    return {name: _complete(each, properties.get(name, {})) for name, each in (blanks | value).items()}


def _build_blank(schema):
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    return _BLANKS[schema["type"]]
