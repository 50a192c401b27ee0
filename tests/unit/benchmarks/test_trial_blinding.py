import pytest

from benchmarks.trial.blinding import blind_text, shuffle_writers
from benchmarks.trial.case import find_cases
from benchmarks.trial.work import collect_pull_request
from tests.fakes.git_repos import commit, make_repository

THREAD = "https://acme.slack.com/archives/C1/p17?thread_ts=1.7&cid=C1"
FOOTER = f"""
---

Written with Codeplot in [a thread]({THREAD}) started by Ana.
Version 1, approved by Ana.
Describes acme/shop at commit abc1234, where 3 of 3 cited paths and line ranges were found.
"""


@pytest.mark.parametrize(
    ("given", "blinded"),
    [
        (f"Use Redis.\n{FOOTER}", "Use Redis."),
        ("+Use Redis." + FOOTER.replace("\n", "\n+").removesuffix("+"), "+Use Redis."),
        ("Use Redis.\n\n🤖 Generated with [Claude Code](https://example.org)", "Use Redis."),
        ("Add it\n\nCodeplot-Branch: codeplot/x\nCo-Authored-By: Claude <c@example.org>", "Add it"),
        ("<!-- codeplot -->\n\nWhy.\n\nPublished with Codeplot by Ana. Thread\n\n<!-- /codeplot -->", "Why."),
        ("Add it\n\nWhy.\n\nApproved by Ana and Ben.\n\nCodeplot-Branch: x", "Add it\n\nWhy."),
        ("It was not read by a second reader, so nobody has held it.", "Nobody has held it."),
        ("Signed-off-by: Codeplot <c@example.org>", "Signed-off-by: The author <author@example.org>"),
        (f"Ana [said so]({THREAD}).", "Ana said so."),
        (f"Ana said so ([message]({THREAD})).", "Ana said so."),
        (f"Ana `said so <{THREAD}>`__.", "Ana said so."),
        (f"Ana {THREAD}[said so].", "Ana said so."),
        ("Proposed by the Architect. Codeplot checked it.", "Proposed by the author. The author checked it."),
        ("[a](http://127.0.0.1:81/acme/shop/blob/1/a.py)", "[a](https://github.com/real/name/blob/1/a.py)"),
    ],
)
def test_what_tells_the_writer_is_taken_out(given, blinded):
    assert blind_text(given, "real/name") == blinded


def test_the_substance_stays():
    text = "---\nstatus: accepted\n---\nArchitecture\n---\nWritten with care. The user agent calls http://127.0.0.1:80."
    assert blind_text(text, "real/name") == text


def test_the_order_is_fixed_by_the_seed_and_varies_between_cases():
    cases = find_cases(["fresh"])
    orders = [shuffle_writers(case, "maintainer", 1) for case in cases]
    assert orders == [shuffle_writers(case, "maintainer", 1) for case in cases]
    assert orders != [shuffle_writers(case, "maintainer", 2) for case in cases]
    assert {tuple(order) for order in orders} == {("codeplot", "general"), ("general", "codeplot")}


def test_a_record_with_a_folder_of_its_own_is_its_readme(tmp_path):
    repo = make_repository(tmp_path / "shop", {"a.py": ""})
    commit(repo, {"ideas/cache/README.md": "# Cache\n", "ideas/cache/metadata.yaml": "status: provisional\n"})
    assert collect_pull_request(repo, "HEAD~", "HEAD", "Cache", "").record_path == "ideas/cache/README.md"
