"""The synopses of widely shared lessons, and the last dream that may have read a new title."""

from alembic import op

revision = "0009"
down_revision = "0008"

# Only shared lessons have one. It holds while `position` is the lesson's, or null if that has no row yet.
_SYNOPSES = "CREATE TABLE synopses (lesson_id text PRIMARY KEY, position bigint, body json NOT NULL)"


def upgrade() -> None:
    op.execute(_SYNOPSES)
    op.execute("ALTER TABLE skill ADD renamed_in integer NOT NULL DEFAULT 0")


def downgrade() -> None:
    op.execute("DROP TABLE synopses")
    op.execute("ALTER TABLE skill DROP renamed_in")
