"""Have the real server's Warden propose a repository's scopes, and publish them unchanged."""

import asyncio
import tempfile
from pathlib import Path

from benchmarks.scopes.scoring import Score, score_commit
from benchmarks.trial.case import Case, TrialError
from benchmarks.trial.codeplot_server import SLACK_PATIENCE_SECONDS, deploy_codeplot
from benchmarks.trial.models import PARTS, Models
from bot.register.inheritance.config import CONFIG_PATH

POLL_SECONDS = 0.5
QUIET_POLLS = 20


async def score_proposal(case: Case, clone: Path, models: Models, labels: dict, output: Path) -> tuple[Score, Score]:
    """Score the branch of Warden's pull request, and keep its config file in `output`."""
    try:
        with tempfile.TemporaryDirectory(prefix="codeplot-scopes-") as scratch:
            async with deploy_codeplot(case, clone, models, Path(scratch)) as deployment:
                ana = deployment.slack.ana
                github = deployment.github
                thread = await ana.start("guard scopes", timeout=SLACK_PATIENCE_SECONDS)
                quiet = 0
                while quiet < QUIET_POLLS:
                    await asyncio.sleep(POLL_SECONDS)
                    quiet = 0 if deployment.is_busy() else quiet + 1
                proposal = next((each for each in reversed(thread.messages) if "Publish" in each.buttons), None)
                if proposal is None:
                    raise TrialError(f"Warden proposed nothing for {case.repository}:\n{thread.transcript()}")
                await ana.click(proposal, "Publish")
                await thread.until(lambda: github.pulls, "a pull request", SLACK_PATIENCE_SECONDS)
                branch = github.pull().branch
                (output / f"{case.name}.yml").write_text(github.git("show", f"{branch}:{CONFIG_PATH}"), "utf-8")
                return await asyncio.to_thread(score_commit, github.bare, branch, labels)
    finally:
        models.finish(case.name, PARTS)
