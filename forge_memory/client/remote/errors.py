"""How each error crosses the wire, so that both ends raise the same one."""

from forge_memory.core.errors import (
    AccessError,
    ConflictError,
    ForgeMemoryError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
    VersionError,
)

_ERRORS: dict[str, tuple[type[ForgeMemoryError], int]] = {
    "invalid_input": (InvalidInputError, 422),
    "access": (AccessError, 403),
    "not_found": (NotFoundError, 404),
    "conflict": (ConflictError, 409),
    "version": (VersionError, 409),
    "unavailable": (UnavailableError, 503),
}


def describe(error: ForgeMemoryError) -> tuple[int, str]:
    """Its HTTP status and its kind."""
    matching = ((status, kind) for kind, (type_, status) in _ERRORS.items() if isinstance(error, type_))
    return next(matching, (500, "internal"))


def revive(kind: str, message: str) -> ForgeMemoryError:
    return (_ERRORS[kind][0] if kind in _ERRORS else ForgeMemoryError)(message)
