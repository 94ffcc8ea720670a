import pytest

from testwright.config import Settings
from testwright.environments.toolchain import HOST
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.routes.constants import read_constants
from testwright.kernel.routes.graph import find_routes
from testwright.kernel.routes.signatures import read_signatures
from testwright.kernel.session import kernel_of_tree
from testwright.kernel.source import snapshot_of
from testwright.kernel.survey.units import built_units
from testwright.store.home import Home
from testwright.tool import Context

pytestmark = pytest.mark.kernel


@pytest.fixture(scope="module")
def built(kernel_home, linux_tree):
    settings, home = Settings(home=kernel_home), Home(kernel_home)
    context = Context("routes", settings, home.artifacts, home.cache, print)
    with Builder(context, BuildOptions()) as builder:
        recipe = kernel_of_tree(builder, snapshot_of(linux_tree, home.cache))
        with builder.objects_folder(recipe) as objects:
            files = list(built_units(objects, [], settings.sandbox))
        yield builder, recipe, files


def test_constants_are_filed_under_their_headers(built):
    builder, recipe, _ = built
    headers = ["linux/fs.h", "linux/fcntl.h", "linux/shm.h", "ipc/util.h", "linux/missing.h"]
    constants = read_constants(builder, recipe, headers)
    assert constants["linux/fs.h"]["FS_IOC_GETFLAGS"] == 0x80086601
    assert constants["linux/fcntl.h"]["AT_FDCWD"] == -100
    assert constants["linux/fcntl.h"]["O_CLOEXEC"] == 0o2000000
    assert constants["linux/shm.h"]["SHM_RDONLY"] == 0o10000
    assert constants["ipc/util.h"]["IPC_MSG_IDS"] == 1
    assert constants["include/uapi/linux/limits.h"]["PATH_MAX"] == 4096
    assert all(header in headers[:-1] or "/uapi/" in header for header in constants)


def test_signatures_of_the_default_kernel(built):
    builder, recipe, files = built
    signatures = read_signatures(builder.source(recipe.source), files, HOST.machine.kernel)
    assert (signatures["stat"].number, signatures["sched_yield"].number) == (4, 24)
    assert signatures["clone"].parameters[3].name == "child_tidptr"
    assert "socket" not in signatures


def test_routes_in_the_default_kernel(built):
    builder, recipe, files = built
    starts = [("fs/eventfd.c", "eventfd_write"), ("fs/pipe.c", "pipe_set_size")]
    routes = find_routes(builder.source(recipe.source), files, starts, HOST.machine.kernel)
    assert {"write", "fcntl"} <= routes.calls.keys()
    assert "eventfd2" in routes.makers
    assert ("fcntl", "F_SETPIPE_SZ") in routes.requests
    assert "/proc/sys/**/pipe-max-size" in routes.paths
