import os

from testwright.kernel.source import snapshot_of


def titles(submission):
    return [step.title for step in submission.steps]


def test_a_range_has_a_step_for_each_commit(checkout):
    checkout.commit("One", {"lib/one.c": "1\n"})
    checkout.commit("Empty")
    checkout.commit("Two", {"Makefile": "VERSION = 6\nPATCHLEVEL = 13\n"})
    checkout.append("lib/lcm.c", "/* unsaved */\n")
    submission = checkout.read(base="HEAD~3", head="main")
    assert titles(submission) == ["One", "Two"]
    assert (submission.whole.base.version, submission.whole.head.version) == ("6.12", "6.13")
    assert submission.whole.head.tree_id == checkout.tree_id()
    assert checkout.read(base="HEAD~3...").steps == submission.steps
    assert titles(checkout.read(base="HEAD~3")) == ["One", "Two", "Uncommitted work"]


def test_a_branch_is_compared_with_where_it_forked(checkout):
    checkout.commit("Upstream", {"lib/upstream.c": "1\n"})
    checkout.git("switch", "-c", "topic", "HEAD~")
    checkout.commit("Topic", {"lib/topic.c": "2\n"})
    submission = checkout.read(base="main..topic")
    assert checkout.changes(submission.whole) == {(None, "lib/topic.c")}
    assert "merge base" in submission.notes[0]


def test_uncommitted_work_counts_the_untracked_files_that_it_names(checkout):
    checkout.append("lib/Makefile", "obj-$(CONFIG_NEW) += new.o sub/ # not stray.o\n")
    checkout.git("add", "lib/Makefile")
    checkout.append("lib/Kconfig", 'source "lib/sub/Kconfig"\n')
    named = {
        "lib/new.c": '#include <linux/new.h>\n#include "local.h"\n',
        "lib/local.h": "1\n",
        "include/linux/new.h": "2\n",
        "lib/sub/Makefile": "obj-y += deep.o\n",
        "lib/sub/deep.c": "3\n",
        "lib/sub/Kconfig": "4\n",
    }
    checkout.write(named | {"lib/stray.c": "5\n", "new.c": "6\n", "lib/new.o": "7\n"})
    submission = checkout.read()
    changed = {new for _, new in checkout.changes(submission.whole)}
    assert changed == {"lib/Makefile", "lib/Kconfig", *named}
    assert submission.notes[0].endswith(": lib/stray.c, new.c.")


def test_untracked_files_alone_are_no_work(checkout):
    checkout.commit("Accept", {"testwright-accepted.toml": "old\n"})
    checkout.write({"notes.txt": "x\n", "testwright-accepted.toml": "new\n"})
    assert "only untracked files (notes.txt)" in checkout.refusal()
    assert "testwright-accepted.toml" not in checkout.files(
        snapshot_of(checkout.path, checkout.cache)
    )


def test_a_tracked_file_that_is_ignored_can_go_and_come_back(checkout):
    checkout.commit("Add", {"lib/a.s": "nop\n"})
    (checkout.path / "lib/a.s").unlink()
    assert checkout.changes(checkout.read().whole) == {("lib/a.s", None)}
    checkout.write({"lib/a.s": "ret\n"})
    assert checkout.changes(checkout.read().whole) == {("lib/a.s", "lib/a.s")}


def test_committed_build_products_are_no_source(checkout, shipped):
    products = [".config", "lib/lcm.o", "lib/crc32table.h", "out/Makefile"]
    checkout.commit("Everything", dict.fromkeys(products, "1\n") | {"out/.gitignore": "*\n"})
    checkout.write(dict.fromkeys([*products, "lib/lcm.c"], "2\n"))
    whole = checkout.read().whole
    assert checkout.files(whole.base) == shipped
    assert checkout.changes(whole) == {("lib/lcm.c", "lib/lcm.c")}


def test_worktrees_and_clones_of_every_kind_are_checkouts(checkout):
    checkout.commit("One", {"lib/Makefile": "1\n"})
    checkout.commit("Two", {"lib/Makefile": "2\n"})
    checkout.git("config", "uploadpack.allowFilter", "true")
    checkout.git("worktree", "add", "../linked")
    checkout.git("clone", "--depth=2", f"file://{checkout.path}", "../shallow")
    checkout.git("clone", "--filter=blob:none", f"file://{checkout.path}", "../partial")
    checkout.git("sparse-checkout", "set", "--sparse-index", "lib")
    for name in ("linked", "shallow", "checkout"):
        tree = checkout.beside(name)
        tree.append("lib/lcm.c", "/* more */\n")
        submission = tree.read(base="HEAD~")
        assert titles(submission) == ["Two", "Uncommitted work"]
        assert len(tree.changes(submission.whole)) == 2
    assert "partial clone lacks" in checkout.beside("partial").refusal(base="HEAD~")


def test_the_checkout_is_neither_touched_nor_obeyed(checkout, tmp_path, monkeypatch):
    checkout.commit("Filter", {".gitattributes": "* filter=mark text eol=lf ident\n"})
    checkout.commit("Change", {"lib/Makefile": "obj-y += other.o\n"})
    patch = checkout.git("show")
    checkout.git("reset", "--hard", "HEAD~")
    checkout.git("update-index", "--split-index", "--assume-unchanged", "lib/lcm.c")
    for key in ("filter.mark.clean", "core.fsmonitor", "core.pager"):
        checkout.git("config", key, f"touch {tmp_path}/ran")
    monkeypatch.setenv("GIT_INDEX_FILE", str(checkout.path / ".git/index"))
    checkout.write({"lib/lcm.c": "$Id: x $\r\n", "lib/Kconfig": "obj-y += other.o\n"})

    def state():
        return {path: path.lstat().st_ctime_ns for path in checkout.path.rglob("*")}

    for path in state():
        os.utime(path, (1, 1))
    before = state()
    checkout.read(patch)
    assert checkout.files(checkout.read(base="HEAD~").whole.head)["lib/lcm.c"] == "$Id: x $\r\n"
    assert "no commit" in checkout.refusal(base=":Makefile")
    assert state() == before
    assert not (tmp_path / "ran").exists()
