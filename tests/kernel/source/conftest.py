import os
import shutil
import subprocess

import pytest

from testwright.errors import UsageError
from testwright.kernel.source import open_source, read_submission
from testwright.store.cache import FolderCache

LCM = """\
#include <linux/gcd.h>

/* Lowest common multiple */
unsigned long lcm(unsigned long a, unsigned long b)
{
	if (a && b)
		return (a / gcd(a, b)) * b;

	return 0;
}

EXPORT_SYMBOL_GPL(lcm);
"""
FILES = {
    "Makefile": "VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 1\n",
    ".gitignore": ".*\n*.o\n*.s\n/vmlinux\n/include/config/\n/include/generated/\ntags\n",
    "Kconfig": 'source "lib/Kconfig"\n',
    "include/linux/gcd.h": "unsigned long gcd(unsigned long a, unsigned long b);\n",
    "lib/.gitignore": "/crc32table.h\n",
    "lib/.kunitconfig": "CONFIG_KUNIT=y\n",
    "lib/Kconfig": 'config LCM\n\tbool "lcm"\n',
    "lib/Makefile": "obj-y += lcm.o\n",
    "lib/lcm.c": LCM,
    "tools/testing/selftests/arm64/tags/Makefile": "all:\n",
}
GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.org" for role in ("AUTHOR", "COMMITTER")},
}


class Tree:
    """A miniature kernel, and what a user does to one."""

    def __init__(self, path, cache):
        self.path = path
        self.cache = cache

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def append(self, name, text):
        self.write({name: (self.path / name).read_text() + text})

    def git(self, *arguments, stdin=None):
        return subprocess.run(
            ["git", "-C", self.path, *arguments],
            env=GIT_ENVIRONMENT,
            input=stdin,
            check=True,
            capture_output=True,
            text=True,
        ).stdout

    def commit(self, subject, files=None):
        self.write(files or {})
        self.git("add", "-f", ".")
        self.git("commit", "--allow-empty", "-m", subject)

    def tree_id(self, revision="HEAD"):
        return self.git("rev-parse", f"{revision}^{{tree}}").strip()

    def beside(self, name):
        return Tree(self.path.with_name(name), self.cache)

    def read(self, *patches, **revisions):
        paths = [self.path.with_name(f"{number}.patch") for number in range(len(patches))]
        for path, patch in zip(paths, patches, strict=True):
            path.write_bytes(patch.encode() if isinstance(patch, str) else patch)
        return read_submission(self.path, self.cache, **{"patches": paths, **revisions})

    def refusal(self, *patches, **revisions):
        with pytest.raises(UsageError) as caught:
            self.read(*patches, **revisions)
        assert caught.value.cure
        assert str(caught.value).isprintable()
        return str(caught.value)

    def files(self, snapshot):
        with open_source(snapshot, self.cache) as source:
            return {path: content.decode() for path, content in source.read_many(source.listing)}

    def changes(self, revision):
        with (
            open_source(revision.base, self.cache) as base,
            open_source(revision.head, self.cache) as head,
        ):
            return {(change.old_path, change.new_path) for change in base.changed_files(head)}


@pytest.fixture
def shipped():
    return dict(FILES)


@pytest.fixture
def tarball(tmp_path):
    tree = Tree(tmp_path / "linux", FolderCache(tmp_path / "cache"))
    tree.write(FILES)
    return tree


@pytest.fixture(scope="session")
def first_commit(tmp_path_factory):
    tree = Tree(tmp_path_factory.mktemp("first"), None)
    tree.git("init", "--template=", "-b", "main")
    tree.commit("Start", FILES)
    return tree.path


@pytest.fixture
def checkout(tmp_path, first_commit):
    shutil.copytree(first_commit, tmp_path / "checkout")
    return Tree(tmp_path / "checkout", FolderCache(tmp_path / "cache"))
