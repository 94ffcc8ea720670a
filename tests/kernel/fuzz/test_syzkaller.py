"""Against a stand-in that logs and stores as syz-manager does. The sandbox is the real one."""

import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from testwright import process
from testwright.config import Settings
from testwright.errors import InfrastructureError, UsageError
from testwright.kernel.build.builder import Kernel
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.fuzz.record import Logbook
from testwright.kernel.fuzz.syzkaller import campaign
from testwright.kernel.fuzz.syzkaller.config import Focus, calls_for, manager_config
from testwright.kernel.fuzz.syzkaller.crashes import C_FILE, read_crashes
from testwright.kernel.fuzz.syzkaller.installation import installation
from testwright.store.home import Home
from testwright.store.runs import RunStore
from testwright.tool import Context

FOCUS = Focus(("msgsnd", "brand_new"), ("alloc_msg",), ("ipc/msg-util.c",))
REPORT = """\
------------[ cut here ]------------
WARNING: CPU: 0 PID: 41 at ipc/msgutil.c:7 load_msg+0x10/0x20 ipc/msgutil.c:7
Call Trace:
 do_msgsnd+0x1/0x2 ipc/msg.c:9
---[ end trace 0000000000000000 ]---
"""
FATAL = "echo '2025/01/02 03:04:05 [FATAL] {}' >&2; exit 1"
BEAT = "echo '2025/01/02 03:04:05 corpus=9 corpus [change]=4 exec total=1234 (61/sec) ' >&2"
CRASH = (
    f"mkdir -p crashes/a; echo WARNING > crashes/a/description; echo '{REPORT}' > crashes/a/log0"
)
STAY = "exec sleep 600"


class Lab:
    def __init__(self, root, home, engine):
        self.root, self.home, self.engine = root, home, engine
        self.others = set(process._running)
        for name in ("syz-manager", "linux_amd64/syz-executor", "linux_amd64/syz-execprog"):
            (root / "bin" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "bin" / name).touch(0o755)
        (root / "disk.img").touch()
        (root / "key").touch(0o600)
        self.paths = {
            "syzkaller": str(root),
            "syzkaller_image": f"{root}/disk.img",
            "syzkaller_ssh_key": f"{root}/key",
        }

    def supervise(self, *lines, budget=0.1, fail_fast=False, progress=print, **settings):
        (self.root / "bin/syz-manager").write_text("\n".join(["#!/bin/sh", *lines, ""]))
        home, chosen = self.home, Settings(**self.paths, **settings)
        context = Context("r", chosen, home.artifacts, home.cache, progress, database=self.engine)
        self.logbook = Logbook(
            SimpleNamespace(context=context, options=BuildOptions()), "syzkaller"
        )
        kernel = Kernel(self.root / "bin")
        return campaign.supervise(context, kernel, FOCUS, self.logbook, budget, fail_fast=fail_fast)

    def file(self, name):
        (found,) = self.home.cache.root.glob(f"syzkaller/*/{name}")
        return found.read_text()


@pytest.fixture
def lab(tmp_path, private_home, monkeypatch):
    monkeypatch.setattr(campaign, "ROUND_SECONDS", 0.1)
    monkeypatch.setattr(campaign, "_SECONDS_A_LOOK", 0.1)
    home = Home(private_home)
    with RunStore(home) as store:
        yield Lab(tmp_path, home, store.engine)


def test_the_configuration_stays_on_this_machine_and_aims_at_the_change(lab):
    found, kernel = installation(Settings(**lab.paths)), Kernel(Path("/kernel"))
    config = manager_config(found, kernel, Path("/work"), FOCUS, "tcg")
    assert config["http"] == config["rpc"] == "127.0.0.1:0"
    assert not re.search("dashboard|hub|email|kvm", json.dumps([*config, config["vm"]]))
    assert config["vm"]["qemu_args"].startswith("-accel tcg")
    functions, files, rest = config["experimental"]["focus_areas"]
    symbols = ["alloc_msg", "alloc_msg.isra.0", "alloc_msgs", "realloc_msg"]
    assert [s for s in symbols if re.search(functions["filter"]["functions"][0], s)] == symbols[:2]
    paths = ["ipc/msg-util.c", "/linux/ipc/msg-util.c", "tipc/msg-util.c", "ipc/msg-utilxc"]
    assert [each for each in paths if re.search(files["filter"]["files"][0], each)] == paths[:2]
    assert rest == {"weight": 1}


def test_calls_come_with_what_makes_their_descriptors():
    assert calls_for([], packets=False) == ()
    assert {"ioctl", "openat", "syz_open_dev"} <= {*calls_for(["ioctl"], packets=False)}
    assert "syz_emit_ethernet" in calls_for([], packets=True)


def test_what_is_missing_is_named(lab):
    with pytest.raises(UsageError, match="needs the setting syzkaller_image"):
        installation(Settings(syzkaller=str(lab.root)))
    (lab.root / "key").chmod(0o644)
    with pytest.raises(UsageError, match="others can read"):
        installation(Settings(**lab.paths))
    (lab.root / "bin/linux_amd64/syz-executor").unlink()
    with pytest.raises(UsageError, match="syz-executor is not a file"):
        installation(Settings(**lab.paths))


