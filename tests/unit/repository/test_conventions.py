"""A commit's subject, a pull request's template, merged prose, and the causes of refusals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.repository.address import parse_repo
from bot.repository.failures import AccessDenied
from bot.repository.git.errors import explain_git_failure
from bot.repository.git.merging import merge_text
from bot.repository.pull_requests.commit_style import CommitStyle
from bot.repository.pull_requests.issues import parse_issue_link
from bot.repository.pull_requests.request_template import TemplateAnswers, fill_in_template, find_template


@pytest.mark.parametrize(
    ("log", "nearby", "said", "subject"),
    [
        (["Add a cache", "fix: a typo", "Tidy up"], [], "", "Record ADR 7"),
        ([], [], "", "Record ADR 7"),
        (["feat: a", "fix(api): b"], [], "", "docs: record ADR 7"),
        (["feat: a", "docs(adr): b"], ["docs(adr): b"], "", "docs(adr): record ADR 7"),
        (["feat(api): a", "docs(site): b", "fix(api): c"], [], "", "docs(site): record ADR 7"),
        (["[SHOP-1] Add a", "[SHOP-2] Add b"], [], "use UTF-8, see SHOP-41", "[SHOP-41] Record ADR 7"),
        (["SHOP-1: add a", "NO-JIRA: add b"], [], "", "NO-JIRA: record ADR 7"),
        (["SHOP-1: add a"], [], "", "Record ADR 7"),
        (["net/http: add a", "design: add b"], ["design: add b"], "", "design: record ADR 7"),
    ],
)
def test_the_subject_follows_the_log(log, nearby, said, subject):
    assert CommitStyle(log, nearby).format_subject("Record ADR 7.", "docs", said) == subject


def test_a_conventional_subject_never_starts_with_a_capital():
    assert CommitStyle(["feat: a"]).format_subject("API calls are slow", "fix") == "fix: api calls are slow"


@pytest.mark.parametrize(
    ("log", "summary", "subject"),
    [
        ("feat: a", "Record ADR: Keep Lunr", "docs: record ADR - Keep Lunr"),
        ("Add a", "Record ADR 7: Keep Lunr", "Record ADR 7: Keep Lunr"),
        (
            "Add a",
            "Record ADR 19: Warn on deprecated events for one named release before the removal",
            "Record ADR 19: Warn on deprecated events for one named release",
        ),
        ("feat: a", "字" * 100, "docs: " + "字" * 66),
    ],
)
def test_a_subject_has_one_colon_and_ends_on_a_whole_phrase(log, summary, subject):
    assert CommitStyle([log]).format_subject(summary, "docs") == subject


@given(st.text())
def test_any_summary_gives_one_short_line(summary):
    subject = CommitStyle(["feat: a"]).format_subject(summary, "docs")
    assert subject.startswith("docs") and len(subject) <= 72 and "\n" not in subject


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
async def test_a_template_is_filled_in_however_it_was_saved(snapshot_of, codec, line_end):
    template = "**Why?**\n\nWhat changes\n------\n<!-- Say it. -->\n\n"
    template += "#\u00a0Checklist\n* [X] Tests pass\n* [ ] Signed off\n"
    files = {"docs/Pull_Request_Template.md": template.replace("\n", line_end).encode(codec)}
    found = await find_template(await snapshot_of(files, stated_forge="github"))
    assert fill_in_template(found, TemplateAnswers(what="A cache.", why="It is slow.", signed_off=True)) == (
        "**Why?**\n\nIt is slow.\n\nWhat changes\n------\n\nA cache.\n\n"
        "# Checklist\n\n* [ ] Tests pass\n* [x] Signed off"
    )


def test_a_template_with_no_place_for_the_description_comes_after_it():
    assert (
        fill_in_template("- [ ] I have read the guide", TemplateAnswers(what="A cache."))
        == "A cache.\n\n- [ ] I have read the guide"
    )


async def test_prose_merges_by_sentence_and_code_by_line():
    old, theirs, ours = b"One. Two.\r\nThree.\r\n", b"Uno. Two.\r\nThree.\r\n", b"One. Dos.\r\nTres.\r\n"
    assert await merge_text(old, theirs, ours, prose=True) == b"Uno. Dos.\r\nTres.\r\n"
    assert await merge_text(old, theirs, ours, prose=False) is None
    assert await merge_text(old, theirs, b"Eins. Two.\r\nThree.\r\n", prose=True) is None


@pytest.mark.parametrize(
    ("host", "said", "cause", "asks_again"),
    [
        ("github.com", "remote: The `acme' organization has enabled or enforced SAML SSO.", "single sign-on", True),
        ("github.com", "remote: The repository owner has an IP allow list enabled", "IP allow list", False),
        (
            "github.com",
            "[remote rejected] (refusing to allow a token to update without `workflow` scope)",
            "`workflow`",
            True,
        ),
        ("github.com", "GH006: Protected branch update failed\nCommits must have verified signatures", "signed", False),
        ("github.com", "GH006: Protected branch update failed\n[remote rejected]", "protected", False),
        ("gitlab.com", "GitLab: You are not allowed to push code to protected branches", "protected", False),
        ("gitlab.com", "GitLab: Commit must be signed with a GPG key", "signed", False),
        ("gitlab.com", "remote: Cannot find valid SSO session. Please login", "single sign-on", True),
    ],
)
def test_a_refused_push_says_its_cause(host, said, cause, asks_again):
    problem = explain_git_failure(parse_repo(f"{host}/acme/shop"), said, pushing=True)
    assert cause in str(problem) and isinstance(problem, AccessDenied) == asks_again


@pytest.mark.parametrize("host", ["github.com", "gitlab.com", "codeberg.org", "bitbucket.org", "git.example.org:8443"])
@pytest.mark.parametrize("page", ["pull/12", "pulls/12/files", "-/merge_requests/12#note_3", "pull-requests/12"])
def test_a_pull_requests_url_names_its_repository_on_any_host(host, page):
    link = parse_issue_link(f"https://{host}/acme/shop/{page}")
    assert link.repo == parse_repo(f"https://{host}/acme/shop/{page}")
    assert (link.repo.url, link.number, link.is_pull_request) == (f"https://{host}/acme/shop.git", 12, True)


def test_a_marker_at_the_end_of_a_long_subject_stays_whole():
    summary = "docs(adr): use an asynchronous client for storage in the web app [load test: skip]"
    subject = CommitStyle(["feat: a"]).format_subject(summary, "docs")
    assert subject == "docs(adr): use an asynchronous client for storage [load test: skip]"


def test_a_subject_with_a_type_and_a_scope_gets_no_second_prefix():
    subjects = ["Tree: add carets", "Docs: say why", "Docs: mend a link"]
    written = CommitStyle(subjects, subjects, False).format_subject("docs(adr-17): cache pages", "docs")
    assert written == "docs(adr-17): cache pages"
