"""What a dream needs to read only what is new."""

from alembic import op

revision = "0004"
down_revision = "0003"

# A client that was running before the upgrade keeps no workings, so its pass would leave them stale.
_VOID_WORKINGS = """
    CREATE FUNCTION void_workings() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        EXECUTE 'UPDATE ' || quote_ident(TG_TABLE_SCHEMA)
            || '.lessons SET workings = NULL WHERE workings IS NOT NULL';
        RETURN NULL;
    END $$
"""


def upgrade() -> None:
    # Both only save work. Where one is null a pass reads the attempts, and the next dream fills them in.
    op.execute("ALTER TABLE ticks ADD keys text[]")
    op.execute("ALTER TABLE lessons ADD workings json")
    op.execute("CREATE INDEX ticks_by_item ON ticks (item_key, at)")
    op.execute("CREATE INDEX ticks_by_target ON ticks (target, at)")
    op.execute("DROP INDEX ticks_item_key_idx")
    op.execute(_VOID_WORKINGS)
    op.execute(
        """CREATE TRIGGER void_workings AFTER INSERT ON dreams
           WHEN (current_setting('forge.keeps_workings', true) IS DISTINCT FROM 'on')
           EXECUTE FUNCTION void_workings()"""
    )


def downgrade() -> None:
    op.execute("DROP FUNCTION void_workings CASCADE")
    op.execute("CREATE INDEX ticks_item_key_idx ON ticks (item_key)")
    op.execute("DROP INDEX ticks_by_item, ticks_by_target")
    op.execute("ALTER TABLE lessons DROP workings")
    op.execute("ALTER TABLE ticks DROP keys")
