"""`kernel matrix`."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testwright.catalogue.kernel.check_plan import Search
from testwright.catalogue.kernel.matrix_plan import Wishes, matrix_plan, placements, subjects_of
from testwright.cli.checks import run_check
from testwright.cli.context import open_context
from testwright.cli.display import print_json, print_table
from testwright.cli.kernel_flags import KernelFlags
from testwright.cli.outputs import Outputs
from testwright.records.check import EXIT_STATUS
from testwright.reports.grids import runs_on


def matrix(flags: KernelFlags, search: Search, wishes: Wishes, outputs: Outputs) -> int:
    settings = flags.settings()
    outputs.validate_paths()
    words = ["testwright", *sys.argv[1:]]
    wishes = replace(wishes, command=shlex.join(_without_targets(words)))
    with open_context(settings) as context:
        plan = matrix_plan(flags, search, wishes, context)
    return run_check(plan, shlex.join(words), settings, outputs)


def show_placements(flags: KernelFlags, wishes: Wishes, *, json_output: bool) -> int:
    with open_context(flags.settings()) as context:
        placed = placements(subjects_of(flags, wishes, context.reach), wishes, context)
    if json_output:
        targets = [each.hardware.model_dump() | {"why": each.why} for each in placed]
        print_json({"schema": 1, "targets": targets})
    else:
        rows = [
            (each.hardware.target, each.hardware.architecture, runs_on(each.hardware), each.why)
            for each in placed
        ]
        print_table([("TARGET", "ARCHITECTURE", "RUNS ON", "WHY"), *rows])
    return EXIT_STATUS["pass" if all(each.hardware.kind for each in placed) else "error"]


def _without_targets(words: Sequence[str]) -> Iterator[str]:
    """So that a cell's own command can name it alone."""
    for before, word in zip(["", *words], words, strict=False):
        if "--target" not in (before, word.partition("=")[0]):
            yield word
