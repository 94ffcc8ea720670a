import base64
import gzip
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.config import Settings
from testwright.errors import InfrastructureError
from testwright.kernel.scenes.catalogue import load_scenes
from testwright.kernel.scenes.images import BLOCK, image_of, pack
from testwright.kernel.scenes.scene import Disk
from testwright.kernel.scenes.standalone import setup_script
from testwright.store.cache import FolderCache
from testwright.tool import Context


@pytest.fixture
def context(tmp_path):
    return Context("test", Settings(), None, FolderCache(tmp_path / "a, b"), print)


def unpacked(image, size):
    content, blocks = bytearray(size), gzip.decompress(base64.b64decode(image.packed))
    for start, count in image.runs:
        content[start * BLOCK : (start + count) * BLOCK] = blocks[: count * BLOCK]
        blocks = blocks[count * BLOCK :]
    return content


@given(st.sets(st.integers(0, 80 * BLOCK - 1), max_size=6))
def test_packing_loses_nothing(places):
    content = bytearray(80 * BLOCK)
    for place in places:
        content[place] = 1
    image = pack(bytes(content))
    assert unpacked(image, len(content)) == content
    assert len(image.runs) <= len(places)


def test_an_image_is_a_sound_file_system_and_is_made_once(context, tmp_path):
    # Each run of this program would choose another UUID.
    disk = Disk(size_mib=4, make=["mkfs.ext4", "-q", "{image}"])
    image = image_of(context, disk)
    assert image_of(context, disk) == image
    (tmp_path / "disk").write_bytes(unpacked(image, 4 * 2**20))
    assert subprocess.run(["/sbin/e2fsck", "-fn", tmp_path / "disk"], check=False).returncode == 0


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (["mkfs.none"], "mkfs.none is not installed; run `sudo apt-get install none-tools`"),
        (["sh", "-c", "echo too small >&2; exit 3"], "sh ended with status 3: too small"),
        (["rm", "{image}"], "rm left no image of at most 1 MiB"),
    ],
)
def test_a_disk_that_cannot_be_made_says_why(context, make, reason):
    with pytest.raises(InfrastructureError) as failure:
        image_of(context, Disk(size_mib=1, make=make, package="none-tools"))
    assert str(failure.value) == reason


def test_the_shell_can_read_every_shipped_setup(context):
    scenes = load_scenes([])
    script = setup_script(context, [s for s in scenes if not s.disk or s.name == "vfat"])
    script += "\n".join(scene.setup for scene in scenes)
    assert subprocess.run(["sh", "-n"], input=script, text=True, check=False).returncode == 0
