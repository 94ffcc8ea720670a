import textwrap

import pytest

TABLE = "arch/x86/entry/syscalls/syscall_64.tbl"


class Files:
    def __init__(self, texts):
        self.texts = texts
        self.listing = dict.fromkeys(texts, "100644 0")

    def text(self, path):
        return self.texts[path]

    def read_many(self, paths):
        return ((path, self.texts[path].encode()) for path in paths)

    def __contains__(self, path):
        return path in self.texts


@pytest.fixture
def tree_of():
    """A source of these files, whose table has these rows. Four blanks become a tab."""

    def make(files, rows):
        texts = {path: textwrap.dedent(text).replace("    ", "\t") for path, text in files.items()}
        return Files(texts | {TABLE: "\n".join(rows)})

    return make
