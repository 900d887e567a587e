"""What retention has yet to look at, and the synopses of widely shared lessons."""

from alembic import op

revision = "0008"
down_revision = "0007"

# By default, dropped text would wait for its space until a fifth of a table's rows were dead.
_VACUUM = ("autovacuum_vacuum_scale_factor", "toast.autovacuum_vacuum_scale_factor")
# Only shared lessons have one. It holds while `position` is the lesson's, or null if that has no row yet.
_SYNOPSES = "CREATE TABLE synopses (lesson_id text PRIMARY KEY, position bigint, body json NOT NULL)"


def upgrade() -> None:
    op.execute(_SYNOPSES)
    # The last dream that may have read a new title.
    op.execute("ALTER TABLE skill ADD renamed_in integer NOT NULL DEFAULT 0")
    op.execute("ALTER TABLE attempts ADD outputs_dropped_at timestamptz")
    op.execute(
        "CREATE INDEX attempts_with_outputs ON attempts (recorded_at) WHERE outputs_dropped_at IS NULL"
    )
    # No column: a client that is already running fails if the packets that it reads gain one.
    op.execute("CREATE INDEX packets_with_content ON packets (at) WHERE NOT served ? 'dropped_at'")
    for table in ("attempts", "packets"):
        op.execute(f"ALTER TABLE {table} SET ({', '.join(f'{name} = 0.02' for name in _VACUUM)})")


def downgrade() -> None:
    op.execute("DROP TABLE synopses")
    op.execute("ALTER TABLE skill DROP renamed_in")
    for table in ("attempts", "packets"):
        op.execute(f"ALTER TABLE {table} RESET ({', '.join(_VACUUM)})")
    op.execute("DROP INDEX attempts_with_outputs, packets_with_content")
    op.execute("ALTER TABLE attempts DROP outputs_dropped_at")
