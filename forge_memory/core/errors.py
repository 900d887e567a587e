"""The errors that Forge Memory raises. Each message names the cause and what to do next."""


class ForgeMemoryError(Exception):
    """The root of every error that Forge Memory raises."""


class InvalidInputError(ForgeMemoryError, ValueError):
    """An argument, a setting or a file cannot be used as given. Nothing was stored."""


class NotFoundError(ForgeMemoryError, LookupError):
    """No skill, attempt, lesson, packet or dream has that id."""


class ConflictError(ForgeMemoryError):
    """The id is already stored with other content."""


class AccessError(ForgeMemoryError):
    """The credential was refused, or may not do this."""


class UnavailableError(ForgeMemoryError):
    """A server or a model could not be reached, fetched or started."""


class VersionError(ForgeMemoryError):
    """What is stored was made by another version or another embedding model."""


class GraphError(ForgeMemoryError):
    """Neo4j was reached, and turned a statement down."""


ERRORS: dict[str, type[ForgeMemoryError]] = {
    "invalid_input": InvalidInputError,
    "not_found": NotFoundError,
    "conflict": ConflictError,
    "access": AccessError,
    "unavailable": UnavailableError,
    "version": VersionError,
}
"""By the kind that REST, metrics and logs call each. Any other error is of the kind "internal"."""


def kind_of(error: Exception) -> str:
    return next((kind for kind, type_ in ERRORS.items() if isinstance(error, type_)), "internal")
