"""A supersession's successor and reason, the evidence for notes, a skill's options, an attempt's packets."""

from alembic import op

revision = "0007"
down_revision = "0006"

# A table of its own: a client that is already running fails on a column that its journal does not have.
_TABLE = """
    CREATE TABLE supersessions (
        position bigint PRIMARY KEY REFERENCES journal ON DELETE CASCADE,
        successor text NOT NULL,
        successor_reason text NOT NULL
    );
    ALTER TABLE supersessions ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own_rows ON supersessions
        USING (EXISTS (SELECT FROM journal j WHERE j.position = supersessions.position))
"""

_FILL = r"""
    INSERT INTO "{schema}".supersessions
    SELECT position, part[1], part[2]
    FROM "{schema}".journal, regexp_match(why, '^replaced by (\S+) in .*\: (.*)$') part
    WHERE what = 'superseded' AND part IS NOT NULL
"""

# Earlier releases and their exports write only the sentence, and an erasure blanks it. The trigger is
# deferred, so that a writer that has the columns comes first.
_TRIGGER = """
    CREATE FUNCTION follow_journal() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        DELETE FROM "{schema}".supersessions WHERE position = NEW.position AND TG_OP = 'UPDATE';
        {fill} AND position = NEW.position ON CONFLICT DO NOTHING;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER follow_journal AFTER INSERT OR UPDATE OF why ON journal INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.what = 'superseded') EXECUTE FUNCTION follow_journal()
"""

# Digests alone, like `steps`. A write has no answer, and one row for each thing that it may change.
_NOTES = """
    CREATE TABLE accesses (
        attempt_id text NOT NULL REFERENCES attempts ON DELETE CASCADE,
        position integer NOT NULL,
        key text COLLATE "C" NOT NULL,
        answer text,
        subjects text[] NOT NULL,
        PRIMARY KEY (attempt_id, position, key)
    );
    CREATE INDEX ON accesses (key);
    CREATE TABLE options (name text PRIMARY KEY, value jsonb NOT NULL)
"""

_PACKETS = """
    ALTER TABLE attempts ADD earlier_packets text[] NOT NULL DEFAULT '{}';
    CREATE INDEX attempts_in_turn ON attempts (item_key, run_id, recorded_at)
"""


def upgrade() -> None:
    schema = op.get_context().version_table_schema
    fill = _FILL.format(schema=schema)
    for statement in (_TABLE, _TRIGGER.format(schema=schema, fill=fill), fill, _NOTES, _PACKETS):
        op.execute(statement)


def downgrade() -> None:
    # The evidence for notes goes. No release has this version, so the next dream of any reads everything.
    op.execute("UPDATE skill SET dream_version = -1 WHERE EXISTS (TABLE accesses) OR EXISTS (TABLE options)")
    op.execute("DROP FUNCTION follow_journal CASCADE")
    op.execute("DROP TABLE supersessions, accesses, options")
    op.execute("DROP INDEX attempts_in_turn")
    op.execute("ALTER TABLE attempts DROP earlier_packets")
