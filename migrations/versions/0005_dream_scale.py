"""What a dream needs to read only what is new."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    # Both only save work. Where one is null a pass reads the attempts, and the next dream fills them in.
    op.execute("ALTER TABLE ticks ADD keys text[]")
    op.execute("ALTER TABLE lessons ADD workings json")
    op.execute("CREATE INDEX ticks_by_item ON ticks (item_key, at)")
    op.execute("CREATE INDEX ticks_by_target ON ticks (target, at)")
    op.execute("DROP INDEX ticks_item_key_idx")


def downgrade() -> None:
    op.execute("CREATE INDEX ticks_item_key_idx ON ticks (item_key)")
    op.execute("DROP INDEX ticks_by_item, ticks_by_target")
    op.execute("ALTER TABLE lessons DROP workings")
    op.execute("ALTER TABLE ticks DROP keys")
