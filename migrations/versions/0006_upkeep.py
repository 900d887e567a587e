"""A change of embedding model: its progress, and guards against clients that still run with the old one."""

from alembic import op

revision = "0006"
down_revision = "0005"

# In Postgres, so that it also stops clients of earlier versions, which name no model. They take their
# role for each transaction, which tells them from a person at psql. A tool that embeds nothing says 'any'.
_REQUIRE_EMBEDDER = """
    CREATE FUNCTION require_embedder() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
    DECLARE
        stored text;
    BEGIN
        SELECT embedder INTO stored FROM "{schema}".skill WHERE reembedding IS NOT NULL;
        IF FOUND AND current_setting('role') LIKE 'forge%' AND current_setting('role') <> 'forge_admin'
                 AND coalesce(current_setting('forge.embedder', true), '') NOT IN (stored, 'any') THEN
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
