"""Episodes, the dream's journal, and the projection of lessons."""

from alembic import op

revision = "0001"
down_revision = None

_TABLES = {
    "skill": """
        only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
        -- Tells this skill from an earlier one of the same name, in the graph and in caches.
        instance uuid NOT NULL DEFAULT gen_random_uuid(),
        embedder text,
        dream_version integer,
        -- The export that it was restored from, if any.
        restored_from text
    """,
    # What happened. An environment is its facts as canonical JSON text.
    "runs": """
        id text PRIMARY KEY,
        environment text NOT NULL,
        target text,
        labels jsonb NOT NULL DEFAULT '{}',
        holdout double precision NOT NULL DEFAULT 0 CHECK (holdout BETWEEN 0 AND 1),
        started_at timestamptz NOT NULL DEFAULT now(),
        ended_at timestamptz
    """,
    "items": """
        key text PRIMARY KEY,
        id text NOT NULL,
        user_id text,
        title text NOT NULL,
        description text NOT NULL,
        category text,
        indexed boolean NOT NULL DEFAULT false
    """,
    "packets": """
        id text PRIMARY KEY,
        seq bigint GENERATED ALWAYS AS IDENTITY,
        run_id text REFERENCES runs,
        item_key text REFERENCES items ON DELETE CASCADE,
        user_id text,
        environment text NOT NULL,
        query text NOT NULL,
        text text NOT NULL,
        tokens integer NOT NULL,
        lesson_ids text[] NOT NULL,
        served jsonb NOT NULL,
        withheld boolean NOT NULL,
        holdout double precision NOT NULL,
        at timestamptz NOT NULL DEFAULT now()
    """,
    "attempts": """
        id text PRIMARY KEY,
        seq bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
        run_id text NOT NULL REFERENCES runs,
        item_key text NOT NULL REFERENCES items ON DELETE CASCADE,
        user_id text,
        environment text NOT NULL,
        target text,
        actions jsonb NOT NULL,
        output text NOT NULL,
        packet_id text,
        shown text[] NOT NULL,
        fingerprint text NOT NULL,
        at timestamptz NOT NULL,
        recorded_at timestamptz NOT NULL DEFAULT now()
    """,
    # In the next three, dream_id names the dream that took the row in. Reverting that dream sets it aside.
    "verdicts": """
        id text PRIMARY KEY,
        seq bigint GENERATED ALWAYS AS IDENTITY,
        attempt_id text NOT NULL REFERENCES attempts ON DELETE CASCADE,
        passed boolean, -- null is void
        score double precision CHECK (score BETWEEN 0 AND 1),
        verified boolean NOT NULL,
        at timestamptz NOT NULL DEFAULT now(),
        dream_id text
    """,
    "reflections": """
        id text PRIMARY KEY,
        seq bigint GENERATED ALWAYS AS IDENTITY,
        attempt_id text NOT NULL REFERENCES attempts ON DELETE CASCADE,
        user_id text,
        text text NOT NULL,
        at timestamptz NOT NULL DEFAULT now(),
        dream_id text
    """,
    "notes": """
        id text PRIMARY KEY,
        kind text NOT NULL CHECK (kind IN ('taught', 'imported', 'retired', 'reworded')),
        lesson_id text NOT NULL,
        text text NOT NULL,
        procedure text[] NOT NULL,
        environment text NOT NULL,
        item_key text REFERENCES items ON DELETE CASCADE,
        basis text NOT NULL,
        at timestamptz NOT NULL,
        dream_id text
    """,
    "bans": """
        id text PRIMARY KEY,
        item_key text NOT NULL REFERENCES items ON DELETE CASCADE,
        attempt_id text REFERENCES attempts ON DELETE CASCADE,
        user_id text,
        environment text NOT NULL,
        action text NOT NULL,
        at timestamptz NOT NULL
    """,
    "events": """
        id text PRIMARY KEY,
        seq bigint GENERATED ALWAYS AS IDENTITY,
        run_id text REFERENCES runs,
        item_key text REFERENCES items ON DELETE CASCADE,
        attempt_id text REFERENCES attempts ON DELETE CASCADE,
        user_id text,
        kind text NOT NULL,
        data jsonb NOT NULL,
        -- The file and line that it came from, and what the line held besides its data.
        origin jsonb NOT NULL DEFAULT '{}',
        at timestamptz
    """,
    # Each one-shot migration from another store, with its files and their checksums.
    "migrations": """
        id text PRIMARY KEY,
        sources jsonb NOT NULL,
        started_at timestamptz NOT NULL DEFAULT now(),
        verified_at timestamptz
    """,
    # Each write adds a row here in its own transaction, and the dream that saw the row deletes it.
    "pending": """
        seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        item_key text REFERENCES items ON DELETE CASCADE,
        attempt_id text REFERENCES attempts ON DELETE CASCADE,
        lesson_id text
    """,
    # What was concluded.
    "dreams": """
        id text PRIMARY KEY,
        number integer NOT NULL UNIQUE,
        cause text NOT NULL,
        attempts integer NOT NULL,
        at timestamptz NOT NULL,
        reverted_at timestamptz,
        released_at timestamptz,
        held boolean GENERATED ALWAYS AS (reverted_at IS NOT NULL AND released_at IS NULL) STORED
    """,
    "journal": """
        position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        dream_id text NOT NULL REFERENCES dreams,
        lesson_id text NOT NULL,
        user_id text,
        what text NOT NULL,
        why text NOT NULL,
        version integer NOT NULL,
        new_version boolean NOT NULL,
        state text NOT NULL,
        text text NOT NULL,
        procedure text[] NOT NULL,
        -- The items that this version may have taken text from, for erasure.
        quoted_items text[] NOT NULL,
        valid_at timestamptz NOT NULL,
        at timestamptz NOT NULL
    """,
    "lessons": """
        id text PRIMARY KEY,
        user_id text,
        kind text NOT NULL,
        state text NOT NULL,
        version integer NOT NULL,
        position bigint NOT NULL,
        text text NOT NULL,
        body json NOT NULL
    """,
    # Lessons that recall served before any dream had made them, so that their ids always resolve.
    "early_lessons": """
        id text PRIMARY KEY,
        attempt_id text REFERENCES attempts ON DELETE SET NULL
    """,
    "erasures": """
        id text PRIMARY KEY,
        kind text NOT NULL,
        subject_digest text NOT NULL,
        counts jsonb NOT NULL,
        at timestamptz NOT NULL DEFAULT now()
    """,
    # Indexes over the above. They hold digests and vectors but no text, so need no row-level security,
    # which would keep Postgres from using most kinds of index on them.
    "ticks": """
        attempt_id text PRIMARY KEY REFERENCES attempts ON DELETE CASCADE,
        item_key text NOT NULL,
        target text NOT NULL,
        at timestamptz NOT NULL,
        passed boolean NOT NULL,
        category text NOT NULL,
        approach text NOT NULL,
        errors text[] NOT NULL
    """,
    "item_keys": 'key text COLLATE "C" NOT NULL, item_key text NOT NULL, PRIMARY KEY (key, item_key)',
    "item_terms": 'key text COLLATE "C" NOT NULL, item_key text NOT NULL, PRIMARY KEY (key, item_key)',
    "lesson_keys": 'key text COLLATE "C" NOT NULL, lesson_id text NOT NULL, PRIMARY KEY (key, lesson_id)',
    "item_vectors": """
        item_key text PRIMARY KEY REFERENCES items ON DELETE CASCADE,
        embedding vector(384) NOT NULL
    """,
    "lesson_vectors": "lesson_id text PRIMARY KEY, embedding vector(384) NOT NULL",
}

