import pytest

from testwright.config import Settings
from testwright.environments.guest import GuestLost
from testwright.kernel.build.builder import Kernel
from testwright.kernel.execute.machine import Userland
from testwright.kernel.scenes.scene import Disk, Scene
from testwright.kernel.scenes.stage import staged
from testwright.kernel.scenes.standalone import setup_script
from testwright.store.home import Home
from testwright.tool import Context

pytestmark = pytest.mark.kernel

PATIENCE = 120
GOOD = Scene(
    name="good",
    mounts=True,
    kernel_arguments=["scene.argument=1"],
    setup='mount -t tmpfs good "$FOLDER"\necho "it\'s set" >>"$FOLDER/log"',
)
SCENES = [
    Scene(name="broken", setup="echo >/half; echo why >&2; false; true"),
    Scene(name="dependent", include=["broken"]),
    Scene(name="warning", setup="echo WARNING >/sys/kernel/debug/provoke-crash/DIRECT"),
    Scene(name="unformatted", disk=Disk(size_mib=1, make=["mkfs.none"])),
    Scene(name="refused", devices=["e1000,vectors=1"]),
    GOOD,
]


@pytest.fixture(scope="module")
def context(kernel_home):
    settings = Settings(home=kernel_home, accel="tcg")
    return Context("stage", settings, None, Home(kernel_home).cache, print)


@pytest.fixture(scope="module")
def whole_stage(context, guest_kernel):
    def prepare(machine):
        machine.guest.write_file("/prepared", b"yes")

    kernel = Kernel(guest_kernel.parent)
    with staged(context, kernel, Userland(), SCENES, cpus=2, prepare=prepare) as stage:
        yield stage


@pytest.fixture
def guest(whole_stage):
    whole_stage.machine.reset()
    return whole_stage.machine.guest


def test_each_failed_scene_has_its_reason_and_leaves_nothing(whole_stage, guest):
    failed = whole_stage.failed
    assert whole_stage.scenes == [GOOD]
    assert failed["broken"] == "its setup failed: why"
    assert failed["dependent"] == "it includes broken: its setup failed: why"
    assert failed["unformatted"] == "mkfs.none is not installed"
    assert "vectors' not found" in failed["refused"]
    assert {name: fault.crash.kind for name, fault in whole_stage.faults.items()} == {
        "warning": "warning"
    }
    assert guest.read_file("/proc/sys/kernel/tainted") == b"0\n"
    with pytest.raises(FileNotFoundError):
        guest.read_file("/half")


def test_a_reset_comes_back_to_the_stage(whole_stage, guest):
    guest.write_file("/prepared", b"no")
    whole_stage.machine.reset()
    assert guest.read_file("/prepared") == b"yes"
    assert b"scene.argument=1" in guest.read_file("/proc/cmdline")


def test_the_script_is_safe_to_run_again(context, guest):
    script = setup_script(context, [GOOD]).encode()
    assert guest.run(["sh"], stdin=script, timeout=PATIENCE).status == 0
    assert guest.read_file("/scratch/good/log") == b"it's set\n"


def test_a_hang_on_the_second_processor_is_traced_and_undone(whole_stage, guest):
    guest.run(["sh", "-c", "taskset 2 sh -c 'while :; do :; done' &"], timeout=PATIENCE)
    with pytest.raises(GuestLost) as lost:
        guest.run(["sleep", "1000"], timeout=1)
    assert "NMI backtrace for cpu 1" in lost.value.console
    assert "CPU#1" in lost.value.state
    whole_stage.machine.reset()
    assert guest.run(["nproc"], timeout=PATIENCE).stdout == b"2\n"
