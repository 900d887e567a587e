"""Open a skill."""

from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings
from forge_memory.engine.old_shapes import check_old_shapes
from forge_memory.postgres import indexes
from forge_memory.postgres.context import Skill
from forge_memory.postgres.database import Database
from forge_memory.stack.local import postgres_url
from forge_memory.stack.models.embedding import embedder_for


def open_skill(name: str, settings: Settings, *, create: bool = True, for_runs: bool = False) -> Skill:
    """Starts the local Postgres if no other is configured. Refuses a skill of another embedding model.

    `for_runs` does not wait out a dream. Old shapes are then left to the next dream, search or opening.
    """
    own_name, embedder = skill_name(name), embedder_for(settings)
    database = Database(postgres_url(settings), own_name, create=create, embedder=embedder.name)
    with database.transaction() as connection:
        indexes.require_embedder(connection, embedder.name)
    skill = Skill(database, settings, embedder)
    check_old_shapes(skill, wait=not for_runs)
    return skill
