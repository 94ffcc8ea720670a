from pathlib import Path

import pytest

pytestmark = pytest.mark.kernel

# A busy machine must not turn these into tests of its speed. The search still ends early.
AMPLE = ["--budget", "600"]


def only(result, **wanted):
    (finding,) = [each for each in result["findings"] if wanted.items() <= each.items()]
    return finding


def assert_reproduced(finding):
    base, head = (
        Path(finding["evidence"][f"reproducer-{side}.log"]).read_text() for side in ("base", "head")
    )
    assert "\nok 1 " in base and "\nok 1 " not in head


@pytest.fixture(scope="module")
def mixed(product):
    return product.check("sethostname", "eventfd-write", "wrong-errno", "leak", flags=AMPLE)


def test_a_boundary_behind_a_system_call_is_found_and_minimised(mixed):
    finding = only(mixed, function="sys_sethostname")
    assert (finding["kind"], finding["base"], finding["head"]) == ("behaviour", "0", "-EINVAL")
    assert finding["input"].startswith("sethostname(") and "\n" not in finding["input"]
    assert_reproduced(finding)


def test_a_handler_in_an_operation_table_is_reached(mixed):
    finding = only(mixed, function="eventfd_write")
    assert finding["base"] == "-EINVAL" and len(finding["input"].splitlines()) == 2
    assert_reproduced(finding)


def test_the_answer_to_a_failed_allocation_is_compared(mixed):
    finding = only(mixed, function="do_eventfd")
    assert (finding["base"], finding["head"]) == ("-ENOMEM", "-EBUSY")
    assert_reproduced(finding)


def test_property_11_allocations_fail_and_timing_varies_unasked(mixed):
    assert mixed["search"]["faults"]["slab"] and mixed["search"]["schedules"]


def test_property_12_a_leak_is_a_regression(mixed):
    finding = only(mixed, kind="leak")
    assert (mixed["verdict"], finding["file"]) == ("regression", "ipc/msgutil.c")
    assert "unreferenced object" in finding["detail"]
    assert_reproduced(finding)


def test_property_14_a_crash_under_a_fault_comes_with_a_test_that_repeats_it(product):
    result = product.check("eventfd-alloc", flags=[*AMPLE, "--seed", "5"])
    finding = only(result, kind="crash", function="do_eventfd", seed=5)
    assert "allocation 1 of eventfd" in finding["title"]
    replay = ["kernel", "run", product.tree, "--finding", finding["id"]]
    head, base = product.run(*replay), product.run(*replay, "--on", "base")
    assert (head.returncode, base.returncode) == (125, 0)
    assert "do_eventfd" in head.stderr and "\nok 1 " in base.stdout


def test_property_13_a_race_is_rerun_under_other_schedules(product):
    result = product.check("race", flags=AMPLE)
    finding = only(result, verdict="regression", function="timerfd_setup_cancel")
    assert 0 < finding["repeat_rate"] <= 1 and "thread 2: timerfd_settime(" in finding["input"]
    assert_reproduced(finding)


def test_property_11_a_write_that_an_io_error_loses_is_reported(product):
    result = product.check("lost-write", flags=["--budget", "150"])
    assert result["search"]["faults"]["io"]
    finding = only(result, kind="corruption")
    assert "block request" in finding["title"] and "fsync" in finding["title"]
    assert_reproduced(finding)


def test_property_3_a_new_call_gets_each_class_of_input_and_a_rewrite_passes(product):
    result = product.check("new-syscall-body", "syscall-same", flags=AMPLE)
    assert (result["verdict"], result["reasons"], result["search"]["ran_out"]) == (
        "pass",
        [],
        False,
    )
    tests = [
        each for each in result["tests"]["results"] if each["function"] == "sys_lsm_list_modules"
    ]
    assert {each["input_class"] for each in tests} == {"ordinary", "boundary", "error"}
    assert {each["base"] for each in tests} == {"absent"}


def test_stress_takes_a_function_of_the_tree_as_it_is(product, tmp_path):
    target = ["--target", "fs/eventfd.c:do_eventfd", "--inject", "slab", "--budget", "10"]
    result = product.result("kernel", "stress", product.tree, *target, "--json", "--out", tmp_path)
    assert result["findings"] == [] and result["coverage"]["changed_lines_run"] == 1
    assert result["search"]["faults"].keys() == {"slab"} and not result["search"]["schedules"]
    assert "eventfd" in Path(result["suite"][0]).read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target", "fs/nothing.c"], "names no C file"),
        (["--target", "fs/eventfd.c:nothing"], "defines no function nothing"),
        (["--target", "fs/eventfd.c", "--budget", "nan"], "--budget"),
        (["--target", "fs/eventfd.c", "--cpus", "1"], "--cpus"),
        (["--target", "fs/eventfd.c", "--base", "HEAD"], "as it is"),
    ],
)
def test_stress_refuses_bad_input_in_one_line(product, flags, cause):
    done = product.run("kernel", "stress", product.tree, *flags)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1) and cause in done.stderr
