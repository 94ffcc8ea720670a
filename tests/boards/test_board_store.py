from concurrent.futures import ThreadPoolExecutor

import pytest
from old_databases import old_database_with_a_token

from testwright.config import Settings
from testwright.records.boards import BoardFacts
from testwright.store.boards import BoardStore
from testwright.store.home import Home
from testwright.store.tables import boards
from testwright.store.tokens import TokenStore

HOUR = 3600


def test_a_database_from_before_boards_opens_whole(either_database):
    home = Home.of(Settings())
    token = old_database_with_a_token(home, "0004")
    assert BoardStore(home.engine).note(BoardFacts(name="a")).state == "free"
    assert TokenStore(home.engine).find(token).name == "ci"
    home.engine.dispose()


@pytest.fixture
def engine(either_database):
    engine = Home.of(Settings()).engine
    yield engine
    engine.dispose()


@pytest.fixture
def store(engine):
    return BoardStore(engine)


def run_out(engine):
    with engine.begin() as connection:
        connection.execute(boards.update().values(lease_until=boards.c.lease_until - 2 * HOUR))


def test_of_many_who_ask_at_once_one_gets_the_board(store):
    with ThreadPoolExecutor(8) as pool:
        tokens = list(pool.map(lambda n: store.acquire("a", f"job {n}", HOUR), range(8)))
    (winner,) = (n for n, token in enumerate(tokens) if token)
    assert (store.find("a").state, store.find("a").reason) == ("busy", f"held by job {winner}")


def test_a_holder_whose_lease_ran_out_has_no_more_say(store, engine):
    old = store.acquire("a", "old", HOUR)
    assert store.renew("a", old, HOUR)
    run_out(engine)
    assert store.abandoned() == ["a"]
    assert not store.renew("a", old, HOUR)
    assert store.acquire("a", "new", HOUR)
    store.failed("a", old, "late")
    store.release("a", old)
    assert (store.find("a").reason, store.find("a").failures) == ("held by new", 0)
    assert store.abandoned() == []


def test_a_revoked_lease_keeps_others_out_until_it_runs_out(store, engine):
    token = store.acquire("a", "old", HOUR)
    assert 0 < store.revoke("a") <= HOUR + 1
    assert not store.renew("a", token, HOUR)
    assert not store.acquire("a", "new", HOUR)
    run_out(engine)
    assert store.acquire("a", "new", HOUR)


def test_only_three_failures_in_a_row_quarantine_a_board(store):
    store.note(BoardFacts(name="a", bootloader="grub"))
    token = store.acquire("a", "job", HOUR)
    for worked in (False, False, True, False, False):
        store.provisioned("a", token) if worked else store.failed("a", token, "no prompt")
        assert store.find("a").state == "busy"
    store.failed("a", token, "wrong \0kernel")
    store.release("a", token)
    (seen,) = store.all()
    assert (seen.state, seen.bootloader, seen.failures) == ("quarantined", "grub", 3)
    assert seen.reason.endswith("wrong ?kernel")
    assert not store.acquire("a", "job", HOUR)
    store.restore("a")
    assert store.acquire("a", "job", HOUR)
