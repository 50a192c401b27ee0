"""The fake Slack's tables and the manifest, against Slack's published reference, where a copy is at hand."""

import json

import jsonschema
import pytest

from tests.fakes.slack import FakeSlack
from tests.fakes.slack.limits import SHAPES
from tests.fakes.slack.methods import METHODS
from tests.fakes.slack.web_api import HANDLERS
from tests.harness import ROOT

TIERS = {"t2": 20, "t3": 50, "t4": 100}


def reference(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip("Slack's reference data is absent")
    return json.loads(path.read_text())


def test_methods_take_what_slack_documents():
    assert set(HANDLERS) == set(METHODS)
    for name, ours in METHODS.items():
        if name == "blocks.validate":  # Newer than the copy of the reference.
            continue
        theirs = reference(f"methods/{name}.json")
        if "properties" not in theirs["args"]:  # One method's page is in an older form.
            required = [key for key, argument in theirs["args"].items() if argument["required"]]
            theirs = {**theirs, "args": {"properties": theirs["args"], "required": required}}
            theirs |= {"scope": {"bot": ours.scopes}, "rate_limits": None}  # It gives neither.
        # The reference still calls markdown_text required, though chunks may stand in for it.
        assert set(theirs["args"]["required"]) - {"token", "markdown_text"} <= ours.required, name
        assert ours.required | ours.optional <= set(theirs["args"]["properties"]), name
        assert ours.scopes == set(theirs.get("scope", {}).get("bot") or ()), name
        assert ours.per_minute == TIERS.get(theirs["rate_limits"], ours.per_minute), name


def test_block_limits_are_slacks():
    theirs, compared = reference("blocks/limits.json"), 0
    renamed = {"modal": "view", "confirm": "confirmation", "static_select": "select"}
    for kind, (_, limits) in SHAPES.items():
        for key, most in limits.items():
            if documented := theirs.get(renamed.get(kind, kind), {}).get(key):
                assert most == documented.get("max_length", documented.get("max_items")), (kind, key)
                compared += 1
    assert compared > 30


def test_the_manifest_fits_slacks_schema():
    schema = reference("manifest/schema.json")
    errors = jsonschema.validators.validator_for(schema)(schema).iter_errors(FakeSlack.manifest)
    assert [error.message for error in errors] == []
