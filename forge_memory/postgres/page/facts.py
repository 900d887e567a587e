"""Who has facts."""

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.page.rows import Row, page


def users(connection: Connection, limit: int) -> Row:
    """The skill's own facts are under the user ''."""
    query = """SELECT user_id AS "user" FROM fact_users u
                WHERE EXISTS (SELECT FROM facts WHERE user_id = u.user_id) ORDER BY 1"""
    return page(connection, query, {}, 0, limit)
