"""Real arm64 and riscv64 kernels, which LKDTM can crash on request."""

import contextlib
import gzip
import io
import re
import socket
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from testwright.config import Settings
from testwright.environments import busybox
from testwright.environments.guest import BootFailure, GuestLost
from testwright.environments.memory_dumps import dump_in
from testwright.environments.programs import compiled
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.crashes import find_crashes
from testwright.kernel.execute.machine import Userland, booted
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.stage import staged
from testwright.kernel.selftests import GuestProgram, run_test
from testwright.kernel.session import kernel_of_tree
from testwright.kernel.source import snapshot_of
from testwright.records.platform import Platform
from testwright.store.home import Home
from testwright.tool import Context

pytestmark = pytest.mark.full

CRASH = "/sys/kernel/debug/provoke-crash/DIRECT"
PATIENCE = 120
UNAME = {"arm64": b"aarch64\n", "riscv64": b"riscv64\n"}
HELLO = '#include <stdio.h>\nint main(void) { fputs("ok 1 hello\\n", stderr); }\n'
MOUNTED = Scene(name="mounted", mounts=True, setup='mount -t tmpfs mounted "$FOLDER"')


@pytest.fixture(scope="module")
def context(kernel_home):
    home = Home(kernel_home)
    settings = Settings(home=kernel_home, accel="tcg")
    return Context("foreign", settings, home.artifacts, home.cache, print)


@pytest.fixture(scope="module", params=UNAME)
def kernel(request, context, linux_tree):
    options = BuildOptions(architecture=request.param, fragments=("CONFIG_LKDTM=y",))
    with Builder(context, options) as builder:
        recipe = kernel_of_tree(builder, snapshot_of(linux_tree, context.cache))
        yield builder.kernel(recipe, "the guest kernel")


@pytest.fixture(scope="module")
def hello(context, kernel, tmp_path_factory):
    """Linked dynamically."""
    source = tmp_path_factory.mktemp("hello") / "hello.c"
    source.write_text(HELLO)
    with compiled(context, [source], toolchain=kernel.toolchain, static=False) as program:
        yield program, "/work/hello"


@pytest.fixture(scope="module")
def stage(context, kernel, hello):
    scenes = [Scene(name="isa", devices=["ib700"]), MOUNTED]
    with staged(context, kernel, Userland(copies=[hello]), scenes) as stage:
        yield stage


@pytest.fixture
def guest(stage):
    stage.machine.reset()
    return stage.machine.guest


def provoke(guest, name, timeout=PATIENCE):
    with contextlib.suppress(GuestLost):
        list(guest.exchange(CRASH, [name.encode()], timeout=timeout))
    return guest.console()


def test_the_shell_and_a_dynamic_program_run(guest, kernel):
    done = guest.run(["sh", "-c", "uname -m; ./hello; exit 3"], timeout=PATIENCE)
    assert done == (3, UNAME[kernel.toolchain.architecture], b"ok 1 hello\n")
    assert not find_crashes(guest.boot_console)


def test_a_device_that_the_machine_lacks_is_a_reason_and_no_fault(stage):
    assert (stage.scenes, stage.faults) == ([MOUNTED], {})
    assert "'ib700' is not a valid device model" in stage.failed["isa"]


def test_nothing_survives_a_restore_and_timers_still_ring(guest):
    for _ in range(3):
        assert guest.run(["sh", "-c", "sleep 0.1; mkdir left"], timeout=PATIENCE).status == 0
        with pytest.raises(GuestLost, match="panicked"):
            guest.write_file(CRASH, b"PANIC")
        guest.restore()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("EXCEPTION", "null-deref"),
        ("WRITE_AFTER_FREE", "use-after-free"),
        ("WRITE_RO", "page-fault"),
        ("BUG", "bug"),
        ("WARNING", "warning"),
        ("ARRAY_BOUNDS", "ubsan"),
    ],
)
def test_a_crash_has_its_kind_function_and_callers(guest, kernel, name, kind):
    (crash,) = find_crashes(provoke(guest, name))
    assert (crash.kind, crash.function) == (kind, f"lkdtm_{name}")
    assert crash.architecture == kernel.toolchain.architecture
    callers = [frame for frame in crash.frames if not frame.startswith("lkdtm_")]
    assert callers[:4] == ["direct_entry", "full_proxy_write", "vfs_write", "ksys_write"]


