"""Beside each fact, what search needs of it and when upkeep must look at it. Both are derived."""

from alembic import op

revision = "0003"
down_revision = "0002"

# Whoever changes a fact without them, such as a process of an older version, leaves them to be made again.
_UNPACK = """
    CREATE FUNCTION unpack_fact() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog AS $function$
    BEGIN
        NEW.packed = NULL;
        NEW.due = 0;
        RETURN NEW;
    END $function$
"""


def upgrade() -> None:
    # `due` is in seconds since 1970, so the facts that are already here are due at once. Null is never.
    op.execute("ALTER TABLE facts ADD packed bytea, ADD due double precision DEFAULT 0")
    op.execute("ALTER TABLE facts ALTER packed SET STORAGE MAIN")
    op.execute("CREATE INDEX facts_due ON facts (due) WHERE due IS NOT NULL")
    # The retention rules that the user's `due` times allow for.
    op.execute("ALTER TABLE fact_users ADD retention text NOT NULL DEFAULT '[]'")
    op.execute(_UNPACK)
    op.execute(
        """CREATE TRIGGER unpack_fact BEFORE UPDATE OF body, embedding ON facts
           FOR EACH ROW WHEN (NEW.packed = OLD.packed) EXECUTE FUNCTION unpack_fact()"""
    )


def downgrade() -> None:
    op.execute("DROP TRIGGER unpack_fact ON facts")
    op.execute("DROP FUNCTION unpack_fact")
    op.execute("ALTER TABLE fact_users DROP retention")
    op.execute("ALTER TABLE facts DROP packed, DROP due")
