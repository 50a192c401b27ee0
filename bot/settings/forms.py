"""The forms that settings take. An error says what is expected and never repeats the value, which may be a secret."""

import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    SecretStr,
    TypeAdapter,
    ValidationError,
)

_SECONDS_BY_UNIT = {
    name: seconds
    for names, seconds in {
        "ms": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w week weeks": 604800,
    }.items()
    for name in names.split()
}
_NUMBER = r"(\d+(?:\.\d+)?|\.\d+)"


class Group(BaseModel):
    """The settings under one heading of the manual."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False, defer_build=True
    )


def parse_duration(text: str) -> float:
    """Return the seconds in `90s`, `5m`, `4h`, `7d`, `1h30m` or a bare number."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    part = rf"{_NUMBER}\s*([a-z]+)\s*"
    parts = re.findall(part, text)
    if not re.fullmatch(f"(?:{part})+", text) or any(unit not in _SECONDS_BY_UNIT for _, unit in parts):
        raise ValueError("must be a duration such as 90s, 5m, 4h or 7d")
    return sum(float(number) * _SECONDS_BY_UNIT[unit] for number, unit in parts)


def _read_duration(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return parse_duration(value)


def _read_size(value: Any) -> int:
    try:
        return int(TypeAdapter(ByteSize).validate_python(value))
    except ValidationError:
        raise ValueError("must be a size such as 500MB or 20GB") from None


def _read_count(value: Any) -> Any:
    """Accept a whole number that is written as `2,000,000`, `2m` or `30k`, too."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\d{1,3}(?:[, _]\d{3})+", value):
        return re.sub(r"\D", "", value)
    if match := re.fullmatch(rf"{_NUMBER}\s*([km])", value.lower()):
        return round(float(match[1]) * {"k": 1000, "m": 1_000_000}[match[2]])
    return value


def _read_dollars(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    amount = re.sub(r"(?i)\$|usd", "", value).strip()
    if not re.fullmatch(rf"{_NUMBER}|[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+)?", amount):
        raise ValueError("must be an amount of dollars, such as 5 or 2.50")
    return amount.replace(",", "")


def _split_commas(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    items = [part.strip().strip("\"'") for part in value.strip("[]").split(",")]
    return [item for item in items if item]


def _lower_case(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return value.lower()


def _check_web_url(value: str) -> str:
    try:
        parts = urlsplit(value)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in value:
        raise ValueError("must be a URL that starts with https:// or http://")
    return value


def _check_registry_url(value: str) -> str:
    if value.lower() == "off":
        return "off"
    if "@" in urlsplit(_check_web_url(value)).netloc:
        raise ValueError("must hold no user or password; a session asks for the token, and keeps it in the vault")
    return value


def _normalize_database_url(value: str) -> str:
    scheme, separator, rest = value.partition("://")
    dialect = scheme.lower().partition("+")[0]
    if separator and dialect in ("postgres", "postgresql"):
        return f"postgresql+psycopg://{rest}"
    if separator and dialect == "sqlite":
        return f"sqlite://{rest}"
    raise ValueError("must start with postgres://, postgresql:// or sqlite://")


def _check_token(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", value.get_secret_value()):
        raise ValueError("holds a space or an unusual character; copy it again")
    return value


def _check_fernet_key(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[A-Za-z0-9_+/-]{43}=", value.get_secret_value()):
        raise ValueError("must hold Fernet keys; make one with: openssl rand -base64 32 | tr '+/' '-_'")
    return value


def _normalize_host(value: str) -> str:
    host = value.lower().split("://")[-1].rstrip("/")
    if not re.fullmatch(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d+)?|[0-9a-f:]+", host):
        raise ValueError("must list host names, such as git.example.com, with no path or wildcard")
    return host


def _normalize_server(value: str) -> str:
    """Reduce a git server's name or URL to its host, followed by its path if it has one."""
    host, slash, path = value.split("://")[-1].rstrip("/").partition("/")
    try:
        if re.fullmatch(r"[\w./~-]*", path):
            return _normalize_host(host) + slash + path
    except ValueError:
        pass
    raise ValueError("must list host names, such as git.example.com, or URLs, with no wildcard")


def _check_author(value: str) -> str:
    if not re.fullmatch(r"[^<>\n]*[^<>\s] *<[^<>\s@]+@[^<>\s@]+>", value):
        raise ValueError("must be a name and an address, such as Codeplot <codeplot@example.com>")
    return value


def _normalize_private_key(value: SecretStr) -> SecretStr:
    """Restore the line ends of a key that had to be written on one line."""
    key = value.get_secret_value().replace("\\n", "\n").replace("\r", "").strip()
    if not re.match(r"-----BEGIN [A-Z ]*PRIVATE KEY-----", key):
        raise ValueError("must be the text of a private key, from its BEGIN line on, and not its path")
    return SecretStr(key + "\n")


def _check_slack_id(value: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9_]+", value):
        raise ValueError("must list Slack ids such as U012AB3CD or C012AB3CD, not names")
    return value


def _expand_path(value: Path) -> Path:
    try:
        return value.expanduser().absolute()
    except RuntimeError:
        raise ValueError("starts with a home folder that does not exist") from None


Commas = BeforeValidator(_split_commas)
Lower = BeforeValidator(_lower_case)
Duration = Annotated[float, BeforeValidator(_read_duration)]
Size = Annotated[int, BeforeValidator(_read_size)]
Count = Annotated[int, BeforeValidator(_read_count)]
Dollars = Annotated[float, BeforeValidator(_read_dollars)]
WebUrl = Annotated[str, AfterValidator(_check_web_url)]
ApiRoot = Annotated[WebUrl, AfterValidator(lambda url: url.rstrip("/") + "/")]
RegistryUrl = Annotated[str, AfterValidator(_check_registry_url)]
DatabaseUrl = Annotated[str, AfterValidator(_normalize_database_url)]
Token = Annotated[SecretStr, AfterValidator(_check_token)]
FernetKey = Annotated[SecretStr, AfterValidator(_check_fernet_key)]
Hosts = Annotated[list[Annotated[str, AfterValidator(_normalize_host)]], Commas]
Servers = Annotated[list[Annotated[str, AfterValidator(_normalize_server)]], Commas]
Author = Annotated[str, AfterValidator(_check_author)]
PrivateKey = Annotated[SecretStr, AfterValidator(_normalize_private_key)]
SlackIds = Annotated[list[Annotated[str, AfterValidator(_check_slack_id)]], Commas]
FullPath = Annotated[Path, AfterValidator(_expand_path)]
