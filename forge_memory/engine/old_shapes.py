"""Earlier releases took any plain word of a private step for a name. Take those out of what they stored.

It is done in place and before anything is read, since a dream would leave old versions and packets as they
are, and may be long in coming.
"""

from dream.actions.known_names import known_only
from dream.indexing import lesson_document, lesson_keys
from dream.model import KEYS_VERSION
from forge_memory.postgres import dreams, indexes, lessons, shapes
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill


def check_old_shapes(skill: Skill, *, wait: bool = True) -> None:
    with skill.database.transaction(all_users=True) as connection:
        if not shapes.unchecked(connection) or shapes.is_read_only(connection):
            return
    with skill.database.transaction(all_users=True, snapshot=True) as connection:
        if wait:
            dreams.begin(connection)
        elif not shapes.begin_unless_dreaming(connection):
            return
        check_within_pass(skill, connection)


def check_within_pass(skill: Skill, connection: Connection) -> None:
    if not (ids := shapes.unchecked(connection)):
        return
    tools = shapes.private_tools(connection)
    changed = lessons.by_id(connection, shapes.rewrite(connection, ids, lambda step: known_only(step, tools)))
    keys = {each.id: lesson_keys(each) for each in changed if each.reasoning == KEYS_VERSION}
    indexes.refile(connection, "lesson_keys", keys)
    served = {each.id: lesson_document(each.text, each.procedure) for each in changed if each.is_servable}
    vectors = skill.embed(list(served.values()))
    indexes.set_lesson_vectors(connection, dict(zip(served, vectors, strict=True)), ())
    skill.clear_caches()
