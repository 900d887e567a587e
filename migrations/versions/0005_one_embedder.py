"""A change of embedding model: its progress, and guards against clients that still run with the old one."""

from alembic import op

revision = "0005"
down_revision = "0004"

# A client names its model in each transaction, and a tool that embeds nothing says 'any'. The first release
# names none, and is refused once the model has ever changed. It takes its role with SET ROLE, which tells it
# from a person at psql.
_REQUIRE_EMBEDDER = """
    CREATE FUNCTION require_embedder() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
    DECLARE
        named text := coalesce(current_setting('forge.embedder', true), '');
        stored text;
        changed boolean;
    BEGIN
        SELECT embedder, reembedding IS NOT NULL INTO stored, changed FROM "{schema}".skill;
        IF named NOT IN (stored, 'any')
           AND (named <> '' OR changed AND current_setting('role') = 'forge_{schema}') THEN
            RAISE USING ERRCODE = 'FM001', MESSAGE =
                'The embedding model of this skill was changed while this program was running. Its vectors '
                || 'are from ' || stored || '. Once `forge-memory reembed` has finished, start the program '
                || 'again with that model.';
        END IF;
        RETURN true;
    END $$;
    CREATE FUNCTION guard_vectors() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM "{schema}".require_embedder();
        RETURN NULL;
    END $$
"""

# Recall logs its packet before it returns it, so refusing the packet refuses what was read for it.
_GUARDED = ("item_vectors", "lesson_vectors", "packets")


def upgrade() -> None:
    # Null until the first change of model.
    op.execute("ALTER TABLE skill ADD reembedding jsonb")
    op.execute(_REQUIRE_EMBEDDER.format(schema=op.get_context().version_table_schema))
    for table in _GUARDED:
        op.execute(f"CREATE TRIGGER one_embedder BEFORE INSERT ON {table} EXECUTE FUNCTION guard_vectors()")
    op.execute("CREATE POLICY one_embedder ON facts AS RESTRICTIVE USING ((SELECT require_embedder()))")


def downgrade() -> None:
    op.execute("DROP POLICY one_embedder ON facts")
    for table in _GUARDED:
        op.execute(f"DROP TRIGGER one_embedder ON {table}")
    op.execute("DROP FUNCTION guard_vectors, require_embedder")
    op.execute("ALTER TABLE skill DROP reembedding")
