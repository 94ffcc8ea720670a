import os
import textwrap

import pytest


class FolderSource:
    def __init__(self, root):
        self.root = root
        paths = (f"{folder}/{name}" for folder, _, names in os.walk(root) for name in names)
        self.listing = {path.removeprefix(f"{root}/"): "100644 0" for path in sorted(paths)}

    def text(self, path):
        return (self.root / path).read_text(errors="replace")

    def read_many(self, paths):
        return ((path, (self.root / path).read_bytes()) for path in paths)

    def __contains__(self, path):
        return path in self.listing


@pytest.fixture
def source_of(tmp_path):
    def write(files):
        for path, text in files.items():
            file = tmp_path / "source" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text).lstrip("\n"))
        return FolderSource(tmp_path / "source")

    return write


@pytest.fixture(scope="session")
def linux_source(linux_tree):
    return FolderSource(linux_tree)
