import pytest

from testwright.config import Settings
from testwright.environments.toolchain import HOST
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.execute.machine import Userland
from testwright.kernel.scenes.stage import staged
from testwright.kernel.selftests import gather, read_user_tests, run_test, with_tests
from testwright.kernel.selftests.program import WHOLE
from testwright.kernel.session import kernel_of_tree
from testwright.kernel.source import snapshot_of
from testwright.store.home import Home
from testwright.tool import Context


@pytest.mark.kernel
def test_the_trees_selftests_and_a_bash_script_run(kernel_home, linux_tree, tmp_path):
    home = Home(kernel_home)
    settings = Settings(home=kernel_home, accel="tcg")
    context = Context("selftests", settings, home.artifacts, home.cache, print)
    (tmp_path / "own.sh").write_text('#!/bin/bash\nn=(a b)\necho "not ok 1 ${n[1]}" >&2\nexit 4\n')
    with Builder(context, BuildOptions()) as builder:
        snapshot = snapshot_of(linux_tree, home.cache)
        own = read_user_tests([tmp_path / "own.sh"], context, HOST)
        tests = gather(builder, snapshot, ["fs/eventfd.c"], ["eventfd_read"], own).tests
        assert [test.name for test in tests] == ["own.sh", "filesystems/eventfd:eventfd_test"]
        kernel = builder.kernel(kernel_of_tree(builder, snapshot), "the kernel")
        with (
            with_tests(context, Userland(), tests, HOST) as userland,
            staged(context, kernel, userland, []) as stage,
        ):
            script, selftest = (run_test(stage.machine, test, 120) for test in tests)
    assert script.statuses == {"b": "fail", WHOLE: "skip"}
    assert selftest.passed
    assert selftest.statuses["global.eventfd_check_read"] == "pass"
