"""Apply the Alembic migrations to one skill's schema."""

import functools
import threading
from typing import TYPE_CHECKING

from forge_memory.core.bundled import bundled_folder

if TYPE_CHECKING:
    import sqlalchemy

# Alembic keeps the running migration in module state.
_migrating = threading.Lock()


@functools.cache
def revisions() -> list[str]:
    """Oldest first. Read from the file names, so that a run does not import Alembic."""
    return sorted(path.name.split("_")[0] for path in bundled_folder("migrations").glob("versions/[0-9]*.py"))


def migrate(connection: "sqlalchemy.Connection", skill: str, revision: str, *, down: bool = False) -> None:
    """The connection is in a transaction, as the owner, with the schema first on its search path."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "schema": skill})
    config.set_main_option("script_location", str(bundled_folder("migrations")).replace("%", "%%"))
    with _migrating:
        (command.downgrade if down else command.upgrade)(config, revision)
