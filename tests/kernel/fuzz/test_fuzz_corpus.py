import contextlib
import sqlite3
from pathlib import Path

import pytest

from testwright.config import Settings
from testwright.store import corpus
from testwright.store.corpus import CorpusStore, Stored
from testwright.store.home import Home
from testwright.store.runs import RunStore

ONE, TWO, THREE = (Stored(f"close({number})", "/scratch/default") for number in range(3))


@pytest.fixture
def engine(either_database):
    with RunStore(Home.of(Settings())) as store:
        yield store.engine


def test_programs_are_kept_by_file_and_architecture_and_outlast_their_campaign(engine):
    store = CorpusStore(engine, "x86_64")
    store.save("a/1", "first", {ONE: ["a.c", "b.c"]})
    store.save("a/1", "second", {TWO: ["b.c"]})
    assert store.progress("a/1") == "second"
    store.forget("a/1")
    assert store.progress("a/1") is None
    assert store.programs(["a.c"], 9) == [ONE] and store.programs(["a.c", "b.c"], 9) == [TWO, ONE]
    assert CorpusStore(engine, "arm64").programs(["a.c"], 9) == []


def test_a_full_corpus_drops_what_has_been_of_no_use_for_longest(engine, monkeypatch):
    monkeypatch.setattr(corpus, "MOST_A_FILE", 2)
    store = CorpusStore(engine, "x86_64")
    store.save("a/1", "", {TWO: ["b.c"]})
    for program in (ONE, TWO, ONE, THREE):
        store.save("a/1", "", {program: ["a.c"]})
    assert store.programs(["a.c"], 9) == [THREE, ONE] and store.programs(["b.c"], 9) == [TWO]


def test_an_older_database_opens_whole_and_takes_a_corpus(private_home):
    home = Home(private_home)
    dump = Path(__file__).parents[2] / "store" / "database-0001.sql"
    with contextlib.closing(sqlite3.connect(home.database)) as connection:
        connection.executescript(dump.read_text())
    with RunStore(home) as store:
        CorpusStore(store.engine, "x86_64").save("abc/1", "", {ONE: ["a.c"]})
        assert store.newest_with_finding("f00d").prompt == "a check"
        assert CorpusStore(store.engine, "x86_64").programs(["a.c"], 9) == [ONE]
