from pathlib import Path

from testwright.config import Settings
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.coverage.scope import Request, paths_in, scope_of
from testwright.kernel.source import read_submission
from testwright.store.home import Home
from testwright.tool import Context

FILES = {
    "Makefile": "VERSION = 6\nPATCHLEVEL = 12\n",
    "Kbuild": "",
    "Kconfig": "",
    "lib/a.c": "int a(void)\n{\n\treturn 1;\n}\n",
    "lib/a.h": "int a(void);\n",
    "lib/a_kunit.c": "kunit_test_suite(a);\n",
    "lib/b.S": "nop\n",
    "library/c.c": "",
}
PATCH = """\
--- a/lib/a.c
+++ b/lib/a.c
@@ -2,3 +2,3 @@
 {
-\treturn 1;
+\treturn 2;
 }
--- a/lib/b.S
+++ b/lib/b.S
@@ -1 +1 @@
-nop
+ret
"""


def test_paths_choose_the_files_and_else_the_change_does(tmp_path, private_home):
    tree = tmp_path / "linux"
    for name, text in FILES.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    (tmp_path / "a.patch").write_text(PATCH)
    home = Home(private_home)
    context = Context("run", Settings(), home.artifacts, home.cache, print)
    revision = read_submission(tree, home.cache, patches=[tmp_path / "a.patch"]).whole
    with Builder(context, BuildOptions()) as builder:

        def scope(*given):
            paths = paths_in(tree, builder.source(revision.head), given)
            return scope_of(builder, Request(head=revision.head, revision=revision, paths=paths))

        of_change, of_folder = scope(), scope(tree / "lib", Path("./lib/"))
    assert (of_change.files, list(of_change.unmeasured)) == (["lib/a.c"], ["lib/b.S"])
    assert (of_folder.paths, of_folder.files) == (["lib/"], ["lib/a.c", "lib/a.h"])
    assert of_change.changed == of_folder.changed == {"lib/a.c": {3}}
