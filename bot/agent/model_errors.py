"""The model's failures, in words for the thread."""

from bot.errors import Problem

OPERATOR = "Ask whoever runs Codeplot to"


class ModelProblem(Problem):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(text)
        self.cause = cause


class TooLong(ModelProblem):
    """The context was refused. A new and smaller one, with no images or thinking, may do."""


class BadImage(TooLong):
    """An image was refused: it is damaged, or has too many pixels."""


def is_passing(error: Exception) -> bool:
    """Whether a stream that failed so is worth opening again."""
    return not any(kind in str(error) for kind in ("invalid_request_error", "authentication_error", "billing_error"))


def explain(error: Exception, model: str) -> ModelProblem:
    status, detail = getattr(error, "status_code", None), str(error).lower()
    if status == 413 or any(words in detail for words in ("prompt is too long", "context limit", "context length")):
        return TooLong("The conversation is too long for the model.", "context too long")
    if status == 400 and any(words in detail for words in ("image", "signature")):
        kind = BadImage if "image" in detail else TooLong
        return kind("The model refuses something in this conversation. Retry, or say “new-session”.", "bad context")
    if status == 401:
        return ModelProblem(f"The model's API key was rejected. {OPERATOR} check ANTHROPIC_API_KEY.", "model key")
    if status == 402 or "credit balance" in detail:
        return ModelProblem(f"The model's account is out of credit. {OPERATOR} check its billing.", "model billing")
    if status == 403:
        return ModelProblem(f"The API key may not use {model}. {OPERATOR} check its permissions.", "model permission")
    if status == 404:
        return ModelProblem(
            f"There is no model named {model}. Choose another by saying “model NAME” or “model default”, "
            "or ask whoever runs Codeplot to check CODEPLOT_MODEL and CODEPLOT_FAST_MODEL.",
            "unknown model",
        )
    if status == 429:
        return ModelProblem("The model's rate limit is reached. Wait a minute and retry.", "model rate limit")
    if status == 529 or "overloaded" in detail:
        return ModelProblem("The model is overloaded. Wait a minute and retry.", "model overloaded")
    if status is not None and status >= 500:
        return ModelProblem("The model's service had an error. Wait a minute and retry.", "model error")
    if status is not None and status >= 400:
        return ModelProblem(f"The model's API refused the request. {OPERATOR} look at its log.", "request refused")
    return ModelProblem(
        "The connection to the model broke or could not be made. Retry; if it keeps happening, "
        "ask whoever runs Codeplot to check the network and ANTHROPIC_BASE_URL.",
        "model connection",
    )
