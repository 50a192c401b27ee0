import subprocess
import sys

from tests.harness import ROOT


def test_the_demo_plays_the_life_of_a_decision():
    played = subprocess.run([sys.executable, "-m", "tests.demo"], cwd=ROOT, capture_output=True, encoding="utf-8")
    assert played.returncode == 0, played.stderr
    thread, document = played.stdout.split("# ADR 1: Cache product pages in Redis")
    assert "SCRIPTED MODEL and a FAKE SLACK" in thread.splitlines()[0]
    moments = ["Which of these are true", "from Ben", "(clicks [1 Always live])", "chosen by Ana", "We must never sell"]
    moments += ["is this right?", "Confirmed by Ben", "Accepted · approved by Ana"]
    moments += ["was merged", "Four workers serve the shop, so", "Today it finds nothing", "shop/catalog/prices.py:4"]
    assert sorted(moments, key=thread.index) == moments
    assert "5 of 5 citations checked" in thread and "nverified" not in played.stdout
    assert "**Always live** (Ana" in document and "We must never sell" in document
