"""Alembic's entry point. `open_store` hands it a connection inside a transaction."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="subagents_schema"
)
context.run_migrations()
