"""The command line, on Debian's kernel source. Unrelated sample patches share one check,
since each check costs up to four links and boots. `make samples` checks them one by one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "samples"


class Product:
    def __init__(self, home, tree):
        self.home, self.tree = home, tree
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TESTWRIGHT_")}
        self.environment = inherited | {
            "TESTWRIGHT_HOME": str(home),
            "TESTWRIGHT_ACCEL": "tcg",
            "XDG_CONFIG_HOME": str(home / "config"),
        }

    def start(self, *words, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "testwright", *map(str, words)],
            **{"env": self.environment, "cwd": self.home, "stdin": subprocess.DEVNULL, **options},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *words, **options):
        with self.start(*words, **options) as child:
            stdout, stderr = child.communicate()
        return subprocess.CompletedProcess(words, child.returncode, stdout, stderr)

    def check_words(self, *samples):
        patches = [SAMPLES / f"{name}.patch" for name in samples]
        return ["kernel", "check", self.tree, "--json", "--patch", *patches]

    def check(self, *samples, flags=(), **options):
        return self.result(*self.check_words(*samples), *flags, **options)

    def result(self, *words, **options):
        done = self.run(*words, **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout) | {"status": done.returncode, "progress": done.stderr}


@pytest.fixture(scope="session")
def product(kernel_home, linux_tree):
    return Product(kernel_home, linux_tree)
