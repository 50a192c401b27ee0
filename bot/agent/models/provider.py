"""What Codeplot needs to know of whoever serves the models."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from pydantic import SecretStr

from bot.settings.schema import NAMES, BadSetting, Settings

SdkClient = Any
"""One of the SDK's asynchronous clients. Each has `messages`, but they share no type that says so."""


@dataclass(frozen=True)
class Provider:
    """A service that serves models: how to make its client, what it needs, and what it offers."""

    name: str
    """Its value in CODEPLOT_MODEL_PROVIDER, and the name of its extra."""
    label: str
    connect: Callable[[Settings, dict[str, Any]], SdkClient]
    """Makes its client, with the options that all clients take. It runs on a thread, so it may import and read."""
    price_list: str
    """Its id in genai-prices."""
    credentials: str
    """What to check when it rejects a request. Completes "check …"."""
    address: str
    """What to check when it cannot be reached."""
    needs: tuple[tuple[str, ...], ...] = ()
    """Groups of settings' fields. One of each group must be set."""
    asks: tuple[str, ...] = ()
    """The fields that the guided set-up asks for."""
    package: str = ""
    """A package that its extra installs, if it cannot work without."""
    has_models_api: bool = False
    takes_encoded_body: bool = False
    """Its client sends a request's body on without reading or changing it."""
    searches: bool = True
    """It offers web search."""
    list_model_ids: Callable[[Settings, str], list[str]] = lambda _, name: [name]
    """Lists its own ids for a model's name. Each is used only if it does not know those before. It runs on a thread."""

    def check_settings(self, settings: Settings) -> None:
        """Raise BadSetting if the provider's extra or one of its settings is missing."""
        if self.package and not _is_installed(self.package):
            raise BadSetting(f"{self.label} needs its extra. Install codeplot-slack[{self.name}].")
        for fields in self.needs:
            if not any(getattr(settings, field) for field in fields):
                raise BadSetting(f"{self.label} needs {' or '.join(NAMES[field] for field in fields)}.")


def reveal_secret(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ModuleNotFoundError:
        return False
