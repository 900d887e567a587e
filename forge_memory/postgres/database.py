"""One skill's schema, seen through that skill's role."""

import contextlib
from collections.abc import Iterator
from typing import Any, LiteralString

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus

from forge_memory.core.errors import AccessError, NotFoundError, VersionError
from forge_memory.postgres import connections, roles, schema, skills, upgrades
from forge_memory.postgres.connections import Connection, translated

_UNFINISHED = (TransactionStatus.INTRANS, TransactionStatus.INERROR)
# A plan that is kept must not be one that suited only the small tables it was made for.
_BY_INDEX = b"; SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off"


class Database:
    def __init__(self, url: str, skill: str, *, create: bool = True, embedder: str = "any") -> None:
        """With an `embedder`, Postgres refuses to mix its vectors with those of another."""
        self.skill = skill
        self._url = url
        with translated():
            found = _inspect(url, skill)
            if found is None and not create:
                raise NotFoundError(
                    f"There is no skill {skill!r}. `forge-memory skill list` shows those there are."
                )
            if found is None or found[0] != schema.revisions()[-1]:
                if found is not None:
                    upgrades.require_known(skill, found[0])
                skills.create_skill(url, skill)
                found = _inspect(url, skill)
        if found is None:
            raise NotFoundError(f"The skill {skill!r} was dropped while it was being opened.")
        revision, role, vectors, self.instance = found
        if revision != schema.revisions()[-1]:
            raise VersionError("Forge Memory was upgraded while this program was running. Start it again.")
        # Set for each transaction, so that a pooler or a bootstrap credential changes nothing.
        scope = sql.SQL(
            "SET LOCAL ROLE {}; SET LOCAL search_path = {}, {}; "
            "SET LOCAL TimeZone = 'UTC'; SET LOCAL jit = off; SET LOCAL forge.embedder = {}"
        )
        names = map(sql.Identifier, (role, skill, vectors))
        self._scope = scope.format(*names, embedder).as_bytes(None)

    @contextlib.contextmanager
    def transaction(
        self,
        *,
        user: str | None = None,
        all_users: bool = False,
        snapshot: bool = False,
        by_index: bool = False,
        first: LiteralString = "",
    ) -> Iterator[Connection]:
        """Commits on leaving. Private rows are visible only for `user`, or with `all_users`.

        `by_index` is for statements that each touch a few rows: they are planned once, not on every call.
        `first` is a statement, such as a lock, that goes in the round trip which begins it.
        """
        level = b"REPEATABLE READ" if snapshot else b"READ COMMITTED"
        with translated(), connections.pooled(self._url) as connection:
            try:
                scope = self._scope_for(connection, user, all_users) + (_BY_INDEX if by_index else b"")
                begin = b"BEGIN ISOLATION LEVEL %b; %b; %b" % (level, scope, first.encode())
                connection.execute(begin, prepare=False)
                yield connection
                connection.commit()
            finally:
                if connection.pgconn.transaction_status in _UNFINISHED:
                    with contextlib.suppress(psycopg.OperationalError):
                        connection.rollback()

    def read(
        self,
        query: LiteralString,
        parameters: Any = None,
        *,
        user: str | None = None,
        all_users: bool = False,
    ) -> list[Any]:
        """The rows of one small statement, in one round trip. It is planned on every call."""
        with translated(), connections.pooled(self._url) as connection:
            cursor = psycopg.ClientCursor(connection)
            statement = cursor.mogrify(query, parameters).encode()
            # Statements sent together are one transaction, so the scope ends with them.
            cursor.execute(b"%b; %b" % (self._scope_for(connection, user, all_users), statement))
            while cursor.nextset():
                pass
            return cursor.fetchall()

    def _scope_for(self, connection: Connection, user: str | None, all_users: bool) -> bytes:
        return b"%b; SET LOCAL forge.user_id = %b; SET LOCAL forge.all_users = '%b'" % (
            self._scope,
            sql.Literal(user).as_bytes(connection) if user else b"''",
            b"on" if all_users else b"off",
        )


def _inspect(url: str, skill: str) -> tuple[str, str, str, str] | None:
    """The skill's revision, its role, pgvector's schema and its instance; None if there is no such skill."""
    connection = skills.connect_if_present(url)
    if connection is None:
        return None
    with connection:
        if not roles.is_ours(connection, skill):
            return None
        try:
            read = sql.SQL("SELECT version_num FROM {}").format(sql.Identifier(skill, "alembic_version"))
            revision = connection.execute(read).fetchone()
        except psycopg.errors.InsufficientPrivilege as error:
            raise AccessError(
                f"Postgres refused this credential the skill {skill!r}. "
                f"`forge-memory env --skill {skill}` prints the right one."
            ) from error
        if revision is None or revision[0] != schema.revisions()[-1]:
            return revision[0] if revision else "", "", "", ""
        read = sql.SQL("SELECT instance::text FROM {}").format(sql.Identifier(skill, "skill"))
        instance = connection.execute(read).fetchall()[0][0]
        vectors = connections.vector_schema(connection) or "public"
        return revision[0], roles.of_skill(connection, skill), vectors, instance
