"""Waiting out a model that is overloaded or out of reach. A deadline row does the waiting, so no worker is held."""

import random
import time

from bot.agent.models.errors import ModelProblem, ModelUnavailable
from bot.agent.session import Session
from storage import events as ev
from storage import requests

MODEL_DEADLINE = "model"
"""Stands in the deadline's row in place of a request's id."""
MIN_WAIT_SECONDS = 2
MAX_WAIT_SECONDS = 60


def handle_model_problem(session: Session, problem: ModelProblem) -> None:
    """Have the step tried again later, if the model's failure may pass and time is left. Else halt the session."""
    now = time.time()
    outage_seconds = now - (session.state.outage.since or now)
    patience_left = session.services.settings.model_patience - outage_seconds
    if not isinstance(problem, ModelUnavailable) or patience_left <= 0:
        session.emit(ev.Halted(reason="failure", text=f"{problem} Nothing you wrote is lost.", cause=problem.cause))
        return
    # Each wait is about half as long as the outage so far. The jitter keeps sessions from coming back all at once.
    back_off = min(max(outage_seconds / 2, MIN_WAIT_SECONDS), MAX_WAIT_SECONDS) * random.uniform(0.75, 1)
    wait = min(max(back_off, problem.retry_after), patience_left)
    session.emit(ev.ModelDelayed(text=problem.fault))
    session.on_commit(requests.set_deadline, session.id, MODEL_DEADLINE, session.row.front_end, now + wait)
