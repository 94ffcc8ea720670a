"""Builds the kernels of a benchmark, and has them sampled, bisected and profiled."""

from collections.abc import Collection, Mapping, Sequence

from pydantic import BaseModel

from testwright.analysis.bisection import Untestable
from testwright.environments.guest import BootFailure
from testwright.kernel.bench import profiling
from testwright.kernel.bench.aim import Aimed
from testwright.kernel.bench.culprit import Bisector, Cause, worst_first
from testwright.kernel.bench.line import Line
from testwright.kernel.bench.sampling import Rules, Sampler, Tally, settle, take_turns, workload_of
from testwright.kernel.bench.station import Round, Station
from testwright.kernel.build.builder import Builder, Kernel
from testwright.kernel.build.configure import configure
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.change.analysis import Change, analyse
from testwright.kernel.setups import Failure, Setups
from testwright.kernel.sides import SIDES, Side, on_each
from testwright.records.benchmarks import Comparison, Series

_MOST_PROFILES = 5


class Sampled(BaseModel):
    tallies: dict[Side, Tally]
    comparisons: list[Comparison] = []
    failures: dict[Side, Failure] = {}

    @property
    def slower(self) -> list[Comparison]:
        return [each for each in self.comparisons if each.standing == "slower"]


class Causes(BaseModel):
    causes: list[Cause] = []


class _Unbootable(Untestable):
    def __init__(self, name: str, failure: BootFailure) -> None:
        super().__init__(f"does not boot: {failure.cause}")
        self.name = name
        output = f"{failure.cause}\n{failure.console}"
        self.failure = Failure(stage="boot", output=output, state=failure.state)


def sampler(station: Station, kernel: Kernel, name: str) -> Sampler:
    def sample(names: Collection[str]) -> Round:
        station.builder.context.progress(f"Measuring {name}: {', '.join(names)}")
        workloads = [each for each in station.suite.workloads if each.name in names]
        try:
            return station.round(kernel, workloads)
        except BootFailure:
            pass  # of so many boots, one may time out on a busy host
        try:
            return station.round(kernel, workloads)
        except BootFailure as failure:
            raise _Unbootable(name, failure) from None

    return sample


def measure(
    station: Station, setups: Setups, rules: Rules, baseline: dict[str, Series] | None, least: int
) -> Sampled:
    """Base and head, or head and a `baseline`, or head alone. Each gets `least` rounds."""
    result = Sampled(tallies={side: Tally() for side in SIDES}, failures=setups.failures)
    result.tallies["base"].series = baseline or {}
    kernels: dict[Side, Kernel] = {}

    def build(side: Side) -> None:
        try:
            kernels[side] = station.builder.kernel(setups.recipes[side], side)
        except BuildFailure as failure:
            result.failures[side] = Failure(stage="build", output=failure.output)

    on_each(build, setups.sides)
    if result.failures or not kernels:
        return result
    samplers = {side: sampler(station, kernel, side) for side, kernel in kernels.items()}
    names = [each.name for each in station.suite.workloads]
    try:
        take_turns(samplers, result.tallies, names, least)
        if baseline or "base" in samplers:
            result.comparisons = settle(samplers, result.tallies, names, rules)
    except _Unbootable as stuck:
        result.failures["base" if stuck.name == "base" else "head"] = stuck.failure
        try:
            if stuck.name == "base":
                samplers["head"]([])
        except _Unbootable as also:
            result.failures["head"] = also.failure
    return result


class Kernels:
    """Those of a line, each configured by its own Kconfig files from the same requests."""

    def __init__(self, builder: Builder, line: Line, change: Change, setups: Setups) -> None:
        self._builder, self._line, self._setups = builder, line, setups
        self._wishes = list(dict.fromkeys(change.wishes["head"] + change.wishes["base"]))
        self._built: dict[int, Kernel] = {}

    def at(self, place: int) -> Kernel:
        """Raises `Untestable`."""
        if place not in self._built:
            try:
                name = self._line.stops[place].commit.id[:12]
                self._built[place] = self._builder.kernel(self._recipe(place), name)
            except BuildFailure as failure:
                raise Untestable(f"does not build: {failure.first_error}") from None
        return self._built[place]

    def _recipe(self, place: int) -> Recipe:
        if place in (0, len(self._line.stops) - 1):
            return self._setups.recipes["head" if place else "base"]
        snapshot = self._line.stops[place].snapshot
        text = configure(self._builder, snapshot, self._wishes, self._setups.assigned).text
        return Recipe(source=snapshot, config=self._builder.context.artifacts.put(text.encode()))


def bisect(
    station: Station, kernels: Kernels, line: Line, sampled: Sampled, rules: Rules
) -> Causes:
    def sampler_at(place: int) -> Sampler:
        return sampler(station, kernels.at(place), line.stops[place].commit.id[:12])

    return Causes(causes=Bisector(line, sampler_at, sampled.tallies, rules).causes(sampled.slower))


def profile_steps(
    station: Station, kernels: Kernels, line: Line, aimed: Aimed, sampled: Sampled, found: Causes
) -> Causes:
    """Each cause between the two kernels that are nearest to it."""
    for rank, cause in enumerate(found.causes):
        if rank < _MOST_PROFILES:
            _profile(
                station,
                {"base": kernels.at(cause.good), "head": kernels.at(cause.bad)},
                cause,
                sampled,
            )
        edits = analyse(station.builder, line.revision(cause.good, cause.bad)).edits
        # The lines that ran are numbered as in head.
        is_head = cause.bad == len(line.stops) - 1
        ran = aimed.ran.get(workload_of(cause.metrics[0]), {}).get("head", {}) if is_head else {}
        profiling.blame(cause, edits, ran)
    return found


def profile_head(station: Station, setups: Setups, sampled: Sampled) -> Causes:
    """A baseline has no kernel to bisect from, or to profile."""
    slower: Sequence[Comparison] = worst_first(sampled.slower)
    if not slower:
        return Causes()
    cause = Cause(good=0, bad=0, metrics=[each.metric for each in slower])
    _profile(
        station, {"head": station.builder.kernel(setups.recipes["head"], "head")}, cause, sampled
    )
    return Causes(causes=[cause])


def _profile(
    station: Station, kernels: Mapping[Side, Kernel], cause: Cause, sampled: Sampled
) -> None:
    station.builder.context.progress(f"Profiling {cause.metrics[0]}")
    try:
        head = sampled.tallies["head"]
        cause.profile = profiling.profile(station, kernels, cause.metrics[0], head)
    except profiling.NoProfile as why:
        cause.notes.append(f"There is no profile, since {why}.")
