"""Runs one Coccinelle rule on one file, in the sandbox, and keeps the answer by content."""

import functools
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testwright import process
from testwright.environments.sandbox import SYSTEM_PATH, Sandbox
from testwright.errors import InfrastructureError
from testwright.kernel import needs
from testwright.kernel.build.recipe import digest
from testwright.tool import Context

RULES = Path(__file__).with_name("rules")
CPU_SECONDS = 60
_KIND = "scans"
_MOST_MEMORY = 4 << 30
# The limit is on processor time, so that a busy machine gives the same answer as an idle one.
_WALL_FOR_A_CPU_SECOND = 20
_OCAML_SETTINGS = Path("/etc/ocamlfind.conf")
_KILLED = {end for each in (signal.SIGKILL, signal.SIGXCPU) for end in (-each, 128 + each)}


class Unfinished(Exception):
    def __init__(self, why: str, *, timed_out: bool = False) -> None:
        super().__init__(why)
        self.timed_out = timed_out


@dataclass(frozen=True)
class Unit:
    """A file as Coccinelle gets it."""

    path: str
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
    """Those beside it that it includes, by name."""


def is_installed() -> bool:
    return all(need.present() for need in needs.FOR_SCANS)


def require() -> None:
    if not is_installed():
        cure = f"run `{needs.install_command(needs.FOR_SCANS)}`"
        raise InfrastructureError("this machine lacks Coccinelle", cure)


class Spatch:
    def __init__(self, context: Context, cpu_seconds: int = CPU_SECONDS) -> None:
        self._context = context
        self._cpu_seconds = cpu_seconds

    @functools.cached_property
    def version(self) -> str:
        answer = Sandbox(self._context.settings.sandbox).run(["spatch", "--version"], timeout=600)
        if not (found := re.search(rb"version (\S+)", answer.stdout)):
            raise InfrastructureError("Coccinelle does not run", "reinstall it")
        return found[1].decode()

    @property
    def compiles_ocaml(self) -> bool:
        return bool(shutil.which("ocamlopt", path=SYSTEM_PATH))

    def explain(self, rule: str) -> str:
        """What Coccinelle makes of a rule. Raises `Unfinished`."""
        return self._run(["--parse-cocci", "rule.cocci"], {"rule.cocci": rule})

    def apply(self, rule: str, options: Sequence[str], unit: Unit) -> str:
        """What the rule prints. Raises `Unfinished`."""
        folder = "".join(unit.path.rpartition("/")[:2])
        wanted = {} if "--no-includes" in options else unit.headers
        files = {folder + name: text for name, text in wanted.items()} | {unit.path: unit.text}
        files |= {"rule.cocci": rule, "macros.inc": (RULES / "macros.h").read_text()}
        words = ["--very-quiet", "--no-show-diff", "--macro-file", "macros.inc", *options]
        return self._run([*words, "--cocci-file", "rule.cocci", unit.path], files)

    def _run(self, words: list[str], files: Mapping[str, str]) -> str:
        key = digest(self.version, words, dict(files))
        # A few entries hold all the answers, as pruning looks at each entry after every command.
        with self._context.cache.read(_KIND, key[0]) as folder:
            if (folder / key).exists():
                return (folder / key).read_text(encoding="utf-8")
        printed = self._call(words, files)
        with self._context.cache.entry(_KIND, key[0]) as folder:
            (folder / "partial").write_text(printed, encoding="utf-8")
            (folder / "partial").rename(folder / key)
        return printed

    def _call(self, words: list[str], files: Mapping[str, str]) -> str:
        limits = ["prlimit", f"--cpu={self._cpu_seconds}", f"--data={_MOST_MEMORY}", "--core=0"]
        late = Unfinished(f"it took more than {self._cpu_seconds} s", timed_out=True)
        # Nothing else of the tree is there, such as a .cocciconfig that would add options.
        with self._context.cache.scratch() as scratch:
            for name, text in files.items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_text(text, encoding="utf-8", errors="surrogateescape")
            readable = [scratch, *filter(Path.exists, [_OCAML_SETTINGS])]
            try:
                done = Sandbox(self._context.settings.sandbox, readable=readable).run(
                    [*limits, "spatch", "-D", "report", *words],
                    cwd=scratch,
                    timeout=self._cpu_seconds * _WALL_FOR_A_CPU_SECOND,
                )
            except process.DeadlineError:
                raise late from None
        if done.returncode in _KILLED:
            raise late
        complaints = done.stderr.decode(errors="replace").splitlines()
        # After some exceptions it goes on, and exits with 0.
        if done.returncode or any(line.startswith(("EXN:", "Traceback")) for line in complaints):
            told = [line for line in complaints if not line.startswith(("Warning", "init_defs"))]
            raise Unfinished(" ".join(" ".join(told).split())[:200] or "Coccinelle failed")
        return done.stdout.decode(errors="replace")
