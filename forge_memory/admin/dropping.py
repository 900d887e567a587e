"""Delete a whole skill."""

import warnings

from forge_memory.core.errors import AccessError, GraphError, UnavailableError
from forge_memory.core.settings import Settings
from forge_memory.postgres.skills import drop_skill
from forge_memory.spool import hook_folders
from forge_memory.spool.erasing import discard_all
from forge_memory.spool.files import Spool
from forge_memory.stack import local


def drop_everywhere(settings: Settings, skill: str) -> None:
    drop_skill(local.postgres_url(settings), skill)
    discard_all(Spool.of(settings.home, skill, local.address_of(settings)))
    for folder in hook_folders.hook_folders(settings.home, skill):
        # Hooks that go through a server may mean another skill of this name.
        for file in folder.with_text() if folder.config and not folder.config.get("url") else ():
            hook_folders.remove(file)
    if not local.has_graph(settings):
        return  # There has never been a graph, and it would be absurd to fetch one now.
    from forge_memory.graph.sync import drop_group

    try:
        drop_group(settings, skill)
    except (UnavailableError, AccessError, GraphError) as error:
        warnings.warn(f"The graph still holds the group {skill!r}. {error}", stacklevel=2)
