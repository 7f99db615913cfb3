"""The schema. Any change needs a migration in migrations/versions; a test compares the two."""

from sqlalchemy import (
    JSON,
    Column,
    DateTime,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

turns = Table(
    "turns",
    metadata,
    Column("bot", String, nullable=False),
    Column("channel", String, nullable=False),
    Column("conversation", String, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("user", String),
    Column("message_id", String),
    Column("time", DateTime, nullable=False),
    Column("request", JSON, nullable=False),
    Column("said", Text, nullable=False),
    Column("reply", JSON, nullable=False),
    Column("state", JSON, nullable=False),
    PrimaryKeyConstraint("bot", "channel", "conversation", "turn", name="pk_turns"),
    UniqueConstraint("bot", "channel", "conversation", "message_id", name="uq_turns_message"),
)
