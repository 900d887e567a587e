"""Where a configured URL points, apart from its credentials."""

import socket
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from forge_memory.core.errors import InvalidInputError
from forge_memory.stack import ports


@dataclass(frozen=True, kw_only=True)
class Neo4jAddress:
    scheme: str
    host: str
    port: int
    user: str
    password: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Neo4jAddress":
        problem = InvalidInputError(
            "FORGE_MEMORY_NEO4J_URL should look like bolt://USER:PASSWORD@HOST:PORT, "
            "with any punctuation in the password percent-encoded."
        )
        try:
            parts = urlsplit(url)
            port = parts.port or 7687
        except ValueError:
            # The cause may quote the password.
            raise problem from None
        if not parts.scheme or not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
            raise problem
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(scheme=parts.scheme, host=parts.hostname, port=port, user=user, password=password)

    def __str__(self) -> str:
        return f"{self.scheme}://{_host_and_port(self.host, self.port)}"

    def answers(self) -> bool:
        return ports.answers(self.host, self.port)


@dataclass(frozen=True, kw_only=True)
class PostgresAddress:
    servers: tuple[tuple[str, int], ...]
    database: str

    @classmethod
    def parse(cls, url: str) -> "PostgresAddress":
        import psycopg
        from psycopg.conninfo import conninfo_to_dict

        problem = InvalidInputError(
            "FORGE_MEMORY_POSTGRES_URL should look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any punctuation in the password percent-encoded."
        )
        try:
            parts = conninfo_to_dict(url)
            hosts = str(parts.get("host") or parts.get("hostaddr") or "localhost").split(",")
            numbers = [int(port or 5432) for port in str(parts.get("port") or "").split(",")]
            servers = tuple(zip(hosts, numbers * len(hosts) if len(numbers) == 1 else numbers, strict=True))
        except (psycopg.Error, ValueError):
            # The cause may quote the password.
            raise problem from None
        database = str(parts.get("dbname") or "")
        # What is left of a password that had a bare "@" or "/" in it.
        if "@" in database or any("@" in host[1:] for host in hosts):
            raise problem
        return cls(servers=servers, database=database)

    def __str__(self) -> str:
        return f"postgresql://{','.join(_host_and_port(*server) for server in self.servers)}/{self.database}"

    def answers(self) -> bool:
        return any(
            _socket_answers(f"{host}/.s.PGSQL.{port}") if host.startswith("/") else ports.answers(host, port)
            for host, port in self.servers
        )


def _host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _socket_answers(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(3)
        try:
            probe.connect(path)
        except OSError:
            return False
    return True
