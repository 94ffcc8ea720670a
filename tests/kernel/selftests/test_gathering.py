import subprocess

from testwright.environments.toolchain import HOST
from testwright.kernel.execute.machine import Userland
from testwright.kernel.selftests import gather
from testwright.kernel.selftests.choosing import ROOT, candidates
from testwright.kernel.selftests.entries import entries_of
from testwright.kernel.selftests.running import files_of

TOY = """\
static int spin(void) { return 0; }
static int halt(void) { return 1; }
static long toy_ioctl(int command)
{
	switch (command) {
	case TOY_SPIN:
	case TOY_WHIRL:
		return spin();
	case TOY_HALT:
		return halt();
	}
}
SYSCALL_DEFINE1(toy_start, int, how) { return spin(); }
SYSCALL_DEFINE0(toy_stop) { return halt(); }
"""
MAIN = "#include <linux/toy.h>\nint main(void) { return TOY_ANSWER; }\n"


def folder(name, makefile="", **files):
    files = {file.replace("_c", ".c").replace("_sh", ".sh"): text for file, text in files.items()}
    files["Makefile"] = f"{makefile}\ninclude ../lib.mk\n"
    return {f"{ROOT}{name}/{file}": text for file, text in files.items()}


def test_only_the_calls_and_commands_that_lead_to_a_function_are_near():
    near, far = entries_of(TOY, ["spin"])
    assert (near, far) == ({"toy_start", "TOY_SPIN", "TOY_WHIRL"}, {"toy_stop", "TOY_HALT"})


def test_selftests_are_found_by_name_maintainer_and_system_call(builder, tree_of):
    snapshot = tree_of(
        {
            "kernel/toy.c": TOY,
            "kernel/gears.c": "",
            "kernel/other.c": "",
            "MAINTAINERS": f"GEARS\nF:\tkernel/gears.c\nF:\t{ROOT}clockwork/\n",
        }
        | folder("toy", plain_c="", starts_c="syscall(__NR_toy_start);", stress_c="")
        | folder("elsewhere", uses_c="ioctl(fd, TOY_SPIN);", stops_c="toy_stop();")
        | folder("clockwork", ticks_c="")
        | folder("lkdtm", crash_c="toy_start();")
    )

    def names(*files):
        return [each.name for each in candidates(builder.source(snapshot), files, ["spin"])]

    assert names("kernel/toy.c") == ["toy:starts", "toy:plain", "elsewhere:uses"]
    assert names("kernel/gears.c") == ["clockwork:ticks"]
    assert names("kernel/other.c") == []
    assert names("kernel/other.c", f"{ROOT}lkdtm/crash.c") == ["lkdtm:crash"]


def test_selftests_are_built_once_and_against_the_trees_headers(
    builder, tree_of, progress, tmp_path
):
    def status(snapshot):
        gathered = gather(builder, snapshot, ["kernel/toy.c"], [], [])
        [test] = gathered.tests
        assert ["toy:broken" in note and "absent.h" in note for note in gathered.notes] == [True]
        (tmp_path / "test").write_bytes(builder.context.artifacts.get(test.files[test.path]))
        (tmp_path / "test").chmod(0o755)
        return subprocess.run([tmp_path / "test"]).returncode

    files = folder(
        "toy",
        "TEST_GEN_PROGS := good broken",
        good_c=MAIN,
        broken_c="#include <absent.h>\n",
        unlisted_c=MAIN,
    )
    assert status(tree_of(files | {"kernel/toy.c": ""})) == 0
    progress.clear()
    assert status(tree_of({"kernel/toy.c": "int changed;\n"})) == 0
    assert progress == []
    assert status(tree_of({"include/uapi/linux/toy.h": "#define TOY_ANSWER 42\n"})) == 42


def test_a_script_brings_what_it_names(builder, tree_of):
    files = folder(
        "toy",
        "TEST_PROGS := run.sh\nTEST_GEN_FILES := helper idle",
        run_sh='#!/bin/bash\n. "$here/../kselftest/common.sh"\n',
        helper_c=MAIN,
        idle_c=MAIN,
    )
    snapshot = tree_of(files | {f"{ROOT}kselftest/common.sh": "./helper\n"})
    [test] = gather(builder, snapshot, [f"{ROOT}toy/run.sh"], [], []).tests
    assert test.origin == "patch"
    assert "/bin/bash" in files_of(builder.context, Userland(), test, HOST)
    assert {path.removeprefix("/selftests/") for path in test.files} == {
        "toy/run.sh",
        "toy/helper",
        "kselftest/common.sh",
    }
