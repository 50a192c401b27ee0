"""Taking a token or an SSH key for a request. It goes straight into the vault, pending until it has worked."""

from pathlib import Path

from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.git.ssh_keys import make_deploy_key, public_half
from bot.repository.repo import Repo
from bot.terminal.identity import read_key_file
from bot.terminal.keyboard import Keyboard
from bot.terminal.screen import Screen, line
from storage.inbox import Response
from storage.secrets import credentials
from storage.secrets.credentials import Credential, Kind
from storage.secrets.redaction import clean_token
from storage.secrets.scope import Scope
from storage.sessions import SessionRow
from storage.values import Person, Request

Secret = tuple[Kind, Scope, str]


async def take_token(keyboard: Keyboard, request: Request) -> Secret | None:
    try:
        scope = Scope.suggest(Repo(url=request.url).https_url if request.is_git else request.url)
        typed = await keyboard.ask(f"Token for {scope}, hidden", hidden=True)
        kind: Kind = "git_token" if request.is_git else "api_key"
        return (kind, scope, clean_token(typed)) if typed else None
    except ValueError as error:
        raise Problem(str(error)) from None


async def take_key(keyboard: Keyboard, screen: Screen, request: Request) -> Secret | None:
    repo = Repo(url=request.url)
    path = await keyboard.ask("Path of a private key, or just Enter for a new deploy key")
    if path is None:
        return None
    if path:
        return "ssh_key", Scope.suggest(repo.ssh_url), read_key_file(Path(path.strip("'\"")))
    private, public = make_deploy_key()
    screen.show(line(f"Add this deploy key to {repo.name}, with write access if you will publish:"))
    screen.show_whole(public)
    added = await keyboard.ask("Press Enter when it is added")
    return None if added is None else ("ssh_key", Scope.parse(repo.ssh_url), private)


async def supply(services: Services, row: SessionRow, person: Person, request: Request, secret: Secret) -> Response:
    kind, scope, value = secret
    pending = Credential(
        kind=kind,
        scope=str(scope),
        reach="channel",
        channel=row.channel,
        session_id=row.id,
        status="pending",
        public_key=public_half(value) if kind == "ssh_key" else None,
        supplier=person.id,
        supplier_name=person.name,
    )
    await services.db.write(credentials.add, services.vault.seal(pending, value))
    return Response(user=person.id, request_id=request.id, action="supply", credential_id=pending.id)
