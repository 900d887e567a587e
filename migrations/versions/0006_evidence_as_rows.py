"""A lesson's sources and trials as rows, how each step went, and rules that a person teaches."""

from alembic import op

revision = "0006"
down_revision = "0005"

# Lessons stay as they are, and are read as they were, until the next dream derives them into these.
# `item_keys` and `lessons.workings` are no longer used, but a client that is already running needs them.
_TABLES = {
    "sources": """
        lesson_id text NOT NULL,
        attempt_id text NOT NULL REFERENCES attempts ON DELETE CASCADE,
        reflection_id text NOT NULL, -- empty for the attempt itself
        kind text NOT NULL,
        user_id text, -- the lesson's, here and in trials
        body json NOT NULL,
        PRIMARY KEY (lesson_id, attempt_id, reflection_id)
    """,
    # The key is the rule that retries count once. An environment can be too long for an index.
    "trials": """
        lesson_id text NOT NULL,
        item_key text NOT NULL,
        run_id text NOT NULL,
        environment_key text NOT NULL,
        attempt_id text NOT NULL REFERENCES attempts ON DELETE CASCADE,
        user_id text,
        passed boolean NOT NULL,
        counted boolean NOT NULL,
        body json NOT NULL,
        PRIMARY KEY (lesson_id, item_key, run_id, environment_key)
    """,
    # Digests alone, like the other indexes.
    "steps": """
        attempt_id text NOT NULL REFERENCES attempts ON DELETE CASCADE,
        position integer NOT NULL,
        program text COLLATE "C" NOT NULL,
        environment_key text COLLATE "C" NOT NULL,
        at timestamptz NOT NULL,
        keys text[] NOT NULL,
        ok boolean NOT NULL,
        error text NOT NULL,
        missing text,
        PRIMARY KEY (attempt_id, position)
    """,
}

_INDEXES = {
    "sources_by_attempt": "sources (attempt_id)",
    "sources_of_requirements": "sources (lesson_id) WHERE kind = 'requirement'",
    "trials_by_attempt": "trials (attempt_id)",
    "steps_that_failed": "steps (program, at) WHERE NOT ok",
    "steps_that_worked": "steps (program, environment_key, at) WHERE ok",
    # A trigger looks for these after each pass.
    "lessons_with_workings": "lessons (id) WHERE workings IS NOT NULL",
    "ticks_by_key": "ticks USING gin (keys)",
    "passes_by_time": "ticks (at) WHERE passed",
    "passes_by_category": "ticks (category, at) WHERE passed",
}

_COLUMNS = (
    # The dream that took in an attempt with no verdict.
    ("attempts", "dream_id", "text"),
    ("notes", "category", "text"),
    ("notes", "always", "boolean NOT NULL DEFAULT false"),
    ("lessons", "tasks", "integer NOT NULL DEFAULT 0"),
    # Null where an earlier release made the pass, after which everything is derived again.
    ("dreams", "dream_version", "integer"),
)

# Earlier releases read a lesson's evidence from its body, and know two kinds fewer.
_FOLD_ROWS = """
    UPDATE lessons l SET kind = body->>'kind', body = ((body::jsonb - 'reasoning') || jsonb_build_object(
        'sources', (SELECT coalesce(jsonb_agg(jsonb_build_object(
                               'attempt', attempt_id, 'item', body->'item', 'reflection', body->'reflection')
                           ORDER BY (body->>'at')::timestamptz, attempt_id), '[]')
                    FROM sources WHERE lesson_id = l.id),
        'trials', (SELECT coalesce(jsonb_agg(body ORDER BY (body->>'at')::timestamptz, attempt_id), '[]')
                   FROM trials WHERE lesson_id = l.id AND counted)))::json
    WHERE body->>'reasoning' IS NOT NULL
"""


def upgrade() -> None:
    for table, columns in _TABLES.items():
        op.execute(f"CREATE TABLE {table} ({columns}\n)")
    for name, index in _INDEXES.items():
        op.execute(f"CREATE INDEX {name} ON {index}")
    for table, column, definition in _COLUMNS:
        op.execute(f"ALTER TABLE {table} ADD {column} {definition}")
    for table in ("sources", "trials"):
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(
            f"""CREATE POLICY own_rows ON {table} USING (
                user_id IS NULL
                OR user_id = nullif(current_setting('forge.user_id', true), '')
                OR current_setting('forge.all_users', true) = 'on')"""
        )


def downgrade() -> None:
    op.execute(_FOLD_ROWS)
    for table, column, _ in _COLUMNS:
        op.execute(f"ALTER TABLE {table} DROP {column}")
    op.execute(f"DROP INDEX {', '.join(_INDEXES)}")
    op.execute(f"DROP TABLE {', '.join(_TABLES)}")
