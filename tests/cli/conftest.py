import json
import runpy
from dataclasses import dataclass
from pathlib import Path

import pytest

from testwright import catalogue
from testwright.cli.entry import run


@dataclass
class Answer:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        """Whether this is exit 2, with one line that holds all the words."""
        one_line = (self.status, self.out, self.err.count("\n")) == (2, "", 1)
        return one_line and all(word in self.err for word in words)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        return Answer(run(list(map(str, arguments))), *capsys.readouterr())

    return call


@pytest.fixture
def toy_script():
    return Path(__file__).with_name("toy_checks.py")


@pytest.fixture
def toy_plan(toy_script, tmp_path, monkeypatch):
    """A check that is steered from `tmp_path`, with its tools in place of the catalogue's."""
    toy = runpy.run_path(str(toy_script))
    monkeypatch.setattr(catalogue, "registry", toy["registry"], raising=False)
    return toy["plan"](tmp_path)
