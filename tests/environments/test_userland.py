import gzip
import io
import os
import stat
import subprocess
import tarfile
from pathlib import Path

import pytest

from testwright.environments import cpio
from testwright.environments.file_tree import SIZE_LIMIT
from testwright.environments.userland import Copy, build_initramfs, validate
from testwright.errors import UsageError


@pytest.fixture
def build(guest_context, tmp_path):
    """Build an initramfs, and return its members' headers and contents by path."""

    def build(**options):
        build_initramfs(guest_context, tmp_path / "initramfs", **options)
        with (tmp_path / "initramfs").open("rb") as archive:
            return {
                name[1:]: (header, archive.read(header.size))
                for name, header in cpio.members(archive)
            }

    return build


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    (root / "usr/bin").mkdir(parents=True)
    (root / "bin").symlink_to("usr/bin")
    (root / "usr/bin/one").write_bytes(b"program")
    (root / "usr/bin/one").chmod(0o755)
    (root / "usr/bin/two").hardlink_to(root / "usr/bin/one")
    return root


def compile_c(output, source, *flags):
    subprocess.run(["gcc", "-xc", "-", "-o", output, *flags], input=source.encode(), check=True)


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        ("/a/b", "/a/b", "/work/b"),
        ("/a/b/", "/a/b", "/work/b"),
        ("/a/b:/c", "/a/b", "/c"),
        ("/a/b:/c/", "/a/b", "/c/b"),
        ("/a/b:c/d", "/a/b", "/work/c/d"),
        ("/a:b:/c", "/a:b", "/c"),
    ],
)
def test_parse_copy(text, source, target):
    assert Copy.parse(text) == Copy(Path(source), target)


def test_an_existing_name_may_hold_a_colon(tmp_path):
    (tmp_path / "a:b").touch()
    assert Copy.parse(str(tmp_path / "a:b")).target == "/work/a:b"


def test_default_userland_is_busybox_and_the_agent(build):
    members = build()
    assert members["/bin/sh"][0].inode == members["/bin/busybox"][0].inode
    assert members["/testwright-agent"][1].startswith(b"\x7fELF")
    assert stat.S_ISCHR(members["/dev/console"][0].mode)


@pytest.mark.parametrize("form", ["folder", "tar.xz", "cpio", "cpio.gz"])
def test_every_form_of_root_keeps_its_links_and_takes_copies(build, root, tmp_path, form):
    rootfs = root if form == "folder" else tmp_path / f"root.{form}"
    if form == "tar.xz":
        with tarfile.open(rootfs, "w:xz") as archive:
            archive.add(root, ".")
    elif form != "folder":
        packed = subprocess.check_output("find . | busybox cpio -o -H newc", shell=True, cwd=root)
        rootfs.write_bytes(gzip.compress(packed) if form == "cpio.gz" else packed)
    (tmp_path / "extra").write_bytes(b"copied")

    members = build(rootfs=rootfs, copies=[Copy(tmp_path / "extra", "/bin")])

    (one, first), (two, second) = members["/usr/bin/one"], members["/usr/bin/two"]
    assert (one.inode, one.mode, first + second) == (two.inode, stat.S_IFREG | 0o755, b"program")
    assert members["/bin"][1] == b"usr/bin"
    assert members["/usr/bin/extra"][1] == b"copied"
    assert "/usr/bin/busybox" not in members


def test_links_and_dots_never_reach_the_host(build, tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/link").symlink_to(tmp_path / "secret")
    with tarfile.open(tmp_path / "root.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../../escaped"), io.BytesIO())

    members = build(rootfs=tmp_path / "root.tar", copies=[Copy.parse(f"{tmp_path}/folder")])

    assert "/escaped" in members
    assert members["/work/folder/link"][1] == os.fsencode(tmp_path / "secret")


def test_a_program_brings_its_libraries_and_nothing_else(build, tmp_path):
    library, program = tmp_path / "lib/libanswer.so", tmp_path / "program"
    library.parent.mkdir()
    compile_c(library, "int answer(void) { return 42; }", "-shared")
    main = "int answer(void); int main(void) { return answer(); }"
    compile_c(program, main, f"-L{library.parent}", "-lanswer", "-Wl,-rpath,$ORIGIN/lib")
    copies = [Copy.parse(str(program))]

    members = build(copies=copies)
    assert members["/work/lib/libanswer.so"][1] == library.read_bytes()
    assert {"/lib64/ld-linux-x86-64.so.2", "/lib/x86_64-linux-gnu/libc.so.6"} <= members.keys()

    library.write_text("not a library")
    with pytest.raises(UsageError, match=r"needs 'libanswer\.so'"):
        validate(None, copies)


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        ("/proc/file", "needs /proc"),
        ("/testwright-agent", "needs /testwright-agent"),
        ("/bin/one/file", "must be a folder"),
        ("/loop/file", "loop of links"),
    ],
)
def test_bad_targets_are_refused(root, target, complaint):
    (root / "loop").symlink_to("loop")
    with pytest.raises(UsageError, match=complaint):
        validate(root, [Copy(root / "bin/one", target)])


def test_bad_sources_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "text").write_text("hello")
    (tmp_path / "empty").mkdir()
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(SIZE_LIMIT + 1)
    cpio.write(tmp_path / "cut", {"/file": cpio.Node(stat.S_IFREG, bytes(1000))})
    os.truncate(tmp_path / "cut", 500)

    for name, complaint in {"missing": "No such", "pipe": "neither a file", "huge": "MiB"}.items():
        with pytest.raises(UsageError, match=complaint):
            validate(None, [Copy(tmp_path / name, "/file")])
    for name, complaint in {"text": "neither a tar", "cut": "cut short", "empty": "empty"}.items():
        with pytest.raises(UsageError, match=complaint):
            validate(tmp_path / name, [])
