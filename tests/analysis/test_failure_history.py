from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from old_databases import old_database_with_a_token

from testwright.analysis.history import Source, remember, remember_tests
from testwright.config import Settings
from testwright.records.check import CheckResult, Reason, TestResult, Tests
from testwright.records.explanation import Symptom
from testwright.store.failures import FailureStore
from testwright.store.home import Home
from testwright.store.tokens import TokenStore

ENTRY = ["vfs_write", "ksys_write", "do_syscall_64", "entry_SYSCALL_64_after_hwframe"]


@pytest.fixture
def engine():
    engine = Home.of(Settings()).engine
    yield engine
    engine.dispose()


def symptom(function, *callers, kind="warning"):
    frames = ["memcpy", function, *callers, *ENTRY]
    title = f"{kind} in {function}"
    return Symptom(signature=title, kind=kind, title=title, function=function, frames=frames)


def see(engine, key, *symptoms, **more):
    return remember(engine, symptoms, Source(key, f"{key}.log"), **more)


def test_the_life_of_a_group(either_database, engine):
    store, one, other = FailureStore(engine), symptom("f"), symptom("g")
    first = see(engine, "a", one, other, one)
    assert [each.group.title for each in first] == [one.title, other.title, one.title]
    assert see(engine, "a", one, other, one) == first
    group = see(engine, "b", one, flaky=[one.signature])[0].group
    assert (group.sightings, group.flaky) == (2, True)
    assert first[0].group.first_seen == group.first_seen < group.last_seen

    for _ in range(2):
        store.resolve(group.group_id, "lock it", None)
    assert not see(engine, "b", one)[0].group.recurred
    assert store.latest(flaky=False, unresolved=True, limit=None) == [first[1].group]
    back = see(engine, "c", one)[0].group
    assert (back.recurred, back.flaky, back.resolution.note) == (True, True, "lock it")
    assert store.latest(flaky=True, unresolved=True, limit=None) == [back]
    store.resolve(group.group_id, "lock it", None)
    assert len(store.resolutions(group.group_id)) == 2
    assert not store.find(group.group_id[:5]).recurred

    odd = "\0\udce9" + "".join(map(chr, range(0x4E00, 0x5E00)))
    assert see(engine, odd, symptom(odd))[0].group.sightings == 1