@pytest.mark.parametrize("hang", ["LOOP", "HUNG_TASK", "HARDLOCKUP"])
def test_a_foreign_hang_is_located(guest, hang):
    replies = guest.exchange(CRASH, [b"nonsense", hang.encode()], timeout=3)
    with pytest.raises(GuestLost) as lost:
        list(replies)
    assert lost.value.why == "timeout"
    assert f"lkdtm_{hang}+" in lost.value.console
    if hang == "HARDLOCKUP":
        assert "vfs_write+" in lost.value.console.partition("read from outside")[2]


@pytest.mark.parametrize("command", ["reboot", "poweroff"])
def test_a_foreign_guest_that_ends_comes_back(guest, command):
    with pytest.raises(GuestLost) as lost:
        guest.run([command, "-f"], timeout=PATIENCE)
    assert lost.value.why == "exit"
    guest.restore()
    assert guest.run(["true"], timeout=PATIENCE).status == 0


def test_a_platform_is_what_was_asked_for_and_a_crash_keeps_its_memory(context, kernel, tmp_path):
    facts, blob = kernel.toolchain.machine, tmp_path / "board.dtb"
    machine = f"{facts.boards[0].machine},dumpdtb={blob}"
    dump = [facts.emulator, "-nodefaults", "-display", "none", "-smp", "2", "-m", "200"]
    cpu = facts.accelerators["tcg"].cpu + "".join(
        f",{feature}=off" for feature in facts.processor.unsaved_features
    )
    subprocess.run([*dump, "-M", machine, "-cpu", cpu], check=True, capture_output=True)
    tree = blob.read_bytes().replace(b"qemu,fw-cfg-mmio", b"mine,fw-cfg-mmio")
    platform = Platform(memory_mib=200, dtb=context.artifacts.put(tree), memory_dump=True)
    with booted(context, kernel, Userland(platform=platform)) as machine:
        guest = machine.guest
        assert guest.read_file("/sys/devices/system/cpu/online") == b"0-1\n"
        assert b"mine,fw-cfg-mmio" in guest.read_file("/sys/firmware/fdt")
        assert not dump_in(machine.state())
        keys = []
        for _ in range(2):
            guest.write_file("/work/mark", b"found in the dump")
            guest.write_file("/proc/sys/kernel/printk", b"1")
            assert not find_crashes(provoke(guest, "WARNING"))
            keys.append(dump_in(machine.state("\n".join(guest.kernel_log()))))
            machine.reset()
    core = gzip.decompress(context.artifacts.get(keys[0]))
    assert keys[0] == keys[1] and b"found in the dump" in core
    assert ELFFile(io.BytesIO(core))["e_machine"] == facts.elf_machine
    assert len(core) // 2**20 == 200

    without_port = context.artifacts.put(tree.replace(b"virtio,mmio", b"vendor,uart"))
    with (
        pytest.raises(BootFailure, match="no virtio,mmio node"),
        booted(context, kernel, Userland(platform=Platform(dtb=without_port))),
    ):
        pass


def test_without_busybox_tests_run_and_a_setup_says_why_not(context, kernel, hello, monkeypatch):
    monkeypatch.setattr(busybox, "SOURCE_FOLDERS", [])
    program = GuestProgram(name="hello", origin="user", path=hello[1], files={})
    with staged(context, kernel, Userland(copies=[hello]), [MOUNTED, Scene(name="bare")]) as stage:
        assert [scene.name for scene in stage.scenes] == ["bare"]
        assert "its setup needs a busybox" in stage.failed["mounted"]
        assert b"/scratch/default tmpfs" in stage.machine.guest.read_file("/proc/mounts")
        run = run_test(stage.machine, program, PATIENCE)
        assert run.passed and run.log == "ok 1 hello\n"


def test_a_debugger_stops_at_a_breakpoint(context, kernel):
    with kernel.image.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab")
        address = symbols.get_symbol_by_name("do_timer")[0]["st_value"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        booted(context, kernel, Userland(), port),
        socket.create_connection(("127.0.0.1", port), timeout=PATIENCE) as debugger,
    ):

        def ask(text):
            debugger.sendall(f"+${text}#{sum(text.encode()) % 256:02x}".encode())
            answer = b""
            while not (found := re.search(rb"\$(.*)#..", answer)):
                answer += debugger.recv(65536)
            return found[1].decode()

        assert ask(f"Z0,{address:x},4") == "OK"
        assert ask("c").startswith("T05")
        assert address.to_bytes(8, "little").hex() in ask("g")
