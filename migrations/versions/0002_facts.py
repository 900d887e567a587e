"""Facts: the log, its projection, the records of what was done to them, and what is published."""

from alembic import op

revision = "0002"
down_revision = "0001"

# The skill's own facts, which belong to no user, have the user_id ''.
_TABLES = {
    "fact_users": """
        user_id text PRIMARY KEY,
        -- Every write raises the version. A new epoch says that rows were deleted: caches start again.
        version bigint NOT NULL DEFAULT 0,
        epoch uuid NOT NULL DEFAULT gen_random_uuid()
    """,
    "fact_log": """
        user_id text NOT NULL REFERENCES fact_users,
        id text NOT NULL,
        position bigint NOT NULL,
        thread text NOT NULL,
        op text NOT NULL,
        batch text,
        at timestamptz NOT NULL,
        body json NOT NULL,
        PRIMARY KEY (user_id, id)
    """,
    # Derived from the log, a thread at a time.
    "facts": """
        user_id text NOT NULL REFERENCES fact_users,
        id text NOT NULL,
        version bigint NOT NULL,
        thread text NOT NULL,
        waiting boolean NOT NULL,
        filed text[] NOT NULL,
        body json NOT NULL,
        embedding vector(384),
        PRIMARY KEY (user_id, id)
    """,
    # What the log cannot tell: erasures, imports, sharing, and reads across users. It holds no fact's text.
    "fact_audit": """
        id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
        user_id text NOT NULL,
        action text NOT NULL,
        subject text NOT NULL,
        agent text,
        at timestamptz NOT NULL DEFAULT clock_timestamp()
    """,
    "fact_tombstones": "digest text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now()",
    "fact_retention": """
        state text NOT NULL,
        kind text NOT NULL,
        days integer NOT NULL CHECK (days >= 0),
        PRIMARY KEY (state, kind)
    """,
    "publications": """
        id text PRIMARY KEY,
        kind text NOT NULL CHECK (kind IN ('lesson', 'fact')),
        text text NOT NULL,
        procedure text[] NOT NULL,
        confidence double precision NOT NULL,
        at timestamptz NOT NULL
    """,
}

_INDEXES = (
    "fact_log (user_id, thread, position)",
    "fact_log (user_id, at)",
    "fact_log (batch) WHERE batch IS NOT NULL",
    "facts (user_id, version)",
    "facts (user_id, thread)",
    "facts (user_id) WHERE waiting",
    "fact_audit (user_id, at)",
)

_PRIVATE = ("fact_users", "fact_log", "facts", "fact_audit")

# The one way across skills. It runs as the owner, and shows a copy only while its original still stands.
_PUBLISHED_BY = """
    CREATE FUNCTION published_by(wanted text[])
    RETURNS TABLE (skill text, id text, kind text, text text, procedure text[], confidence float8,
                   at timestamptz)
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $function$
    DECLARE
        other text;
    BEGIN
        FOR other IN SELECT name FROM _forge.skills WHERE wanted IS NULL OR name = ANY(wanted) LOOP
            BEGIN
                RETURN QUERY EXECUTE replace($query$
                    SELECT $1, p.id, p.kind, p.text, p.procedure, p.confidence, p.at FROM SKILL.publications p
                    WHERE EXISTS (
                        SELECT FROM SKILL.lessons l
                        WHERE p.kind = 'lesson' AND l.id = p.id AND l.state = 'live' AND l.user_id IS NULL)
                    OR EXISTS (
                        SELECT FROM SKILL.facts f
                        WHERE p.kind = 'fact' AND f.user_id = '' AND f.id = p.id
                          AND f.body->>'state' = 'current' AND f.body->>'archived_at' IS NULL
                          AND coalesce(least((f.body->>'valid_until')::timestamptz,
                                             (f.body->>'expires_at')::timestamptz), 'infinity') > now())
                $query$, 'SKILL', quote_ident(other)) USING other;
            EXCEPTION WHEN undefined_table OR invalid_schema_name THEN
                NULL; -- That skill has an older format, or was dropped just now.
            END;
        END LOOP;
    END $function$
"""


def upgrade() -> None:
    for table, columns in _TABLES.items():
        op.execute(f"CREATE TABLE {table} ({columns}\n)")
    for index in _INDEXES:
        op.execute(f"CREATE INDEX ON {index}")
    op.execute(_PUBLISHED_BY)
    for table in _PRIVATE:
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(
            f"""CREATE POLICY own_rows ON {table} USING (
                user_id = current_setting('forge.user_id', true)
                OR current_setting('forge.all_users', true) = 'on')"""
        )


def downgrade() -> None:
    op.execute("DROP FUNCTION published_by")
    for table in reversed(_TABLES):
        op.execute(f"DROP TABLE {table}")
