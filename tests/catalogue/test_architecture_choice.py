"""Which architecture, compiler and device tree a check is planned for. Nothing is built."""

import os
import struct
from pathlib import Path

import pytest

from testwright.catalogue.kernel.check_plan import Check, Search, read_check
from testwright.catalogue.kernel.confinement import locate_compiler
from testwright.catalogue.kernel.subject import Subject
from testwright.cli.context import open_context
from testwright.config import load_settings
from testwright.environments import abilities
from testwright.errors import ForbiddenError, InfrastructureError, UsageError
from testwright.kernel import needs
from testwright.kernel.architecture import id_on, why_foreign
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.execute.machine import Userland
from testwright.kernel.judge.verdict import Policy
from testwright.kernel.replay import Replay
from testwright.records.boards import BoardFacts
from testwright.records.platform import LabBoard, Platform
from testwright.records.reach import Reach

BLOB = struct.pack(">2I", 0xD00DFEED, 40) + bytes(32)


@pytest.fixture
def context():
    with open_context(load_settings()) as context:
        yield context


@pytest.fixture
def adding(tree, workspace, context, monkeypatch):
    """The settled subject of a patch that adds these files, on a machine with every compiler."""
    monkeypatch.setattr(needs, "for_architecture", lambda _: ())

    def settle(*files, **flags):
        patch = workspace / "a.patch"
        patch.write_text("".join(f"--- /dev/null\n+++ b/{f}\n@@ -0,0 +1 @@\n+x\n" for f in files))
        return Subject(tree=tree.path, patches=[patch], **flags).settled(context)

    return settle


@pytest.fixture
def sdk(tmp_path):
    compiler = tmp_path / "sdk/bin/aarch64-acme-linux-gcc"
    compiler.parent.mkdir(parents=True)
    compiler.touch(0o755)
    return str(compiler).removesuffix("gcc")


@pytest.mark.parametrize(
    ("word", "name"),
    [("amd64", "x86_64"), ("x86", "x86_64"), ("AArch64", "arm64"), ("riscv", "riscv64")],
)
def test_an_architecture_has_its_usual_names(tree, word, name):
    assert Subject(tree=tree.path, architecture=word).options().architecture == name


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (["lib/a.c"], "x86_64"),
        (["arch/Kconfig"], "x86_64"),
        (["lib/a.c", "arch/arm64/kernel/a.c"], "arm64"),
        (["arch/riscv/include/asm/a.h"], "riscv64"),
        (["arch/riscv/a.c", "arch/arm64/a.c"], "arm64"),
        (["arch/riscv/a.c", "arch/x86/a.c"], "x86_64"),
        (["arch/riscv/a.c", "arch/arm64/boot/dts/a.dts"], "riscv64"),
        (["arch/arm64/README", "lib/a.c"], "x86_64"),
        (["arch/arm/a.c"], "x86_64"),
    ],
)
def test_a_change_under_arch_picks_its_architecture(adding, files, name):
    assert adding(*files).options().architecture == name


def test_a_flag_a_compiler_or_a_configuration_outranks_the_change(adding, workspace, sdk):
    config = workspace / "board.config"
    config.write_bytes(b"\xef\xbb\xbfCONFIG_X86=y\r\n")
    assert adding("arch/riscv/a.c", architecture="x86").options().architecture == "x86_64"
    assert adding("arch/riscv/a.c", config=config).options().architecture == "x86_64"
    options = adding("arch/riscv/a.c", cross_compile=sdk).options()
    assert options.variables == ["ARCH=arm64", f"CROSS_COMPILE={sdk}"]
    assert [folder.name for folder in options.toolchain_folders] == ["sdk"]


def test_without_its_compiler_the_change_is_checked_here_with_a_note(adding, monkeypatch):
    lacking = needs.Need("gcc", "gcc-riscv64-linux-gnu", lambda: False)
    monkeypatch.setattr(needs, "for_architecture", lambda _: (lacking,))
    subject = adding("arch/riscv/a.c")
    assert subject.options().architecture == "x86_64"
    assert "apt-get install gcc-riscv64-linux-gnu" in subject.change.notes[-1]


def test_code_of_another_architecture_says_how_to_test_it():
    assert why_foreign("arch/riscv/a.c", "arm64") == (
        "it is no part of an arm64 kernel; "
        "use --arch riscv64, or `kernel matrix` for several architectures"
    )
    assert "arch/mips is none of x86_64, arm64, riscv64" in why_foreign("arch/mips/a.c", "x86_64")


