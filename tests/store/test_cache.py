import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from testwright.store import sizes
from testwright.store.cache import FolderCache

BLOCK = 64 * 1024


@pytest.fixture
def cache(tmp_path):
    return FolderCache(tmp_path / "cache")


def fill(cache, key, name="data"):
    with cache.entry("build", key) as folder:
        (folder / name).write_bytes(os.urandom(BLOCK))
    return folder


def total(cache, **how):
    return sum(entry.size for entry in cache.entries(**how))


def files(cache):
    return [path for path in cache.root.rglob("*") if path.is_file()]


def test_least_recently_used_go_first(cache):
    for age, key in enumerate(["a", "b.1", "c"]):
        fill(cache, key)
        os.utime(cache.root / "build" / f"{key}.lock", (age, age))
    with cache.read("build", "a"):
        pass
    assert [entry.key for entry in cache.prune(2 * BLOCK)] == ["b.1"]
    assert cache.keys("build") == ["a", "c"]


def test_nothing_in_use_is_pruned(cache):
    for key in "abc":
        fill(cache, key)
    with cache.entry("build", "a"), cache.read("build", "b"), cache.scratch() as scratch:
        assert [entry.key for entry in cache.prune(0)] == ["c"]
        assert scratch.is_dir()
        with pytest.raises(BlockingIOError), cache.entry("build", "b", wait=False):
            pass
    cache.prune(0)
    assert files(cache) == []


def test_scratch_of_a_killed_process_is_swept(cache, tmp_path):
    (tmp_path / "precious").mkdir(mode=0o755)
    script = f"""
import os, pathlib
from testwright.store.cache import FolderCache
with FolderCache(pathlib.Path({str(cache.root)!r})).scratch() as folder:
    (folder / "shut").mkdir()
    (folder / "shut" / "file").touch()
    (folder / "shut" / "link").symlink_to({str(tmp_path / "precious")!r})
    (folder / "shut").chmod(0o500)
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert files(cache)
    cache.prune(10**12)
    assert list((cache.root / "scratch").iterdir()) == []
    assert (tmp_path / "precious").stat().st_mode & 0o777 == 0o755


def test_prune_that_dies_leaves_no_half_entry(cache, monkeypatch):
    folder = fill(cache, "a")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("shutil.rmtree", lambda *_, **__: sys.exit())
        cache.prune(0)
    assert not folder.exists()
    cache.prune(10**12)
    assert files(cache) == []


def test_lock_still_excludes_while_prunes_delete_it(cache):
    def work(number):
        for _ in range(60):
            if number % 2:
                cache.prune(0)
                continue
            with cache.entry("build", "a") as folder:
                (folder / "mine").mkdir()  # raises if there is another holder, or no folder
                (folder / "mine").rmdir()
        return number

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(6))) == list(range(6))


def test_hard_links_count_once(cache):
    with cache.entry("build", "b") as folder:
        (folder / "link").hardlink_to(fill(cache, "a") / "data")
    assert total(cache) == BLOCK


def test_quick_size_is_measured_again_only_after_a_writer(cache):
    folder = fill(cache, "a")
    os.utime(folder, (0, 0))
    assert total(cache) == BLOCK
    with cache.read("build", "a"):
        (folder / "data").write_bytes(os.urandom(2 * BLOCK))
    assert total(cache, quick=True) == BLOCK
    with cache.entry("build", "a"):
        pass
    assert total(cache, quick=True) == 2 * BLOCK


def test_growth_under_a_shared_lock_is_seen_within_the_hour(cache, monkeypatch):
    folder = fill(cache, "a")
    os.utime(folder.with_suffix(".lock"), (0, 0))
    assert total(cache) == BLOCK
    with cache.read("build", "a"):
        (folder / "data").write_bytes(os.urandom(2 * BLOCK))
    monkeypatch.setattr(sizes, "_TRUSTED_SECONDS", 0)
    assert total(cache, quick=True) == 2 * BLOCK


def test_quick_prune_trusts_a_recent_size_of_many_files(cache, monkeypatch):
    monkeypatch.setattr(sizes, "_QUICK_TO_WALK", 0)
    os.utime(fill(cache, "a"), (0, 0))
    assert total(cache, quick=True) == BLOCK
    fill(cache, "a", "more")
    assert total(cache, quick=True) == BLOCK
    assert total(cache) == 2 * BLOCK
