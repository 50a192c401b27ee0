"""Taking a token or an SSH key for a request. It goes straight into the vault, pending until it has worked."""

from pathlib import Path
from typing import NamedTuple

from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.git.ssh_keys import derive_public_key, make_deploy_key
from bot.repository.repo import Repo
from bot.terminal.identity import read_key_file
from bot.terminal.keyboard import Keyboard
from bot.terminal.screen import Screen, render_line
from storage.inbox import Response
from storage.secrets import credentials
from storage.secrets.credentials import Credential, Kind
from storage.secrets.redaction import clean_token
from storage.secrets.scope import Scope
from storage.sessions import SessionRow
from storage.values import Person, Request


class Secret(NamedTuple):
    kind: Kind
    scope: Scope
    value: str


async def ask_for_token(keyboard: Keyboard, request: Request) -> Secret | None:
    """Ask for a token, without showing it. Returns None if the person backs out."""
    try:
        kind: Kind = "api_key"
        url = request.url
        if request.is_git:
            kind = "git_token"
            url = Repo(url=request.url).https_url
        scope = Scope.suggest(url)
        typed = await keyboard.ask_for_line(f"Token for {scope}, hidden", hidden=True)
        if not typed:
            return None
        return Secret(kind, scope, clean_token(typed))
    except ValueError as error:
        raise Problem(str(error)) from None


async def ask_for_ssh_key(keyboard: Keyboard, screen: Screen, request: Request) -> Secret | None:
    """Ask for the path of a private key, or make a new deploy key. Returns None if the person backs out."""
    repo = Repo(url=request.url)
    path = await keyboard.ask_for_line("Path of a private key, or just Enter for a new deploy key")
    if path is None:
        return None
    if path:
        return Secret("ssh_key", Scope.suggest(repo.ssh_url), read_key_file(Path(path.strip("'\""))))
    private, public = make_deploy_key()
    screen.show(render_line(f"Add this deploy key to {repo.name}, with write access if you will publish:"))
    screen.show_unwrapped(public)
    added = await keyboard.ask_for_line("Press Enter when it is added")
    if added is None:
        return None
    return Secret("ssh_key", Scope.parse(repo.ssh_url), private)


async def store_secret(
    services: Services, row: SessionRow, person: Person, request: Request, secret: Secret
) -> Response:
    """Store a secret in the vault as pending, and return the response that offers it to the request."""
    kind, scope, value = secret
    pending = Credential(
        kind=kind,
        scope=str(scope),
        reach="channel",
        channel=row.channel,
        session_id=row.id,
        status="pending",
        public_key=derive_public_key(value) if kind == "ssh_key" else None,
        supplier=person.id,
        supplier_name=person.name,
    )
    await services.db.write(credentials.add, services.vault.encrypt(pending, value))
    return Response(user=person.id, request_id=request.id, action="supply", credential_id=pending.id)
