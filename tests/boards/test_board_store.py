import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from testwright.config import Settings
from testwright.records.boards import BoardFacts
from testwright.store import database
from testwright.store.boards import BoardStore
from testwright.store.home import Home
from testwright.store.tokens import TokenStore


def test_a_database_from_before_boards_opens_whole(either_database):
    home = Home.of(Settings())
    url = Settings().database_url.get_secret_value().replace(":", "+psycopg:", 1)
    old = sa.create_engine(url or f"sqlite:///{home.database}")
    with old.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(database.MIGRATIONS))
        command.upgrade(config, "0004")
    token = TokenStore(old).create("ci", "viewer").token
    old.dispose()
    assert BoardStore(home.engine).note(BoardFacts(name="a")).state == "free"
    assert TokenStore(home.engine).find(token).name == "ci"
    home.engine.dispose()
