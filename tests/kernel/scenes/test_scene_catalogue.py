import pytest

from testwright.config import user_file
from testwright.errors import UsageError
from testwright.kernel import needs
from testwright.kernel.scenes.catalogue import choose, load_scenes, options_of
from testwright.kernel.scenes.scene import Disk, Scene


def written(folder, name, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def loaded(*given):
    return {scene.name: scene for scene in load_scenes(given)}


def test_later_scenes_replace_earlier_ones_and_given_ones_are_always_set(tmp_path):
    own = user_file().parent / "scenes"
    written(own, "ext4.toml", 'description = "own"\nfiles = ["a.c"]')
    written(own, "vfat.toml", 'description = "own"')
    written(own, ".#ext4.toml", "an editor's lock")
    scenes = loaded(written(tmp_path, "vfat.toml", 'description = "given"\nfiles = ["b.c"]'))
    assert (scenes["ext4"].description, scenes["vfat"].description) == ("own", "given")
    chosen = {scene.name for scene in choose(list(scenes.values()), ["fs/ext4/inode.c"])}
    assert "vfat" in chosen
    assert "ext4" not in chosen


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    text = "setup = '''\necho one\necho two\n'''\n[disk]\nsize_mib = 1\n"
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    clean, odd = written(tmp_path / "a", "s.toml", text), written(tmp_path / "b", "s.toml", saved)
    assert loaded(clean)["s"] == loaded(odd)["s"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.toml", "files = [", "is not TOML"),
        ("s.toml", b"\xff", "is not in UTF-8"),
        ("s.toml", "files =\xa0[]", "no-break spaces"),
        ("s.toml", "# nothing\n", "is empty"),
        ("s.toml", 'options = ["CONFIG_NET=y"]', "leave out `CONFIG_`"),
        ("s.toml", 'options = ["NET, INET"]', "s.toml.*not a Kconfig expression"),
        ("s.toml", "file = []", "no key 'file'"),
        ("s.toml", 'name = "t"', "no key 'name'"),
        ("s.toml", 'files = "a.c"', "files is wrong"),
        ("s.toml", "[disk]\nsize_mib = 0", "disk.size_mib is wrong"),
        ("s.toml", 'include = ["nothing"]', "includes 'nothing'"),
        ("s.toml", 'include = ["s"]', "s -> s"),
        ("s.toml", 'kernel_arguments = ["a b"]', "no kernel argument"),
        ("s.toml", 'setup = "\\u0000"', "zero byte"),
        ("s.toml", 'devices = ["loader,file=image"]', "cannot have the device 'loader'"),
        ("s.toml", 'devices = ["e1000,romfile=image"]', "cannot have 'romfile=image'"),
        ("s.toml", 'devices = ["e1000,id=a/b"]', "cannot have 'id=a/b'"),
        ("s.toml", """devices = ['{"driver":"e1000"}']""", "cannot have the device"),
        ("a b.toml", "", "cannot be named"),
        ("default.toml", "", "cannot be named"),
    ],
)
def test_a_bad_scene_is_refused_in_one_line(tmp_path, name, text, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        load_scenes([written(tmp_path, name, text)])
    assert "\n" not in str(refusal.value)


def test_a_missing_scene_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"cannot read .*gone\.toml"):
        load_scenes([tmp_path / "gone.toml"])


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["lib/a.c"], ["always"]),
        (["fs/deep/a.c"], ["helper", "fs", "always"]),
        (["fs/proc/a.c"], ["always"]),
        (["fs/proc/a.c", "fs/a.c"], ["helper", "fs", "always"]),
    ],
)
def test_scenes_are_chosen_by_pattern_after_their_includes(files, names):
    scenes = [
        Scene(name="fs", files=["!fs/proc/*", "fs/*"], include=["helper"]),
        Scene(name="always"),
        Scene(name="helper", files=["!*"]),
    ]
    assert [scene.name for scene in choose(scenes, files)] == names


def test_disks_and_devices_imply_options():
    scenes = [
        Scene(name="a", disk=Disk(size_mib=1), options=["BLOCK", "EXT4_FS"]),
        Scene(name="b", devices=["e1000"]),
    ]
    implied = ["BLOCK", "BLK_DEV_RAM", "FAIL_MAKE_REQUEST", "EXT4_FS", "PCI", "VIRTIO_PCI"]
    assert options_of(scenes) == implied


def test_doctor_knows_the_package_of_every_shipped_disk():
    packages = {scene.disk.package for scene in load_scenes([]) if scene.disk and scene.disk.make}
    assert packages == {need.package for need in needs.FOR_DISKS}
