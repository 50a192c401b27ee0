"""What the review of open pull requests costs when it has nothing new to read."""

from benchmarks.figure import Figure
from benchmarks.rig import Rig
from tests.fakes.hosts.github import FakeGitHub
from tests.fakes.model import call
from tests.guard_samples import GUARDED
from tests.harness import eventually
from tests.scenarios.publishing_steps import QUICKLY
from tests.scenarios.watching_steps import turn_on_reviews, wait_for_status

QUIET_LOOKS = 10


async def pulls(rig: Rig) -> list[Figure]:
    """Model calls for a pull request whose head has not changed, and for changes to docs alone."""
    github = rig.stack.enter_context(FakeGitHub(GUARDED))
    side = await rig.codeplot(strict=True, CODEPLOT_REPO=github.clone_url, **github.settings, **QUICKLY)
    model = side.model
    model.recording = True
    await turn_on_reviews(github, side.slack, model)
    model.always(call("report_review"), role="Picket")
    github.propose("code", {"shop/prices.py": "VAT = 20\n"})
    await wait_for_status(github, "code")
    for_code = len(model.requests_of("Picket"))

    before = len(model.requests)
    start = len(github.api_requests)
    await eventually(lambda: [status for _, status in github.api_requests[start:]].count(304) >= QUIET_LOOKS)
    unchanged = len(model.requests) - before

    before = len(model.requests)
    github.propose("docs", {"docs/prices.md": "VAT is included.\n"})
    github.commit({"README.md": "Prices have VAT.\n"}, "code")
    await wait_for_status(github, "docs")
    await wait_for_status(github, "code")
    return [
        Figure("Model calls for a new head that changes code", for_code, "", at_least=1, at_most=1),
        Figure(f"For {QUIET_LOOKS} looks at an unchanged head", unchanged, "", at_most=0),
        Figure("For a pull request, and a push, of docs alone", len(model.requests) - before, "", at_most=0),
    ]
