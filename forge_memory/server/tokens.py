"""Issue, look up and revoke tokens, sign-in links and sessions."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import cast

from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.core.names import ROLES, Role, skill_name
from forge_memory.postgres import tokens as stored
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.tokens import Token
from forge_memory.server.principal import Principal

LINK_LIFETIME = timedelta(hours=1)
SESSION_LIFETIME = timedelta(days=30)
_OWNER = "owner"
_LONGEST_LIFE_IN_DAYS = 36_500


class Tokens:
    def __init__(self, postgres_url: str) -> None:
        self._url = postgres_url
        stored.prepare(postgres_url)

    def create(
        self,
        skills: Iterable[str] | None,
        *,
        role: str = "agent",
        user: str | None = None,
        name: str | None = None,
        days: int | None = None,
    ) -> tuple[Token, str]:
        """The token and its secret, which cannot be read again. None for `skills` is every skill."""
        if role not in ROLES:
            raise InvalidInputError(f"role must be one of {', '.join(ROLES)}, not {role[:40]!r}.")
        if days is not None and not 1 <= days <= _LONGEST_LIFE_IN_DAYS:
            raise InvalidInputError(f"days must be from 1 to {_LONGEST_LIFE_IN_DAYS:,}, not {days}.")
        if name == _OWNER:
            raise InvalidInputError(f"The name {_OWNER!r} belongs to the sign-in link. Choose another.")
        id = _new_id()
        with stored.transaction(self._url) as connection:
            token = stored.add(
                connection,
                id=id,
                name=inputs.optional_identifier(name, "name") or id,
                role=role,
                skills=None if skills is None else sorted(set(map(skill_name, skills))),
                user=inputs.optional_identifier(user, "user"),
                lifetime=None if days is None else timedelta(days=days),
            )
            return token, _issue(connection, id, "bearer", None)

    def every(self) -> list[Token]:
        with stored.transaction(self._url) as connection:
            return stored.every(connection)

    def revoke(self, id: str) -> None:
        """Its sessions and links end with it."""
        with stored.transaction(self._url) as connection:
            if not stored.revoke(connection, inputs.identifier(id, "A token's id")):
                raise NotFoundError("There is no token with that id. `forge-memory token list` shows them.")

    def link_code(self, token_id: str | None = None) -> str:
        """A code that signs one browser in, once: as this token, or as the owner."""
        with stored.transaction(self._url) as connection:
            id = _owner(connection) if token_id is None else inputs.identifier(token_id, "A token's id")
            return _issue(connection, id, "link", LINK_LIFETIME)

    def owner_is_signed_in(self) -> bool:
        with stored.transaction(self._url) as connection:
            return stored.has_session(connection, _OWNER)

    def bearer(self, secret: str) -> Principal | None:
        with stored.connected(self._url) as connection:
            token = stored.holder(connection, "bearer", _digest(secret))
        return _principal(token) if token else None

    def session(self, secret: str) -> Principal | None:
        with stored.connected(self._url) as connection:
            token = stored.holder(connection, "session", _digest(secret))
        return _principal(token, csrf_token=_digest(f"csrf {secret}")) if token else None

    def start_session(self, kind: str, secret: str) -> str | None:
        """Trade a `bearer` secret, or a `link` code, which is then spent, for a session's secret."""
        with stored.transaction(self._url) as connection:
            token = stored.holder(connection, kind, _digest(secret))
            if token is None or (
                kind == "link" and not stored.drop_secret(connection, kind, _digest(secret))
            ):
                return None
            return _issue(connection, token.id, "session", SESSION_LIFETIME)

    def end_session(self, secret: str) -> None:
        with stored.transaction(self._url) as connection:
            stored.drop_secret(connection, "session", _digest(secret))


def _owner(connection: Connection) -> str:
    for token in stored.every(connection):
        if token.name == _OWNER and token.revoked_at is None:
            return token.id
    return stored.add(
        connection, id=_new_id(), name=_OWNER, role="admin", skills=None, user=None, lifetime=None
    ).id


def _issue(connection: Connection, token_id: str, kind: str, lifetime: timedelta | None) -> str:
    secret = f"fm_{secrets.token_hex(32)}"
    if not stored.add_secret(connection, token_id, kind, _digest(secret), lifetime):
        raise NotFoundError("No token in force has that id. `forge-memory token list` shows them.")
    return secret


def _new_id() -> str:
    return f"T-{secrets.token_hex(6)}"


def _digest(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _principal(token: Token, csrf_token: str | None = None) -> Principal:
    return Principal(
        id=token.id,
        name=token.name,
        role=cast(Role, token.role),
        skills=None if token.skills is None else tuple(token.skills),
        user=token.user,
        csrf_token=csrf_token,
    )
