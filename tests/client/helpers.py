import psycopg
from psycopg import sql


def attempt(
    memory, item, actions, passed=True, *, title=None, env=None, reflection=None, user=None, **fields
):
    """One attempt, in a run of its own."""
    recorded = memory.run(environment=env).item(item, title, user=user).record(actions, passed, **fields)
    if reflection:
        recorded.reflect(reflection)
    return recorded


def recall(memory, item, title=None, *, env=None, user=None, **options):
    return memory.run(environment=env).item(item, title, user=user).recall(**options)


def procedures(packet):
    return [lesson.procedure for lesson in packet.lessons]


def dump(postgres_url, skill):
    """Every row of every table of the skill, as text."""
    with psycopg.connect(postgres_url) as connection:
        tables = connection.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = %s", [skill]
        ).fetchall()
        read = sql.SQL("SELECT t::text FROM {} t ORDER BY 1")
        return {
            table: [row for (row,) in connection.execute(read.format(sql.Identifier(skill, table)))]
            for (table,) in tables
        }


def failed(command, output):
    return {"command": command, "ok": False, "output": output}


def call(tool, error=None, **args):
    return {"tool": tool, "args": args, "ok": error is None, "output": error or ""}
