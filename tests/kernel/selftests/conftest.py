import pytest

from testwright.config import Settings
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.source import snapshot_of
from testwright.store.home import Home
from testwright.tool import Context

KERNEL = {
    "Makefile": "VERSION = 6\nPATCHLEVEL = 12\nheaders:\n"
    "\tmkdir -p $(O)/usr/include && cp -r include/uapi/* $(O)/usr/include\n",
    "Kconfig": "",
    "Kbuild": "",
    "include/uapi/linux/toy.h": "#define TOY_ANSWER 0\n",
    "tools/testing/selftests/lib.mk": "$(OUTPUT)/%: %.c\n\tgcc $(KHDR_INCLUDES) -o $@ $<\n",
}


@pytest.fixture
def progress():
    return []


@pytest.fixture
def context(tmp_path, progress):
    """Its home has a space in its path, which make must never see."""
    home = Home(tmp_path / "a home")
    settings = Settings(home=tmp_path / "a home")
    return Context("test", settings, home.artifacts, home.cache, progress.append)


@pytest.fixture
def builder(context):
    with Builder(context, BuildOptions()) as builder:
        yield builder


@pytest.fixture
def tree_of(tmp_path, context):
    """A snapshot of a miniature kernel. A second call adds to the first one's files."""

    def write(files):
        new = not (tmp_path / "linux").exists()
        for path, text in ((KERNEL if new else {}) | files).items():
            (tmp_path / "linux" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "linux" / path).write_text(text)
        return snapshot_of(tmp_path / "linux", context.cache)

    return write
