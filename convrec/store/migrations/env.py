"""Alembic runs this, on the connection that the store hands it."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="convrec_version", transactional_ddl=True
)
context.run_migrations()
