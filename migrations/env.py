"""Alembic's entry point. `storage.schema.upgrade` supplies the connection and the transaction."""

from alembic import context

from storage.schema import VERSION_TABLE

# Alembic runs this file under the name env_py. Importing it, as tools do, must do nothing.
if __name__ == "env_py":
    context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
    context.run_migrations()
