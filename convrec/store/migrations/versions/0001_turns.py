"""One row for each turn of each conversation."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "turns",
        sa.Column("bot", sa.String, nullable=False),
        sa.Column("channel", sa.String, nullable=False),
        sa.Column("conversation", sa.String, nullable=False),
        sa.Column("turn", sa.Integer, nullable=False),
        sa.Column("user", sa.String),
        sa.Column("message_id", sa.String),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("said", sa.Text, nullable=False),
        sa.Column("reply", sa.JSON, nullable=False),
        sa.Column("state", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("bot", "channel", "conversation", "turn", name="pk_turns"),
        sa.UniqueConstraint("bot", "channel", "conversation", "message_id", name="uq_turns_message"),
    )
