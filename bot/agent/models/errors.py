"""The model's failures, in words for the thread and for the operator."""

import re

from bot.agent.models.direct import ANTHROPIC
from bot.agent.models.provider import Provider
from bot.errors import Problem
from bot.wording import one_line

OPERATOR = "Ask whoever runs Codeplot to"

_SPEND_LIMIT = re.compile(r"spend[ _]limit|usage limits")
_NO_SEARCH = re.compile(r"web[ _]search(?!.*tool use with id)(?!_tool_result)")
_TOO_LONG = re.compile(r"prompt is too long|input is too long|context limit|context length")
# An error inside a stream comes after a 200, so only its type tells what it is. Bedrock has names of its own.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "validationexception": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "rate_limit_error": 429,
    "throttlingexception": 429,
    "overloaded": 529,
}


class ModelProblem(Problem):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(text)
        self.cause = cause


class NeedsOperator(ModelProblem):
    """A refusal that waiting will not mend."""

    def __init__(self, fault: str, remedy: str, cause: str) -> None:
        super().__init__(f"{fault} {OPERATOR} {remedy}.", cause)
        self.for_operator = f"{fault} {remedy[0].upper()}{remedy[1:]}."


class SearchRefused(NeedsOperator):
    """The organisation has turned web search off. The same request without it may do."""


class Unready(ModelProblem):
    """The model is overloaded or out of reach, which usually passes."""

    def __init__(
        self, fault: str, cause: str, retry_after: float = 0, advice: str = "Wait a minute and retry."
    ) -> None:
        super().__init__(f"{fault} {advice}", cause)
        self.fault, self.retry_after = fault, retry_after


class TooLong(ModelProblem):
    """The context was refused. A new and smaller one, with no images or thinking, may do."""


class BadImage(TooLong):
    """An image was refused, or the request had too many bytes, which only images can make."""


def is_passing(error: Exception) -> bool:
    """Whether a request that failed so is worth making again."""
    return isinstance(explain(error, ""), Unready)


def not_signed_in(error: Exception, provider: Provider) -> ModelProblem:
    """For a failure before any request was sent: the cloud's library found no credentials, or no region."""
    fault = f"Codeplot could not sign in to {provider.label} ({one_line(str(error), 160)})."
    return NeedsOperator(fault, f"check {provider.credentials}", "model key")


def explain(error: Exception, model: str, provider: Provider = ANTHROPIC) -> ModelProblem:
    status, detail = getattr(error, "status_code", None), str(error).lower()
    if status == 200:
        status = next((code for kind, code in _STATUS_OF_TYPE.items() if kind in detail), 500)
    if status is None:
        advice = f"Retry; if it keeps happening, ask whoever runs Codeplot to check the network and {provider.address}."
        return Unready("The connection to the model broke or could not be made.", "model connection", advice=advice)
    return (
        _about_the_account(status, detail, model, provider)
        or _about_the_request(status, detail, model)
        or _about_the_service(status, _retry_after(error))
    )


def _about_the_account(status: int, detail: str, model: str, provider: Provider) -> ModelProblem | None:
    if _SPEND_LIMIT.search(detail):
        fault = "The model's account has reached its monthly spend limit."
        return NeedsOperator(fault, "raise the limit in the provider's console", "spend limit")
    if "anthropic-workspace-id" in detail:
        fault = "The model's key needs the id of a workspace that it may use."
        return NeedsOperator(fault, "set ANTHROPIC_WORKSPACE_ID", "model workspace")
    if status in (400, 403) and _NO_SEARCH.search(detail):
        remedy = "allow it in the provider's console, or set CODEPLOT_WEB_SEARCH=off"
        return SearchRefused("Web search is turned off for the organisation.", remedy, "web search off")
    if status == 401:
        return NeedsOperator("The model's API key was rejected.", f"check {provider.credentials}", "model key")
    if status == 402 or "credit balance" in detail:
        return NeedsOperator("The model's account is out of credit.", "check its billing", "model billing")
    if status == 403:
        fault = f"Codeplot has no permissions to use {model}."
        return NeedsOperator(fault, f"check {provider.credentials}", "model permission")
    return None


def _about_the_request(status: int, detail: str, model: str) -> ModelProblem | None:
    if status == 413:
        return BadImage("The conversation is too large for the model's API.", "context too long")
    if _TOO_LONG.search(detail):
        return TooLong("The conversation is too long for the model.", "context too long")
    if status == 400 and ("image" in detail or "signature" in detail):
        kind = BadImage if "image" in detail else TooLong
        return kind("The model refuses something in this conversation. Retry, or say “new-session”.", "bad context")
    if status == 404 or "model identifier is invalid" in detail:
        return ModelProblem(
            f"There is no model named {model}. Choose another by saying “model NAME” or “model default”, "
            "or ask whoever runs Codeplot to check CODEPLOT_MODEL and CODEPLOT_FAST_MODEL.",
            "unknown model",
        )
    if status == 400 and "effort" in detail:
        return NeedsOperator(f"{model} does not take that effort.", "change or unset CODEPLOT_EFFORT", "model effort")
    if status < 500 and status not in (408, 409, 429):
        return NeedsOperator("The model's API refused the request.", "look at its log", "request refused")
    return None


def _about_the_service(status: int, retry_after: float) -> ModelProblem:
    if status == 429:
        return Unready("The model's rate limit is reached.", "model rate limit", retry_after)
    if status == 529:
        return Unready("The model is overloaded.", "model overloaded", retry_after)
    return Unready("The model's service had an error.", "model error", retry_after)


def _retry_after(error: Exception) -> float:
    header = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    return float(header) if re.fullmatch(r"\d+(\.\d+)?", header) else 0
