import hashlib
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.build.mirror import Mirror

# A path may be a file in one state and a folder in the next.
PATHS = st.sampled_from(["a", "a/b", "a/b/c", "d.c", "e/f.h"])
STATES = st.dictionaries(PATHS, st.binary(max_size=2)).map(
    lambda files: {
        path: content
        for path, content in files.items()
        if not any(other.startswith(f"{path}/") for other in files)
    }
)


class Source:
    def __init__(self, files, mode="100644"):
        self.files = files
        self.listing = {p: f"{mode} {hashlib.sha1(c).hexdigest()}" for p, c in files.items()}

    def __contains__(self, path):
        return path in self.files

    def read_many(self, paths):
        return ((path, self.files[path]) for path in paths)


@given(st.lists(st.tuples(STATES, st.sets(PATHS), st.booleans()), min_size=1, max_size=4))
def test_any_state_is_shown_exactly_with_only_the_fresh_files_new(history):
    with tempfile.TemporaryDirectory() as folder:
        mirror = Mirror(Path(folder))
        for files, fresh, overlaid in history:
            overlay = {"d.c": b"appended"} if overlaid else {}
            mirror.show(Source(files), overlay, fresh)
            on_disk = {
                str(p.relative_to(mirror.root)): p for p in mirror.root.rglob("*") if p.is_file()
            }
            assert {path: file.read_bytes() for path, file in on_disk.items()} == files | overlay
            new = {path for path, file in on_disk.items() if file.stat().st_mtime > 10**9}
            assert new == fresh & on_disk.keys()


def test_a_link_that_becomes_a_folder_is_not_written_through(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").write_text("kept")
    (tmp_path / "cache").mkdir()
    mirror = Mirror(tmp_path / "cache")
    mirror.show(Source({"link": bytes(tmp_path / "outside")}, mode="120000"), {}, ())
    mirror.show(Source({"link/file": b"new"}), {}, ())
    assert (tmp_path / "outside/file").read_text() == "kept"
    assert (mirror.root / "link/file").read_text() == "new"
