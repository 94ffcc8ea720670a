"""Consoles of Linux 6.12 in arm64 and riscv64 guests, crashed on purpose by LKDTM."""

from pathlib import Path

import pytest

from testwright.kernel.crashes import find_crashes

LOGS = Path(__file__).parents[1] / "logs"
RECORDED = {
    "exception": ("null-deref", "lkdtm_EXCEPTION"),
    "exec-null": ("null-deref", "execute_location"),
    "refcount-inc-zero": ("refcount", "lkdtm_REFCOUNT_INC_ZERO"),
    "write-after-free": ("use-after-free", "lkdtm_WRITE_AFTER_FREE"),
    "panic": ("panic", "lkdtm_do_action"),  # the log does not name the caller of panic()
}


def only_crash(architecture, name):
    (crash,) = find_crashes((LOGS / architecture / f"lkdtm-{name}.log").read_text())
    return crash


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.parametrize("architecture", ["arm64", "riscv64"])
def test_a_foreign_crash_has_its_kind_and_function(architecture, name):
    crash = only_crash(architecture, name)
    assert (crash.architecture, crash.kind, crash.function) == (architecture, *RECORDED[name])


def test_a_panic_loses_the_functions_that_only_follow_its_callers_and_keeps_its_signature():
    crash = only_crash("arm64", "panic")
    assert crash.frames[:2] == ["lkdtm_do_action", "direct_entry"]
    assert crash.signature == crash.coarse_signature == "panic|panic: dumptest|add_taint"
