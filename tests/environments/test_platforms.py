"""What a user may ask of an emulated machine, and what this host says it can do."""

import struct
import subprocess
import tarfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.cli.diagnosis import examine
from testwright.config import Settings
from testwright.environments import abilities, busybox
from testwright.environments.abilities import obstacles
from testwright.environments.device_tree import DeviceTree
from testwright.environments.devices import Device
from testwright.environments.machine import architectures, load_machine
from testwright.environments.memory_dumps import dump_in
from testwright.environments.platforms import Hardware, board_of, check_platform, config_for
from testwright.environments.qemu_options import hardware_options
from testwright.environments.toolchain import HOST, Toolchain
from testwright.environments.userland import Copy, require_architecture, require_shell, validate
from testwright.errors import InfrastructureError, UsageError
from testwright.records.platform import Platform

ARM64 = Toolchain(architecture="arm64")
BUSYBOX = Path("/bin/busybox")


@pytest.mark.parametrize(
    ("architecture", "asked", "complaint"),
    [
        ("arm64", {"machine": "raspi3b"}, "cannot be the machine 'raspi3b'; use virt"),
        ("arm64", {"machine": ""}, "cannot be the machine"),
        ("arm64", {"machine": "virt,dumpdtb=file"}, "cannot have 'dumpdtb=file'"),
        ("arm64", {"machine": "virt,gic-version=a/b"}, "plain word"),
        ("x86_64", {"machine": "pc,firmware=other"}, "takes no options"),
        ("x86_64", {"dtb": "key"}, "takes no device tree"),
        ("arm64", {"cpu": "help"}, "names no processor"),
        ("arm64", {"cpu": "max -S"}, "names no processor"),
        ("riscv64", {"cpu": "rv64,sstc=on"}, "cannot restore"),
        ("arm64", {"cpus": 0}, "give 1 to 64"),
        ("arm64", {"memory_mib": 2**20}, "give 64 to 65536"),
        ("arm64", {"peripherals": ["loader"]}, "cannot have the device 'loader'"),
        ("arm64", {"peripherals": ["e1000,romfile=file"]}, "cannot have 'romfile=file'"),
        ("arm64", {"peripherals": ["e1000"] * 17}, "at most 16"),
    ],
)
def test_what_no_guest_can_be_is_refused(architecture, asked, complaint):
    with pytest.raises(UsageError, match=complaint):
        check_platform(architecture, Platform(**asked))


WORDS = st.lists(
    st.sampled_from(["virt", "max", ",", "=", "its", "on", "kernel", "/", " ", "\n", ",its=on"])
).map("".join)


@given(st.sampled_from(["virt", ""]), WORDS, WORDS)
def test_no_accepted_platform_names_a_file(name, machine, cpu):
    for platform in Platform(machine=name + machine), Platform(cpu=cpu):
        try:
            check_platform("arm64", platform)
        except UsageError:
            continue
        options = dict(hardware_options(ARM64.machine, Hardware(platform=platform), "tcg", 1, 128))
        assert not set("/ \n") & set(options["-machine"] + options["-cpu"])
        assert ",kernel=" not in options["-machine"]


def test_a_guest_gets_the_first_board_that_holds_its_devices_unless_one_is_named():
    def name(**fields):
        return board_of(HOST.machine, Hardware(**fields)).name

    assert name() == "microvm"
    assert name(devices=[Device.parse("e1000")]) == "pc"
    assert name(platform=Platform(peripherals=["e1000"])) == "pc"
    assert name(platform=Platform(machine="pc-i440fx-7.2")) == "pc-i440fx-7.2"


def test_only_what_needs_other_options_changes_the_kernel():
    assert not config_for("arm64", Platform(machine="virt,its=off", cpus=1, memory_mib=512))
    assert "CONFIG_VIRTIO_PCI=y" in config_for("x86_64", Platform(machine="pc"))
    assert "CONFIG_E1000=y" in config_for("arm64", Platform(peripherals=["e1000,id=a"]))
    assert config_for("arm64", Platform(cpus=8)) == "CONFIG_SMP=y\n"
    assert config_for("arm64", Platform(cpus=9)) == "CONFIG_SMP=y\nCONFIG_NR_CPUS=64\n"


def test_the_real_emulator_is_asked():
    def reasons(**asked):
        return " ".join(each.reason for each in obstacles(Settings(), HOST, Platform(**asked)))

    assert not reasons(machine="pc", cpus=2, peripherals=["virtio-blk-pci", "e1000"])
    assert "unable to find CPU model 'Z80'" in reasons(cpu="Z80")
    assert "No 'PCI' bus" in reasons(machine="microvm", peripherals=["e1000"])
    assert "cannot be the machine" in reasons(machine="virt")


