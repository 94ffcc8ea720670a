import contextlib
import dataclasses
import errno
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from testwright.environments import boot_plan
from testwright.environments.guest import OUTPUT_LIMIT, BootFailure, Guest, GuestLost
from testwright.environments.userland import Copy, build_initramfs
from testwright.errors import InfrastructureError, UsageError

pytestmark = pytest.mark.kernel

CRASH = "/sys/kernel/debug/provoke-crash/DIRECT"
PATIENCE = 120
OWNER = """
import sys, pathlib
from testwright.config import Settings
from testwright.environments.guest import Guest
from testwright.store.cache import FolderCache
from testwright.tool import Context
home, kernel, initramfs = map(pathlib.Path, sys.argv[1:])
Guest(Context("", Settings(), None, FolderCache(home), print), kernel, initramfs).start()
"""


@pytest.fixture(scope="module")
def files(guest_context, guest_kernel):
    with guest_context.cache.scratch() as folder:
        copies = [Copy.parse("/usr/bin/sha256sum:/tmp/")]
        build_initramfs(guest_context, folder / "initramfs", copies=copies)
        yield shutil.copyfile(guest_kernel, folder / "vmlinux"), folder / "initramfs"


@pytest.fixture(scope="module")
def booted(guest_context, files):
    with Guest(guest_context, *files) as guest:
        with ThreadPoolExecutor() as another_thread:
            another_thread.submit(guest.start).result()
        yield guest


@pytest.fixture
def guest(booted):
    booted.restore()
    return booted


def shell(guest, script, timeout=PATIENCE):
    return guest.run(["sh", "-c", script], timeout=timeout)


def emulators_under(parent):
    found = []
    for children in Path(f"/proc/{parent}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in children.read_text().split():
                if Path(f"/proc/{child}/comm").read_text().startswith("qemu"):
                    found.append(int(child))
                found += emulators_under(child)
    return found


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def standard_streams(*replacements):
    originals = [os.dup(number) for number in range(3)]
    try:
        for number, replacement in enumerate(replacements):
            os.dup2(replacement, number)
        yield
    finally:
        for number, original in enumerate(originals):
            os.dup2(original, number)
            os.close(original)


def test_boot_log_is_whole_and_not_repeated(guest):
    assert "Linux version" in guest.boot_console
    assert "as init process" in guest.boot_console
    assert "Linux version" not in guest.console() + "".join(guest.kernel_log())


def test_commands(guest):
    assert shell(guest, "pwd; echo error >&2; exit 3") == (3, b"/work\n", b"error\n")
    assert guest.run(["echo", "$HOME; *", ""], timeout=PATIENCE).stdout == b"$HOME; * \n"
    assert guest.run(["missing"], timeout=PATIENCE).status == 127
    assert guest.run(["/etc/passwd"], timeout=PATIENCE).status == 126
    assert shell(guest, "kill -9 $$").status == 137
    assert shell(guest, "sleep 1000 & echo left").stdout == b"left\n"
    assert guest.run(["/tmp/sha256sum"], timeout=PATIENCE).stdout.startswith(b"e3b0c442")
    assert shell(guest, "echo '---[ end Kernel panic - not syncing'; sleep 0.2").status == 0


def test_large_input_and_output(guest):
    data = bytes(range(256)) * 2000
    assert guest.run(["cat"], timeout=PATIENCE, stdin=data).stdout == data
    assert guest.run(["true"], timeout=PATIENCE, stdin=data).status == 0
    assert len(shell(guest, "dd if=/dev/zero bs=1M count=9").stdout) == OUTPUT_LIMIT


def test_files(guest):
    data = bytes(range(256)) * 2000
    guest.write_file("/tmp/file", data)
    assert guest.read_file("/tmp/file") == data
    assert b"WARNING" in guest.read_file(CRASH)
    with pytest.raises(FileNotFoundError):
        guest.read_file("/missing")
    with pytest.raises(OSError, match="No space"):
        guest.write_file("/dev/full", b"x")
    with pytest.raises(FileNotFoundError):
        list(guest.exchange("/missing", [b"x"], timeout=PATIENCE))
    assert guest.read_file("/tmp/file") == data


def test_nothing_survives_a_restore(guest):
    setting = "/proc/sys/kernel/hostname"
    before = guest.read_file(setting)
    guest.write_file(setting, b"changed")
    guest.write_file("/work/left", b"behind")
    with pytest.raises(GuestLost) as lost:
        guest.write_file(CRASH, b"EXCEPTION")
    assert lost.value.why == "panic"
    assert lost.value.console.count("BUG: kernel NULL pointer") == 1
    assert "end Kernel panic" in lost.value.console
    assert "RIP=" in lost.value.state
    with pytest.raises(GuestLost):
        guest.kernel_log()

    guest.restore()

    assert guest.read_file(setting) == before
    assert shell(guest, "ls /work").stdout == b""
    assert "BUG" not in guest.console() + "".join(guest.kernel_log())


def test_exchange_stops_at_a_report_and_the_kernel_goes_on(guest):
    requests = [b"nonsense", b"WARNING", b"PANIC"]
    refused, warned = guest.exchange(CRASH, requests, timeout=PATIENCE)
    assert (refused.errno, warned.errno) == (errno.EINVAL, 0)
    assert any(line.startswith("WARNING:") for line in warned.log)
    assert "end trace" in guest.console()
    assert set(warned.log) <= set(guest.kernel_log())
    assert not set(warned.log) & set(guest.kernel_log())


def test_exchange_shows_which_request_killed_the_guest(guest):
    replies = []
    with pytest.raises(GuestLost, match="panicked"):
        for reply in guest.exchange(CRASH, [b"nonsense"] * 50 + [b"PANIC"] * 2, timeout=PATIENCE):
            replies.append(reply)
    assert len(replies) == 50


def test_exchange_carries_much_both_ways_and_can_be_given_up(guest):
    requests = [bytes(65536)] * 200
    replies = guest.exchange("/dev/zero", requests[:30], timeout=PATIENCE)
    assert [len(reply.data) for reply in replies] == [256 * 1024] * 30
    for tidy in (guest.console, guest.restore):
        next(guest.exchange("/dev/zero", requests, timeout=PATIENCE))
        tidy()
        assert guest.read_file("/etc/group") == b"root:x:0:\n"


@pytest.mark.parametrize("hang", ["LOOP", "HUNG_TASK", "HARDLOCKUP"])
def test_a_hang_is_located(guest, hang):
    replies = guest.exchange(CRASH, [b"nonsense", hang.encode()], timeout=2)
    with pytest.raises(GuestLost) as lost:
        list(replies)
    assert lost.value.why == "timeout"
    assert f"lkdtm_{hang}+" in lost.value.console


@pytest.mark.parametrize("command", ["reboot", "poweroff"])
def test_a_guest_that_ends_comes_back(guest, command):
    with pytest.raises(GuestLost) as lost:
        guest.run([command, "-f"], timeout=PATIENCE)
    assert lost.value.why == "exit"
    guest.restore()
    assert shell(guest, "true").status == 0


def test_a_dead_emulator_is_replaced(guest):
    (emulator,) = emulators_under(os.getpid())
    os.kill(emulator, signal.SIGKILL)
    with pytest.raises(InfrastructureError, match="QEMU failed"):
        shell(guest, "true")
    guest.restore()
    assert shell(guest, "true").status == 0

    (emulator,) = emulators_under(os.getpid())
    os.kill(emulator, signal.SIGKILL)
    guest.restore()
    assert shell(guest, "true").status == 0


def test_attach_keeps_streams_apart(guest, tmp_path):
    data = bytes(range(256)) * 1000
    (tmp_path / "in").write_bytes(data)
    with (
        (tmp_path / "in").open() as source,
        (tmp_path / "out").open("w") as output,
        (tmp_path / "errors").open("w") as errors,
        standard_streams(source.fileno(), output.fileno(), errors.fileno()),
    ):
        status = guest.attach(["sh", "-c", "cat; echo done >&2; exit 5"], timeout=PATIENCE)
    assert status == 5
    assert (tmp_path / "out").read_bytes() == data
    assert (tmp_path / "errors").read_bytes() == b"done\n"


def test_attach_gives_a_terminal_a_shell(guest):
    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (33, 111))
    before = termios.tcgetattr(terminal)
    os.write(keyboard, b"stty size > size; exit 7\n")
    with standard_streams(terminal, terminal, terminal):
        status = guest.attach([], timeout=PATIENCE)
    assert (status, guest.read_file("size")) == (7, b"33 111\n")
    assert termios.tcgetattr(terminal) == before
    os.close(keyboard)
    os.close(terminal)