def test_bad_flags_are_refused_by_name(adding, workspace, sdk):
    (workspace / "short.dtb").write_bytes(BLOB[:20])
    (workspace / "outside.dts").touch()
    for flags, cause in [
        ({"architecture": "mips"}, "no architecture 'mips'"),
        ({"architecture": "riscv", "cross_compile": sdk}, "riscv64 and --cross-compile is for arm"),
        ({"cross_compile": sdk[:-1]}, "no program .*linuxgcc"),
        ({"cross_compile": "acme-"}, "give --arch too"),
        ({"dtb": workspace / "short.dtb"}, "no whole device tree blob"),
        ({"dtb": workspace / "outside.dts"}, "outside the tree"),
        ({"dtb": workspace / "linux/missing.dts"}, "the tree has no missing.dts"),
    ]:
        with pytest.raises(UsageError, match=cause):
            adding("lib/a.c", **flags)


def test_a_blob_is_kept_and_a_source_may_come_with_the_patch(adding, workspace, context):
    (workspace / "a.dtb").write_bytes(BLOB)
    kept = adding("arch/arm64/a.c", dtb=workspace / "a.dtb").userland().platform.dtb
    assert context.artifacts.get(kept) == BLOB
    new = "arch/arm64/boot/dts/new.dts"
    assert adding(new, dtb=workspace / "linux" / new).userland().platform.dtb == new


def test_a_remote_caller_cannot_show_a_build_a_folder_beyond_its_reach(workspace, sdk):
    reach = Reach.within((workspace,))
    (workspace / "aarch64-acme-linux-gcc").symlink_to(f"{sdk}gcc")
    for prefix in (sdk, "./aarch64-acme-linux-"):
        with pytest.raises(ForbiddenError):
            locate_compiler(prefix, reach)


def test_only_a_local_caller_names_a_compiler_by_its_path(tmp_path, sdk):
    remote = Reach.within((tmp_path,))
    with pytest.raises(ForbiddenError, match="by its path"):
        locate_compiler(sdk, remote)
    assert locate_compiler("aarch64-acme-linux-", remote) == "aarch64-acme-linux-"
    assert locate_compiler("sdk/bin/aarch64-acme-linux-", Reach(folder=tmp_path)) == sdk


def test_a_fragment_may_come_through_a_pipe(adding):
    reading, writing = os.pipe()
    os.write(writing, b"CONFIG_NET=y\n")
    os.close(writing)
    with os.fdopen(reading):
        subject = adding("lib/a.c", fragments=[Path(f"/dev/fd/{reading}")])
        assert subject.options().fragments == ("CONFIG_NET=y\n",)


def test_a_check_on_a_board_needs_no_emulator(adding, context, monkeypatch):
    which = abilities.which
    monkeypatch.setattr(abilities, "which", lambda name: None if "qemu" in name else which(name))
    with pytest.raises(InfrastructureError, match="lacks qemu"):
        read_check(adding("lib/a.c"), Search(), context)
    platform = Platform(board=LabBoard(environment="lab.yaml"))
    on_board = adding("lib/a.c", platform=platform, board_facts=BoardFacts(name="lab"))
    assert read_check(on_board, Search(), context).userland.platform == platform


def test_a_tool_says_which_architecture_it_checked(call, tree):
    assert call("kernel_check", patch_text=tree.diff(), arch="amd64").result["architecture"] == (
        "x86_64"
    )


def test_a_finding_keeps_its_platform_unless_a_flag_says_otherwise(tree):
    replay = Replay(
        tree=tree.path,
        options=BuildOptions(architecture="arm64"),
        platform=Platform(cpus=2, dtb="a.dts"),
        **{"snapshots": {}, "recipes": {}, "wishes": [], "suite": None},
    )
    subject = Subject(tree=tree.path, platform=Platform(memory_dump=True))
    assert subject.userland(replay).platform == Platform(cpus=2, dtb="a.dts", memory_dump=True)
    fitting = {
        word: Subject(tree=tree.path, architecture=word).builds_as(replay)
        for word in (None, "aarch64", "x86")
    }
    assert fitting == {None: True, "aarch64": True, "x86": False}


def test_released_keys_stay_for_x86_64_and_differ_elsewhere():
    def setup(platform=None, **options):
        check = Check.model_construct(
            options=BuildOptions(fragments=("CONFIG_NET=y\n",), llvm=True, **options),
            project={"test_timeout": 9.0},
            scenes="key",
            tests=[],
            userland=Userland(platform=platform or Platform()),
            policy=Policy(tree="/linux"),
            series=[],
        )
        return check.background().setup

    released = "5f246a1943c8a96eec204f786d63f6368e08b7042163c18e417cc8958781f7ed"
    assert setup() == setup(Platform(memory_dump=True)) == released
    assert len({released, setup(architecture="arm64"), setup(Platform(cpus=2))}) == 3
    ids = [id_on(name, "12cf8a3102") for name in ("x86_64", "arm64", "riscv64")]
    assert (ids[0], len(set(ids))) == ("12cf8a3102", 3)
