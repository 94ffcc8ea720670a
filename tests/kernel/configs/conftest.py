"""A tree of a few files, built by the real Kconfig, compiler, linker and sandbox."""

import difflib
import json
import shutil
from pathlib import Path

import pytest

from testwright import process
from testwright.cli.entry import run


@pytest.fixture(scope="session")
def tiny_tree(linux_tree, tmp_path_factory):
    tools, tree = tmp_path_factory.mktemp("tools"), tmp_path_factory.mktemp("tiny") / "linux"
    made = process.run(
        ["make", "-C", linux_tree, f"O={tools}", "HOSTCFLAGS=-O0", "build_config"], timeout=600
    )
    assert made.returncode == 0, made.stderr
    shutil.copytree(Path(__file__).with_name("tiny"), tree)
    for program in ("kconfig/conf", "basic/fixdep"):
        shutil.copy(tools / "scripts" / program, tree / "scripts")
    return tree


@pytest.fixture(scope="session")
def tiny_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("tiny-cache")


@pytest.fixture
def command(capsys, private_home, tiny_cache):
    (private_home / "cache").symlink_to(tiny_cache)

    def call(*words):
        capsys.readouterr()
        status = run(list(map(str, words)))
        out, err = capsys.readouterr()
        answer = json.loads(out) if "--json" in words and out else {"text": out}
        return answer | {"status": status, "progress": err}

    return call


@pytest.fixture
def configs(command, tiny_tree, tmp_path):
    """Takes edits, each a file, a text in it and what replaces that, and then flags."""

    def call(*words, tree=tiny_tree):
        patch = ""
        for file, old, new in (word for word in words if isinstance(word, tuple)):
            text = (tree / file).read_text()
            assert text.count(old) == 1
            sides = (each.splitlines(keepends=True) for each in (text, text.replace(old, new)))
            patch += "".join(difflib.unified_diff(*sides, f"a/{file}", f"b/{file}"))
        flags = [word for word in words if not isinstance(word, tuple)]
        if patch:
            (tmp_path / "change.patch").write_text(patch)
            flags += ["--patch", tmp_path / "change.patch"]
        return command("kernel", "configs", tree, "--json", *flags)

    return call
