"""The model's failures, in words for the thread and for the operator."""

import re

from bot.agent.models.provider import Provider
from bot.errors import Problem
from bot.wording import clip_to_line

ASK_THE_OPERATOR = "Ask whoever runs Codeplot to"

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
_INVALID_ID = "model identifier is invalid"


class ModelProblem(Problem):
    """A model call failed. The text is for the thread, and `cause` is a short name for the kind of failure."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(text)
        self.cause = cause


class NeedsOperator(ModelProblem):
    """A refusal that waiting will not mend."""

    def __init__(self, fault: str, remedy: str, cause: str) -> None:
        super().__init__(f"{fault} {ASK_THE_OPERATOR} {remedy}.", cause)
        self.for_operator = f"{fault} {remedy[0].upper()}{remedy[1:]}."


class SearchRefused(NeedsOperator):
    """The organisation has turned web search off. The same request without it may do."""


class UnknownModelId(ModelProblem):
    """The provider has no model under this id. It may have it under another."""


class ModelUnavailable(ModelProblem):
    """The model is overloaded or out of reach, which usually passes."""

    def __init__(
        self, fault: str, cause: str, retry_after: float = 0, advice: str = "Wait a minute and retry."
    ) -> None:
        super().__init__(f"{fault} {advice}", cause)
        self.fault = fault
        self.retry_after = retry_after


class ContextRefused(ModelProblem):
    """The context was refused. A new and smaller one, with no images or thinking, may do."""


class ImageRefused(ContextRefused):
    """An image was refused, or the request had too many bytes, which only images can make."""


def explain_sign_in_failure(error: Exception, provider: Provider) -> ModelProblem:
    """Explain a failure before anything was sent: the cloud's library found no credentials, or no region."""
    fault = f"Codeplot could not sign in to {provider.label} ({clip_to_line(str(error), 160)})."
    return NeedsOperator(fault, f"check {provider.credentials}", "model key")


def explain_failure(error: Exception, model: str, provider: Provider) -> ModelProblem:
    """Turn an error of the SDK into the problem that people are shown. Its class says what to do next."""
    status = getattr(error, "status_code", None)
    detail = str(error).lower()
    if status == 200:
        status = next((code for kind, code in _STATUS_OF_TYPE.items() if kind in detail), 500)
    if status is None:
        advice = f"Retry; if it keeps happening, ask whoever runs Codeplot to check the network and {provider.address}."
        return ModelUnavailable(
            "The connection to the model broke or could not be made.", "model connection", advice=advice
        )
    if problem := _explain_account_failure(status, detail, model, provider):
        return problem
    if problem := _explain_request_failure(status, detail, model):
        return problem
    return _explain_service_failure(status, _read_retry_after_seconds(error))


def _explain_account_failure(status: int, detail: str, model: str, provider: Provider) -> ModelProblem | None:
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


def _explain_request_failure(status: int, detail: str, model: str) -> ModelProblem | None:
    if status == 413:
        return ImageRefused("The conversation is too large for the model's API.", "context too long")
    if _TOO_LONG.search(detail):
        return ContextRefused("The conversation is too long for the model.", "context too long")
    refused_content = "The model refuses something in this conversation. Retry, or say “new-session”."
    if status == 400 and "image" in detail:
        return ImageRefused(refused_content, "bad context")
    if status == 400 and "signature" in detail:
        return ContextRefused(refused_content, "bad context")
    if status == 400 and re.search("(api|anthropic)[ _-]version", detail):
        fault = f"{model} is too old for the version of the API that Codeplot uses."
        return NeedsOperator(fault, "choose a newer model in CODEPLOT_MODEL and CODEPLOT_FAST_MODEL", "model version")
    if status == 404 or _INVALID_ID in detail:
        kind = UnknownModelId if _INVALID_ID in detail else ModelProblem
        return kind(
            f"There is no model named {model}. Choose another by saying “model NAME” or “model default”, "
            "or ask whoever runs Codeplot to check CODEPLOT_MODEL and CODEPLOT_FAST_MODEL.",
            "unknown model",
        )
    if status == 400 and "effort" in detail:
        return NeedsOperator(f"{model} does not take that effort.", "change or unset CODEPLOT_EFFORT", "model effort")
    if status < 500 and status not in (408, 409, 429):
        return NeedsOperator("The model's API refused the request.", "look at its log", "request refused")
    return None


def _explain_service_failure(status: int, retry_after: float) -> ModelProblem:
    if status == 429:
        return ModelUnavailable("The model's rate limit is reached.", "model rate limit", retry_after)
    if status == 529:
        return ModelUnavailable("The model is overloaded.", "model overloaded", retry_after)
    return ModelUnavailable("The model's service had an error.", "model error", retry_after)


def _read_retry_after_seconds(error: Exception) -> float:
    response = getattr(error, "response", None)
    header = getattr(response, "headers", {}).get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    return 0