def test_the_budget_ends_a_manager_that_has_only_a_loopback(lab):
    assert lab.supervise("cat /proc/net/dev > links", CRASH, BEAT, STAY) == ""
    fuzzing = lab.logbook.progress.summary()
    assert (fuzzing.programs, [each.title for each in fuzzing.crashes]) == (
        1234,
        ["WARNING in load_msg"],
    )
    assert "lo:" in lab.file("links") and "eth" not in lab.file("links")
    assert process._running <= lab.others


def test_a_call_or_function_that_syzkaller_does_not_know_is_left_out(lab):
    unknown, inlined = (
        "unknown enabled syscall: brand_new",
        "some filters don'\"'\"'t match anything",
    )
    lab.supervise(
        f'if grep -q brand_new "$2"; then {FATAL.format(unknown)}; fi',
        f'if grep -q alloc_msg "$2"; then {FATAL.format(inlined)}; fi',
        *(BEAT, STAY),
    )
    config = json.loads(lab.file("manager.cfg"))
    areas = [each.get("name") for each in config["experimental"]["focus_areas"]]
    assert (config["enable_syscalls"], areas) == (["msgsnd"], ["files", None])


def test_a_manager_that_dies_is_an_error_unless_it_found_something(lab):
    with pytest.raises(InfrastructureError, match=r"syz-manager ended: \[FATAL\] no room"):
        lab.supervise(BEAT, FATAL.format("no room"), budget=9999)
    assert "no room" in lab.supervise(CRASH, BEAT, FATAL.format("no room"), budget=9999)


def test_guests_that_never_answer_are_an_error(lab):
    with pytest.raises(InfrastructureError, match="no guest of syz-manager answered"):
        lab.supervise(STAY, boot_timeout=0.01)


def test_a_cancelled_campaign_ends_its_manager_and_resumes_with_its_crashes(lab):
    with process.scope() as scope, pytest.raises(process.Interrupted):
        stop = lambda text: text.startswith("syzkaller:") and scope.stop()  # noqa: E731
        lab.supervise(CRASH, BEAT, STAY, budget=9999, progress=stop)
    assert process._running <= lab.others
    lab.supervise("echo main > crashes/a/repro.cprog", BEAT, STAY, budget=9999, fail_fast=True)
    (sighting,) = lab.logbook.progress.sightings.values()
    assert sighting.files[C_FILE] == "main\n" and lab.logbook.progress.fuzzing.programs >= 1234


def test_a_crash_that_was_read_half_written_counts_once(lab):
    def finish(text):
        if text.startswith("syzkaller:"):
            (folder,) = lab.home.cache.root.glob("syzkaller/*/crashes/a")
            (folder / "log0").write_text(REPORT)
            (folder / "repro.cprog").write_text("main")

    begun = CRASH.partition("; echo '")[0]
    lab.supervise(begun, BEAT, STAY, budget=9999, fail_fast=True, progress=finish)
    crashes = lab.logbook.progress.summary().crashes
    assert [each.title for each in crashes] == ["WARNING in load_msg"]


def test_links_that_a_manager_leaves_are_not_written_through(lab):
    (precious := lab.root / "precious").write_text("mine")
    lab.supervise(BEAT, STAY)
    for file in list(lab.home.cache.root.glob("syzkaller/*/manager.*")):
        file.unlink()
        file.symlink_to(precious)
    lab.supervise(CRASH, BEAT, FATAL.format("no room"), budget=9999)
    assert precious.read_text() == "mine"


def test_crashes_are_imported_and_grouped_by_our_own_signature(tmp_path):
    folders = {
        "a": {"description": "WARNING in load_msg", "report0": REPORT, "log0": "x", "log1": "x"},
        "b": {"description": "WARNING in do_msgsnd", "log0": REPORT, "repro.cprog": "int main;"}
        | {"repro.prog": "# {Threaded:false}\nr0 = msgget(0x0, 0x0)\n"},
        "c": {"description": "SYZFAIL: tun: read failed", "log0": "x"},
        "d": {"description": "no output from test machine", "log0": "silence"},
        "e": {"description": "lost connection to test machine"},
    }
    for name, files in folders.items():
        (tmp_path / "crashes" / name).mkdir(parents=True)
        for file, text in files.items():
            (tmp_path / "crashes" / name / file).write_text(text)
    (tmp_path / "crashes/e/log0").symlink_to(sys.executable)
    warning, silence, lost = read_crashes(tmp_path).values()
    assert (warning.times, warning.program) == (3, "r0 = msgget(0x0, 0x0)")
    assert warning.files[C_FILE] == "int main;" and warning.fault.crash.function == "load_msg"
    assert (silence.fault.hang, silence.fault.console) == (True, "silence")
    assert (lost.fault.title, lost.fault.console) == ("lost connection to test machine", "")
