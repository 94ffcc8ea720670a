"""Databases as earlier releases left them."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from testwright.config import Settings
from testwright.store import database
from testwright.store.tokens import TokenStore


def old_database_with_a_token(home, revision):
    """Returns the token, which is named `ci`."""
    url = Settings().database_url.get_secret_value().replace(":", "+psycopg:", 1)
    old = sa.create_engine(url or f"sqlite:///{home.database}")
    with old.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(database.MIGRATIONS))
        command.upgrade(config, revision)
    token = TokenStore(old).create("ci", "viewer").token
    old.dispose()
    return token
