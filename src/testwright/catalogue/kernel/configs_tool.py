"""The public tools `kernel_configs` and `kernel_options`. Their work is imported on a call."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from testwright.catalogue.kernel.inputs import KernelInput, Texts
from testwright.catalogue.kernel.tools import ONE_KERNEL, TWO_KERNELS, admit
from testwright.records.check import CheckResult
from testwright.records.configs import LARGEST_SEED, MOST_OF_A_KIND, Kind, OptionsResult
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.tool import Context, Tool


class ConfigsInput(KernelInput):
    kinds: list[Kind] = Field(
        [],
        description="Build and boot these. With none, all are tried, but of default, maximal "
        "and random only the affected files are compiled.",
    )
    count: int | None = Field(
        None,
        ge=1,
        le=MOST_OF_A_KIND,
        description="So many random ones, and at most so many pairwise; else 1 and 10.",
    )
    seed: int = Field(0, ge=0, le=LARGEST_SEED, description="Of the first random configuration.")
    objects_only: bool = Field(False, description="Compile just the affected files.")
    budget: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Seconds for it all; else no limit."
    )
    fail_on: list[Literal["warning"]] = Field([], description="Count new warnings as regressions.")


class OptionsInput(KernelInput):
    resolve: Texts = Field([], description="Settings that are to hold, like KASAN or NET=n.")
    untested: bool = Field(False, description="List how often the change's options were tested.")
    paths: Texts = Field([], description="Folders or files whose options are listed instead.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.resolve or self.untested or self.paths):
            raise ValueError("give resolve, untested or paths")
        return self


def _configs(given: ConfigsInput, context: Context) -> Plan:
    from testwright.catalogue.kernel.calls import subject_of
    from testwright.catalogue.kernel.configs_plan import configs_plan
    from testwright.kernel.configs.choosing import Request

    with subject_of(given, context.reach) as subject:
        return configs_plan(subject, Request.model_validate(dict(given)), given.fail_on, context)


def _admit_options(given: OptionsInput, reach: Reach) -> None:
    from testwright.catalogue.kernel.calls import subject_of
    from testwright.catalogue.kernel.configs_plan import wanted_values

    with subject_of(given, reach) as subject:
        subject.options()
        wanted_values(given.resolve)
        for path in given.paths:
            reach.locate(subject.tree / path)


def _options(given: OptionsInput, context: Context) -> Plan:
    from testwright.catalogue.kernel.calls import subject_of
    from testwright.catalogue.kernel.configs_plan import options_plan

    _admit_options(given, context.reach)
    with subject_of(given, context.reach) as subject:
        return options_plan(subject, given.resolve, given.paths, context, untested=given.untested)


TOOLS: list[Tool[Any, Any]] = [
    Tool(
        "kernel_configs",
        "Build, boot and smoke-test a change to the Linux kernel in many configurations, and "
        "name the options with which it fails. Takes minutes, or hours for the large kinds.",
        ConfigsInput,
        CheckResult,
        _configs,
        demand=TWO_KERNELS,
        admit=admit,
    ),
    Tool(
        "kernel_options",
        "Say why Kconfig options do not survive and which settings cure that, or list the options "
        "that stored runs have seldom or never tested. It builds no kernel.",
        OptionsInput,
        OptionsResult,
        _options,
        demand=ONE_KERNEL,
        admit=_admit_options,
    ),
]
