"""What is known of one run of a plan. The JSON form is a public interface."""

import uuid
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from testwright.errors import InfrastructureError, SubjectError, TestwrightError, UsageError
from testwright.records.plan import Plan

Status = Literal["pending", "running", "completed", "failed"]
Family = Literal["usage", "subject", "infrastructure"]

_FAMILIES: dict[Family, type[TestwrightError]] = {
    "usage": UsageError,
    "subject": SubjectError,
    "infrastructure": InfrastructureError,
}


def new_run_id() -> str:
    return uuid.uuid4().hex[:12]


class Failure(BaseModel):
    """An error in a form that outlives its process."""

    family: Family
    cause: str
    cure: str = ""

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        for family, kind in _FAMILIES.items():
            if isinstance(error, kind):
                return cls(family=family, cause=error.cause, cure=error.cure)
        return cls(
            family="infrastructure",
            cause=f"unexpected {type(error).__name__}: {error}",
            cure="-v shows the traceback",
        )

    def as_error(self) -> TestwrightError:
        return _FAMILIES[self.family](self.cause, self.cure)


class StepRecord(BaseModel):
    step_number: int
    tool: str
    input: dict[str, Any] = Field(description="As in the plan, with its markers.")
    output: Any = None
    status: Status
    error: str | None = None
    seconds: float | None = None


class RunSummary(BaseModel):
    run_id: str
    prompt: str = Field(description="What was asked; for a check, its command line.")
    status: Status
    interrupted: bool = Field(False, description="Its process died, so it is `pending` again.")
    verdict: str | None = None
    created_at: datetime
    completed_at: datetime | None = None


class Run(RunSummary):
    plan: Plan
    execution_log: list[StepRecord]
    failure: Failure | None = Field(None, exclude=True)
    settings: dict[str, Any] = Field(exclude=True, description="Those that it began with.")
    delivery: dict[str, Any] = Field(exclude=True, description="Where its caller wants results.")

    @property
    def result(self) -> Any:
        """The output of the last step of a completed run."""
        return self.execution_log[-1].output
