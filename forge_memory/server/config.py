"""What the operator chose for one server."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from forge_memory.core.errors import InvalidInputError

DEFAULT_PORT = 8765


@dataclass(frozen=True, kw_only=True)
class ServerConfig:
    public_url: str | None = None
    """The address that others use, such as a proxy's. Without one, only loopback names are answered."""
    gate: bool = True
    """Whether what MCP and capture write waits for a person."""
    auto_dream: bool = True
    max_body_mb: int = 32
    requests_per_minute: int = 6_000
    """For each token."""
    anonymous_requests_per_minute: int = 300
    """For each address, without a usable token."""

    def __post_init__(self) -> None:
        if self.public_url is not None:
            object.__setattr__(self, "public_url", origin_of(self.public_url))


def origin_of(url: str) -> str:
    """The URL as a browser writes it in `Origin`."""
    try:
        parts = urlsplit(url.strip().lower())
        port = parts.port
    except ValueError:
        parts, port = urlsplit(""), None
    extras = parts.path.strip("/") or parts.query or parts.fragment or parts.username
    if parts.scheme not in ("http", "https") or not parts.hostname or extras:
        raise InvalidInputError("The server's URL must be like https://memory.example.com, with no path.")
    is_default = port == {"http": 80, "https": 443}[parts.scheme]
    return f"{parts.scheme}://{parts.netloc.rpartition(':')[0] if is_default else parts.netloc}"


def sign_in_link(url: str, code: str) -> str:
    return f"{origin_of(url)}/sign-in?code={code}"