def test_boot_panic_shows_the_whole_log_once_after_a_fall_back(
    guest_context, files, tmp_path, monkeypatch
):
    # QEMU finds no KVM in a sandbox that was given this in its place.
    monkeypatch.setattr(boot_plan, "KVM_DEVICE", tmp_path / "kvm")
    (tmp_path / "kvm").touch()
    said = []
    settings = guest_context.settings.model_copy(update={"accel": "auto"})
    context = dataclasses.replace(guest_context, settings=settings, progress=said.append)
    with (
        Guest(context, *files, arguments=["rdinit=/bin/false"]) as guest,
        pytest.raises(BootFailure, match="panicked") as failure,
    ):
        guest.start()
    assert "KVM does not work" in said[0]
    assert failure.value.console.count("Linux version") == 1
    assert failure.value.console.count("] Kernel panic - not syncing") == 1


def test_kvm_is_required_when_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(boot_plan, "KVM_DEVICE", tmp_path / "missing")
    assert boot_plan.accelerators("auto") == ["tcg"]
    with pytest.raises(InfrastructureError, match="TESTWRIGHT_ACCEL=tcg"):
        boot_plan.accelerators("kvm")


def test_a_taken_debugger_port_is_refused(guest_context, files):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        Guest(guest_context, *files, gdb_port=taken.getsockname()[1]) as guest,
        pytest.raises(UsageError, match="another port"),
    ):
        guest.start()


def test_no_emulator_outlives_a_killed_owner(guest_context, files):
    command = [sys.executable, "-c", OWNER, guest_context.cache.root, *files]
    with subprocess.Popen(command) as owner:
        (emulator,) = wait_until(lambda: emulators_under(owner.pid))
        owner.kill()
    assert wait_until(lambda: not Path(f"/proc/{emulator}/exe").exists())
