"""What the public kernel tools give, other than a verdict. A public interface."""

from pydantic import BaseModel, Field

from testwright.records.coverage import CoverageResult

OUTPUT_LIMIT = 64 * 1024


class Measurement(CoverageResult):
    programs: dict[str, str] = Field(description="The C source of each test in `filled`, by name.")


class KernelCrash(BaseModel):
    title: str
    report: str = Field(description="The kernel's report, or else the end of its console.")


class CommandOutcome(BaseModel):
    exit_status: int | None = Field(default=None, description="Null if the command did not end.")
    stdout: str = ""
    stderr: str = ""
    truncated: bool = Field(default=False, description="Whether a stream was cut, at 64 KiB.")
    timed_out: bool = False
    crash: KernelCrash | None = None
    memory_dump: str | None = Field(default=None, description="Its path, if one was asked for.")
