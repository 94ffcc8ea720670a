import pytest

from testwright.errors import UsageError
from testwright.kernel.build.recipe import BuildOptions


@pytest.mark.parametrize("argument", ["clean", "-k", "O=/elsewhere", "ARCH=arm64", "M=drivers"])
def test_make_arguments_that_would_move_the_build_are_refused(argument):
    with pytest.raises(UsageError, match="--make-arg"):
        BuildOptions(make_arguments=(argument,)).check()


def test_a_toolchain_is_shown_to_the_sandbox_from_above_its_programs(tmp_path):
    (tmp_path / "bin").mkdir()
    options = BuildOptions(make_arguments=("W=1", f"CROSS_COMPILE={tmp_path}/bin/x86_64-linux-"))
    assert options.toolchain_folders == [tmp_path]
