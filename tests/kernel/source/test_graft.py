"""An out-of-tree module's change, as snapshots of the kernel."""

import subprocess

import pytest

from testwright.config import Settings
from testwright.errors import UsageError
from testwright.kernel.source import keep_source, open_source, restore_source
from testwright.kernel.source.graft import read_module_change, snapshot_with_module
from testwright.store.home import Home
from testwright.tool import Context

PATCH = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-int one;\n+int two;\n"


class Project:
    """A kernel, and a repository with a module in `driver`."""

    def __init__(self, folder):
        self.kernel, self.top, self.module = folder / "linux", folder / "fan", folder / "fan/driver"
        self.cache = Home(folder / "home").cache
        self.write(self.kernel, {"Makefile": "VERSION = 6\nPATCHLEVEL = 12\n", "Kbuild": "\n"})
        self.write(self.module, {"Makefile": "obj-m := fan.o\n", "fan.c": "int one;\n"})
        self.write(self.top, {"common.h": "\n", "Makefile": "all:\n"})

    def write(self, folder, files):
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)

    def commit(self, subject):
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for words in (["init", "-q", "--template="], ["add", "."], ["commit", "-qm", subject]):
            subprocess.run([*git, *words], cwd=self.top, check=True)

    def change(self, patch=None, **revisions):
        file = self.top.parent / "a.patch"
        file.write_text(patch or "")
        patches = [file] if patch else []
        return read_module_change(
            self.kernel, self.module, self.cache, patches=patches, **revisions
        )

    def files(self, snapshot):
        with open_source(snapshot, self.cache) as source:
            return {path: source.text(path) for path in source.listing}

    def changed(self, revision):
        base, head = self.files(revision.base), self.files(revision.head)
        return {path: text for path, text in head.items() if base.get(path) != text}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_patch_changes_the_module_and_not_the_kernel(project):
    project.write(project.module, dict.fromkeys(["fan.o", ".fan.o.cmd", "fan.mod.c"], "old"))
    whole = project.change(PATCH.format("fan.c")).whole
    assert project.changed(whole) == {"out-of-tree/fan.c": "int two;\n"}
    files = project.files(whole.head)
    assert sorted(f for f in files if f.startswith("out")) == [
        "out-of-tree/Makefile",
        "out-of-tree/fan.c",
    ]
    assert files["Kbuild"].endswith("+= out-of-tree/\n")
    assert whole.base == snapshot_with_module(project.kernel, project.module, project.cache)


def test_commits_and_uncommitted_work_are_those_of_the_modules_checkout(project):
    project.commit("First")
    project.write(project.module, {"Makefile": "obj-m += fan.o\n"})
    project.commit("Second")
    project.write(project.module, {"fan.c": "int three;\n"})
    submission = project.change(base="HEAD~1")
    assert [(step.title, *project.changed(step)) for step in submission.steps] == [
        ("Second", "out-of-tree/driver/Makefile"),
        ("Uncommitted work", "out-of-tree/driver/fan.c"),
    ]
    assert "out-of-tree/common.h" in project.files(submission.whole.head)
    assert project.change().whole == submission.steps[1]


@pytest.mark.parametrize("path", ["driver/fan.c", "fan.c"])
def test_a_patch_may_start_at_the_checkout_or_at_the_module(project, path):
    project.commit("First")
    whole = project.change(PATCH.format(path)).whole
    assert project.changed(whole) == {f"out-of-tree/{path}": "int two;\n"}


def test_a_run_outlives_the_cache_and_the_module(project, tmp_path):
    whole = project.change(PATCH.format("fan.c")).whole
    home = Home(tmp_path / "home")
    context = Context("run", Settings(), home.artifacts, project.cache, print)
    kept = keep_source(project.kernel, [whole.base, whole.head], context)
    project.module.rename(tmp_path / "gone")
    project.cache = Home(tmp_path / "worker").cache
    restore_source(kept, Context("run", Settings(), home.artifacts, project.cache, print))
    assert project.changed(whole) == {"out-of-tree/fan.c": "int two;\n"}


def test_what_is_no_module_or_no_change_of_one_is_refused(project):
    project.write(project.module, {"blob.o": "int one;\n"})
    with pytest.raises(UsageError, match="only to what a build makes"):
        project.change(PATCH.format("blob.o"))
    with pytest.raises(UsageError, match="not a git checkout"):
        project.change()
    for folder, cause in [(project.kernel, "holds the kernel"), (project.top / "x", "not a")]:
        with pytest.raises(UsageError, match=cause):
            read_module_change(project.kernel, folder, project.cache)
