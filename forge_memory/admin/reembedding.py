"""Change a skill's embedding model. Killed anywhere and run again, it goes on from its last batch."""

from collections.abc import Callable
from dataclasses import dataclass

from forge_memory.core.settings import Settings
from forge_memory.engine.dreaming import update_graph
from forge_memory.engine.opening import open_skill
from forge_memory.facts import upkeep
from forge_memory.postgres import reembedding, snapshots
from forge_memory.postgres.context import Skill
from forge_memory.postgres.database import Database
from forge_memory.stack import local
from forge_memory.stack.models.embedding import embedder_for

_BATCH = 128


@dataclass(frozen=True, kw_only=True)
class Reembedding:
    skill: str
    before: str | None
    model: str
    embedded: dict[str, int]
    """How many vectors of each kind this call made or, in a dry run, would make."""
    graph_updated: bool = False
    dry_run: bool = False


def reembed(
    settings: Settings,
    skill: str,
    *,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda _done, _total: None,
) -> Reembedding:
    database, embedder = Database(local.postgres_url(settings), skill, create=False), embedder_for(settings)
    model = embedder.name
    with database.transaction(all_users=True, snapshot=True) as connection:
        before, left = snapshots.settings(connection)["embedder"], reembedding.left(connection, model)
    if dry_run:
        return Reembedding(skill=skill, before=before, model=model, embedded=left, dry_run=True)
    embedded = dict.fromkeys(left, 0)
    if before not in (None, model):
        # A model that does not answer must not take the skill out of service.
        embedder.embed(["Forge Memory"])
        with database.transaction(all_users=True) as connection:
            reembedding.begin(connection, model)
        for kind in reembedding.KINDS:
            count = _BATCH
            while count == _BATCH:
                with database.transaction(all_users=True) as connection:
                    count = reembedding.advance(connection, model, kind, embedder.embed, _BATCH)
                embedded[kind.name] += count
                progress(sum(embedded.values()), sum(left.values()))
        with database.transaction(all_users=True) as connection:
            reembedding.finish(connection, model)
        upkeep.repack(open_skill(skill, settings, create=False))
    # The graph records its model, so one that is missed here is rebuilt before it is next searched.
    has_address = any(each.address for each in local.status(settings) if each.name == "neo4j")
    graph_updated = has_address and update_graph(Skill(database, settings, embedder))
    return Reembedding(
        skill=skill, before=before, model=model, embedded=embedded, graph_updated=graph_updated
    )
