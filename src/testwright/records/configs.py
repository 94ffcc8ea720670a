"""What `kernel configs` adds to a check, and what it says of options. A public interface.

Options are named with `CONFIG_`, and a setting is written as in `CONFIG_NET=n`.
"""

from typing import Literal

from pydantic import BaseModel, Field

from testwright.records.verdict import Verdict

REPORTING_TOOL = "kernel.configs.options"
MOST_OF_A_KIND = 100
# The kernel's conf reads a seed as a C int.
LARGEST_SEED = 2**31 - 1 - MOST_OF_A_KIND

Kind = Literal["minimal", "pairwise", "default", "maximal", "random"]
Stage = Literal["configure", "compile", "link", "boot"]


class Dependency(BaseModel):
    option: str
    why: str
    values: list[str] = Field(description="Those with which the change can be compiled.")


class TriedConfiguration(BaseModel):
    name: str
    kind: Kind
    verdict: Verdict
    summary: str
    passed: Stage | None = Field(
        description="The last stage that head got through. `compile` is of the affected files "
        "alone, and `boot` includes the smoke test."
    )
    values: list[str] = Field(description="Of the options that the change depends on.")
    added: list[str] = Field(description="Set so that the change is compiled, or fragments hold.")
    added_to_boot: list[str] = Field(description="Set in a second kernel, which is the one booted.")
    dropped: list[str] = Field(description="Asked for, but not kept by Kconfig.")
    config: str | None = Field(description="The path of its .config.")


class Clash(BaseModel):
    """A setting that does not survive."""

    setting: str
    cause: str
    resolved_by: list[str] | None = Field(
        description="Settings with which the kernel's own conf keeps it. Null if none were found."
    )
    gives_up: list[str] = Field([], description="Other wanted settings that are lost that way.")
    obstacle: str = Field("", description="Why nothing resolves it.")


class OptionUse(BaseModel):
    option: str
    standing: Literal["never", "seldom", "covered"] = Field(
        description="Whether it was on in no stored run, in one or two, or in more."
    )
    runs: dict[str, int] = Field(description="For each value that it can take.")


class Usage(BaseModel):
    runs: int = Field(0, description="The stored runs that were read.")
    options: list[OptionUse] = Field([], description="The least tested first.")


class Configs(BaseModel):
    depends_on: list[Dependency] = []
    configurations: list[TriedConfiguration] = []
    pairs: int = Field(0, description="Of values of `depends_on` that can hold together.")
    pairs_tried: int = 0
    clashes: list[Clash] = []
    usage: Usage = Usage()


class OptionsResult(BaseModel, serialize_by_alias=True, validate_by_name=True):
    schema_version: int = Field(default=1, alias="schema")
    run_id: str
    kept: list[str] = Field([], description="Wanted settings that survive as they are.")
    clashes: list[Clash] = []
    usage: Usage | None = None

    @property
    def exit_status(self) -> int:
        return 1 if self.clashes else 0
