"""The public tool `kernel_bench`. What it does is imported only when it is called."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from testwright.catalogue.kernel import tools
from testwright.catalogue.kernel.inputs import KernelInput, Scenes, Text, Texts
from testwright.records.check import CheckResult
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.tool import Context, Tool

if TYPE_CHECKING:
    from testwright.catalogue.kernel.bench_plan import Benching


class BenchInput(KernelInput):
    workloads: Texts = Field(
        [], description="Only these: names, or paths of TOML files, programs, scripts or C files."
    )
    scenes: Scenes = Field([])
    threshold: float | None = Field(
        None, gt=0, le=1000, description="The percent by which a metric may become worse; else 5."
    )
    rounds: int | None = Field(
        None, ge=6, le=1000, description="The most boots of each kernel; else 12, or 24 if timed."
    )
    budget: float | None = Field(
        None, ge=0, le=86400, description="Seconds to seek calls that run the change; else 30."
    )
    baseline: Text | None = Field(
        None, description="In place of a change: compare the tree with this version, or `latest`."
    )
    save_baseline: bool = Field(False, description="In place of a change: store the tree as one.")


def _benching(given: BenchInput, reach: Reach) -> "Benching":
    from testwright.catalogue.kernel.bench_plan import Benching
    from testwright.catalogue.kernel.confinement import locate_file, locate_test
    from testwright.kernel.bench.catalogue import is_a_name

    return Benching(
        workloads=[w if is_a_name(w) else str(locate_test(w, reach)) for w in given.workloads],
        scenes=[locate_file(each, reach) for each in given.scenes],
        **given.model_dump(include={"threshold", "rounds", "budget", "baseline", "save_baseline"}),
    )


def _admit(given: BenchInput, reach: Reach) -> int | None:
    from testwright.catalogue.kernel.calls import subject_of

    with subject_of(given, reach) as subject:
        subject.options()
        wanted = _benching(given, reach)
        wanted.require_fit(subject)
    return None if wanted.is_of_the_tree else tools.admit(given, reach)


def _bench(given: BenchInput, context: Context) -> Plan:
    from testwright.catalogue.kernel.bench_plan import bench_plan
    from testwright.catalogue.kernel.calls import subject_of

    with subject_of(given, context.reach) as subject:
        return bench_plan(subject, _benching(given, context.reach), context)


TOOLS: list[Tool[Any, Any]] = [
    Tool(
        "kernel_bench",
        "Benchmark a change to the Linux kernel against its base, or a tree against a stored "
        "baseline. A slowdown is bisected and profiled. Takes minutes.",
        BenchInput,
        CheckResult,
        _bench,
        demand=tools.TWO_KERNELS,
        admit=_admit,
    )
]