def test_what_is_missing_comes_with_its_package(monkeypatch, tmp_path):
    monkeypatch.setattr(abilities, "SYSTEM_PATH", str(tmp_path))
    packages = {name for each in obstacles(Settings(), ARM64, Platform()) for name in each.packages}
    assert packages >= {"gcc-aarch64-linux-gnu", "qemu-system-arm"}
    checks = {each.name: each for each in examine(Settings())}
    for name in architectures()[1:]:
        assert not checks[name].ok and not checks[name].required
        assert load_machine(name).packages.emulator in checks[name].cure


def flattened(*nodes):
    """A tree whose root has two cells for addresses and sizes, and these children."""
    names, structure = b"", b""

    def padded(data):
        return data + bytes(-len(data) % 4)

    two = struct.pack(">I", 2)
    for position, node in enumerate([{"#address-cells": two, "#size-cells": two}, *nodes]):
        structure += struct.pack(">I", 1) + padded(b"node\0" if position else b"\0")
        for name, value in node.items():
            structure += struct.pack(">3I", 3, len(value), len(names)) + padded(value)
            names += name.encode() + b"\0"
        structure += struct.pack(">I", 2) * bool(position)
    structure += struct.pack(">2I", 2, 9)
    return struct.pack(">4I", 0xD00DFEED, 0, 16, 16 + len(structure)) + structure + names


CPU = {"device_type": b"cpu\0"}
TREE = flattened(
    CPU,
    CPU | {"status": b"okay\0"},
    CPU | {"status": b"disabled\0"},
    {"device_type": b"memory\0", "reg": struct.pack(">4Q", 0, 2**32, 2**33, 2**20)},
    {"compatible": b"other\0virtio,mmio\0"},
)


def test_a_device_tree_gives_its_processors_and_memory():
    tree = DeviceTree.read(TREE)
    assert (tree.cpus, tree.memory_mib, tree.has_virtio) == (2, 4097, True)
    assert not DeviceTree.read(flattened(CPU)).has_virtio


@given(st.integers(0, len(TREE)), st.binary(max_size=8), st.booleans())
def test_a_damaged_device_tree_is_read_or_refused(at, noise, cut):
    try:
        tree = DeviceTree.read(TREE[:at] + noise + (b"" if cut else TREE[at + len(noise) :]))
    except ValueError:
        return
    assert tree.cpus <= 3


def test_applets_are_read_from_the_program_as_it_would_list_them():
    listed = subprocess.check_output([BUSYBOX, "--list"], text=True).split()
    assert busybox.applets_of(BUSYBOX.read_bytes()) == listed


@pytest.fixture
def foreign(tmp_path):
    """The host's busybox, marked as arm64's."""
    content = BUSYBOX.read_bytes()
    (tmp_path / "foreign").write_bytes(content[:18] + b"\xb7\0" + content[20:])
    return tmp_path / "foreign"


def test_a_program_of_the_architecture_goes_before_a_source(foreign, tmp_path, monkeypatch):
    monkeypatch.setattr(busybox, "SOURCE_FOLDERS", [tmp_path])
    (tmp_path / "busybox_1.35.0-4.debian.tar.xz").touch()
    with pytest.raises(InfrastructureError, match=r"`ls` needs a busybox for arm64.*apt-get"):
        require_shell(Settings(), ARM64, None, "`ls`")
    (source := tmp_path / "busybox_1.35.0.orig.tar.bz2").touch()
    settings = Settings(busybox=[foreign])
    found = [busybox.find_busybox(settings, load_machine(name)) for name in architectures()]
    assert [each.resolve() for each in found] == [BUSYBOX.resolve(), foreign, source]
    with pytest.raises(UsageError, match="no file"):
        busybox.find_busybox(Settings(busybox=[tmp_path / "missing"]), ARM64.machine)


def test_programs_of_another_architecture_are_refused(foreign, tmp_path):
    with pytest.raises(UsageError, match="is for arm64, and the guest is x86_64"):
        require_architecture(foreign, HOST)
    with pytest.raises(UsageError, match=r"is for x86_64.*build it with aarch64-linux-gnu-gcc"):
        validate(None, [Copy(BUSYBOX, "/work/program")], ARM64)
    validate(None, [Copy(foreign, "/lib/firmware/program")], HOST)
    with tarfile.open(tmp_path / "root.tar", "w") as root:
        root.add(foreign, "bin/sh")
    validate(tmp_path / "root.tar", [], ARM64)
    with pytest.raises(UsageError, match=r"is for arm64.*a root file system of"):
        validate(tmp_path / "root.tar", [], HOST)


def test_a_guest_cannot_name_a_dump_itself():
    lines = "== memory dump\nartifact 0123abc\n"
    assert dump_in(lines + "run state: running") == "0123abc"
    assert dump_in("== /proc/version\n" + lines) is None