_INDEXES = (
    "items (id)",
    "items (user_id) WHERE user_id IS NOT NULL",
    "packets (item_key, run_id, seq)",
    "attempts (item_key, at)",
    "attempts (run_id)",
    "verdicts (attempt_id, seq)",
    "reflections (attempt_id)",
    "notes (lesson_id)",
    "notes (item_key) WHERE item_key IS NOT NULL",
    "bans (item_key)",
    "bans (attempt_id)",
    "events (run_id, kind)",
    "events (kind)",
    "events (item_key) WHERE item_key IS NOT NULL",
    "events (attempt_id) WHERE attempt_id IS NOT NULL",
    "pending (item_key)",
    "pending (attempt_id)",
    "dreams (id) WHERE held",
    "journal (lesson_id, position)",
    "journal (dream_id)",
    "lessons (position)",
    "early_lessons (attempt_id)",
    "ticks (item_key)",
    "item_keys (item_key)",
    "item_terms (item_key)",
    "lesson_keys (lesson_id)",
    "item_vectors USING hnsw (embedding vector_ip_ops)",
    "lesson_vectors USING hnsw (embedding vector_ip_ops)",
)

# A row that a migration adds is stamped with it, so that a rollback takes no other.
_MIGRATED = ("runs", "items", "attempts", "verdicts", "reflections", "notes", "bans", "events")

_PRIVATE = ("items", "packets", "attempts", "reflections", "bans", "events", "journal", "lessons")

# A restore keeps the numbers of its rows, and only the owner may move a sequence past them.
_ADVANCE_IDENTITIES = """
    CREATE FUNCTION advance_identities() RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DECLARE
        counter record;
    BEGIN
        FOR counter IN
            SELECT attrelid::regclass::text AS owner, attname::text AS name
            FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
            WHERE attidentity <> '' AND NOT attisdropped AND relkind = 'r'
              AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = '{schema}')
        LOOP
            EXECUTE format('SELECT setval($1, greatest(max(%I), nextval($1))) FROM %s',
                           counter.name, counter.owner)
            USING pg_get_serial_sequence(counter.owner, counter.name)::regclass;
        END LOOP;
    END $$
"""


def upgrade() -> None:
    for table, columns in _TABLES.items():
        op.execute(f"CREATE TABLE {table} ({columns}\n)")
    for index in _INDEXES:
        op.execute(f"CREATE INDEX ON {index}")
    for table in _MIGRATED:
        op.execute(
            f"""ALTER TABLE {table} ADD migration_id text
                DEFAULT nullif(current_setting('forge.migration_id', true), '')"""
        )
    for table in _PRIVATE:
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(
            f"""CREATE POLICY own_rows ON {table} USING (
                user_id IS NULL
                OR user_id = nullif(current_setting('forge.user_id', true), '')
                OR current_setting('forge.all_users', true) = 'on')"""
        )
    op.execute(_ADVANCE_IDENTITIES.format(schema=op.get_context().version_table_schema))
    op.execute("INSERT INTO skill DEFAULT VALUES")


def downgrade() -> None:
    op.execute("DROP FUNCTION advance_identities")
    for table in reversed(_TABLES):
        op.execute(f"DROP TABLE {table}")
