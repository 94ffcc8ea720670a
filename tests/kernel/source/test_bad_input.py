import gzip

import pytest

from testwright.kernel.source.patch_files import SIZE_LIMIT


def edit(path, hunk="@@ -1 +1 @@\n-a\n+b\n"):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{hunk}"


def add(path, line="x", mode="100644"):
    header = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{header}@@ -0,0 +1 @@\n+{line}\n\\ No newline at end of file\n"


def link(path, target):
    return add(path, target, "120000")


def rename(source, target):
    return f"diff --git a/{source} b/{target}\nrename from {source}\nrename to {target}\n"


GOOD = edit(
    "lib/lcm.c",
    "@@ -5,3 +5,3 @@\n {\n-\tif (a && b)\n+\tif (a)\n \t\treturn (a / gcd(a, b)) * b;\n",
)
REFUSALS = {
    "is empty": [b"", "\n \r\n"],
    "holds no unified diff": ["Hello\n", "Subject: [PATCH 0/2] Cover\n\nText\n"],
    "not plain text": [gzip.compress(GOOD.encode(), mtime=0), GOOD.encode("utf-16")],
    "0.patch does not apply: hunk 2 of lib/lcm.c, at line 9,": [GOOD + "@@ -9 +9 @@\n-x\n+y\n"],
    "spaces where the file has tabs": [GOOD.expandtabs(), GOOD.replace("\t", "\xa0 ")],
    "already applied": [
        edit("lib/lcm.c", "@@ -5,2 +5,2 @@\n {\n-\tif (a)\n+\tif (a && b)\n"),
        edit("lib/Kconfig", '@@ -1 +1,2 @@\n config LCM\n+\tbool "lcm"\n'),
        edit("lib/Kconfig", '@@ -1,0 +2 @@\n+\tbool "lcm"\n'),
        rename("lib/old.c", "lib/lcm.c"),
    ],
    "cut off": [
        GOOD[: GOOD.index("+\t")],
        GOOD[: GOOD.index(" \t\treturn")],
        GOOD[: GOOD.index("@@")],
        GOOD[: GOOD.index("+++")],
        GOOD + "diff --git a/lib/Ma",
        GOOD + "@@ -9,3 +",
        " 2 files changed, 5 insertions(+), 1 deletion(-)\n\n" + GOOD,
    ],
    "wrapped, lost or stray line": [GOOD.replace("(a && b)", "(a &&\nb)")],
    "more lines than stated": [GOOD + "+\tmore();\n"],
    "leaves the source tree": [
        edit("../outside"),
        add("lib/../../outside"),
        add("lib/.GIT/config"),
        "--- /dev/null\n+++ /outside\n@@ -0,0 +1 @@\n+x\n",
        rename("../outside", "lib/inside"),
        rename("lib/lcm.c", "/outside"),
        link("lib/out", "/outside"),
        link("lib/out", "../../outside"),
        link("lib/out", "up/..") + link("lib/up", ".."),
    ],
    "through the symbolic link": [
        link("lib/here", ".") + add("lib/here/x.c"),
        add("lib/away/x.c"),
        edit("lib/away/outside"),
        edit("lib/away"),
    ],
    "has no file": [edit("lib/absent/Makefile"), edit("absent/Makefile"), edit("lib/\x1b[2J")],
    "already exists": [add("lib/lcm.c")],
    "is a folder": [add("include/linux")],
    "too long": [add("x" * 300)],
    "binary file": ["diff --git a/x b/x\nnew file mode 100644\nGIT binary patch\nliteral 1\n"],
    "submodules": [add("lib/sub", mode="160000")],
    "leaves the source as it was": [edit("lib/lcm.c", "@@ -5 +5 @@\n-{\n+{\n")],
    "past the limit of 16 MB": [b"x" * (SIZE_LIMIT + 1)],
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_patch_is_refused_before_any_snapshot(tarball, cause):
    (tarball.path / "lib/away").symlink_to(tarball.path.parent)
    (tarball.path.parent / "outside").write_text("a\n")
    for patch in REFUSALS[cause]:
        assert cause in tarball.refusal(patch), patch
    assert tarball.cache.keys("source") == []


def test_a_missing_patch_is_named(tarball, tmp_path):
    assert "absent.patch cannot be read" in tarball.refusal(patches=[tmp_path / "absent.patch"])
    assert "holds no patch" in tarball.refusal(patches=[tarball.path])


def test_the_tree_must_be_a_supported_kernel(tarball):
    assert "does not exist" in tarball.beside("absent").refusal(GOOD)
    tarball.write({"Makefile": "all:\n"})
    assert "not a Linux kernel" in tarball.refusal(GOOD)
    tarball.write({"Makefile": "VERSION = 5\nPATCHLEVEL = 15\n"})
    assert "Linux 5.15; use 6.1" in tarball.refusal(GOOD)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({}, "no uncommitted work"),
        ({"base": "absent"}, "no commit 'absent'"),
        ({"base": ""}, "no commit ''"),
        ({"base": "--all"}, "no commit '--all'"),
        ({"base": "HEAD:lib"}, "no commit 'HEAD:lib'"),
        ({"base": "HEAD", "head": "main"}, "main adds no change to HEAD"),
        ({"head": "main"}, "--head needs --base"),
        ({"base": "a..b", "head": "main"}, "already names a head"),
        ({"base": "HEAD", "patches": ["x"]}, "cannot be combined"),
    ],
)
def test_bad_revisions_are_refused(checkout, flags, cause):
    assert cause in checkout.refusal(**flags)


def test_a_tarball_inside_a_repository_has_no_history(tarball, shipped):
    tarball.git("init", "..")
    tarball.commit("Vendor")
    assert "not a git checkout" in tarball.refusal(base="HEAD")
    assert "not a git checkout" in tarball.refusal()
    assert tarball.files(tarball.read(GOOD).whole.base) == shipped


def test_a_commit_with_a_forged_path_is_refused(checkout):
    entries = checkout.git("ls-tree", "HEAD") + f"040000 tree {checkout.tree_id()}\t..\n"
    tree = checkout.git("mktree", stdin=entries).strip()
    commit = checkout.git("commit-tree", "-p", "HEAD", "-m", "Forged", tree).strip()
    assert "leaves the tree" in checkout.refusal(base="HEAD", head=commit)