def test_writers_at_once_neither_fail_nor_repeat(either_database, engine):
    symptoms = [symptom(f"f{number}") for number in range(20)]

    def write(number):
        group = see(engine, str(number // 2), *symptoms[:: (-1) ** number])[0].group
        FailureStore(engine).resolve(group.group_id, str(number), None)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    groups = FailureStore(engine).latest(flaky=False, unresolved=False, limit=None)
    assert [group.sightings for group in groups] == [4] * 20
    assert sum(len(FailureStore(engine).resolutions(each.group_id)) for each in groups) == 8


def test_only_distinctive_frames_make_groups_similar(engine):
    see(
        engine,
        "old",
        symptom("parse", kind="leak"),
        symptom("sibling", "load"),
        symptom("cousin", "x", "open_table", "mount_it"),
        symptom("remote", "y", "z", "mount_it"),
        symptom("stranger"),
    )
    (history,) = see(engine, "new", symptom("parse", "load", "open_table", "mount_it"))
    assert [(each.group.function, each.reason) for each in history.similar] == [
        ("parse", "another kind of failure in parse"),
        ("cousin", "both pass through open_table, mount_it"),
        ("sibling", "both pass through load"),
    ]
    assert see(engine, "new", symptom("alone"))[0].similar == []


def test_a_caller_that_very_many_groups_have_counts_for_nothing(engine):
    few = see(engine, "a", *(symptom(f"f{number}", "dispatch") for number in range(9)))
    assert {len(each.similar) for each in few} == {3}
    many = see(engine, "a", *(symptom(f"f{number}", "dispatch") for number in range(60)))
    assert not any(each.similar for each in many)


def test_a_cut_off_report_does_not_hide_a_later_trace(engine):
    whole = symptom("f", "caller")
    histories = see(engine, "a", whole.model_copy(update={"frames": []}), whole, symptom("caller"))
    assert [each.group.function for each in histories[0].similar] == ["caller"]


def test_repeats_cost_no_statements_and_none_reads_a_whole_table(engine):
    statements = []

    def note(connection, cursor, statement, parameters, context, many):
        statements.append((statement, parameters))

    sa.event.listen(engine, "before_cursor_execute", note)
    symptoms = [symptom("f", "caller"), symptom("g", "caller")]
    see(engine, "a", *symptoms)
    once = list(statements)
    assert len(see(engine, "b", *symptoms * 50_000)) == 100_000
    assert len(statements) == 2 * len(once)
    with engine.connect() as connection:
        steps = [
            row.detail
            for statement, parameters in once
            if statement.startswith(("SELECT", "UPDATE"))
            for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
        ]
    assert steps
    assert not [step for step in steps if step.startswith("SCAN")]


def check(engine, run_id, builds, *results, generated=False, reasons=()):
    """The titles of its flaky tests, and how often each has been seen."""
    common = {"suite": "s", "subsystem": "lib", "type": "unit", "generated": generated}
    tests = [TestResult(name=name, base=base, head=head, **common) for name, base, head in results]
    result = CheckResult(
        run_id=run_id, verdict="pass", tests=Tests.summarise(tests), reasons=reasons
    )
    sides = dict(zip(("base", "head"), builds, strict=True))
    groups = remember_tests(engine, result, sides, Source(run_id, "a change", run_id))
    assert all(group.flaky for group in groups)
    return {group.title: group.sightings for group in groups}


def test_a_test_that_passes_and_fails_on_one_build_is_flaky(either_database, engine):
    steady, title = ("steady", "pass", "pass"), "The test s.t is flaky"
    assert check(engine, "1", "AB", steady, ("t", "pass", "fail")) == {}
    for _ in range(2):
        assert check(engine, "2", "BC", steady, ("t", "pass", "pass")) == {title: 1}
    assert check(engine, "3", "BD", steady, ("t", "pass", "pass")) == {title: 1}
    assert check(engine, "4", "BD", steady, ("t", "fail", "pass")) == {title: 2}
    assert check(engine, "5", "XY", steady) == {}
    store = FailureStore(engine)
    (group,) = store.latest(flaky=True, unresolved=False, limit=None)
    store.resolve(group.group_id, "wait for the timer", None)
    assert check(engine, "6", "XY", ("t", "pass", "pass")) == {}


def test_what_a_change_explains_is_not_flaky(engine):
    for run_id, builds, base, head in [
        ("broken", "AB", "pass", "fail"),
        ("fixed", "BC", "fail", "pass"),
        ("skipped", "CB", "skip", "absent"),
    ]:
        assert check(engine, run_id, builds, ("t", base, head)) == {}
    assert check(engine, "generated", "AB", ("t", "fail", "pass"), generated=True) == {}
    assert check(engine, "namesakes", "AB", ("t", "pass", "pass"), ("t", "fail", "fail")) == {}


def test_a_suite_that_a_check_found_unstable_is_flaky(engine):
    reasons = [Reason(code="flaky", detail="", test="s"), Reason(code="flaky", detail="a call")]
    assert check(engine, "1", "AB", reasons=reasons) == {"The test s is flaky": 1}
    assert check(engine, "2", "CD", ("t", "pass", "pass")) == {"The test s is flaky": 1}


def test_a_database_from_before_the_history_opens_whole(either_database):
    home = Home.of(Settings())
    token = old_database_with_a_token(home, "0003")
    assert see(home.engine, "a", symptom("f"))[0].group.sightings == 1
    assert TokenStore(home.engine).find(token).name == "ci"
    home.engine.dispose()


def test_failures_of_other_kinds_behind_one_dispatcher_are_not_similar(engine):
    callers = "do_action", "dispatch"
    see(engine, "a", symptom("first", *callers, kind="warning"))
    (other_kind,) = see(engine, "b", symptom("second", *callers, kind="null-deref"))
    (same_kind,) = see(engine, "c", symptom("third", *callers, kind="warning"))
    assert not other_kind.similar
    assert [each.group.function for each in same_kind.similar] == ["first"]
