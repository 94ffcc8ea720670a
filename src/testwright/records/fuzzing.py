"""What a fuzzing campaign adds to the answer of a check. Its JSON form is a public interface."""

from typing import Literal

from pydantic import BaseModel, Field

Engine = Literal["builtin", "syzkaller"]
Surface = Literal["syscalls", "ioctls", "packets"]


class Approach(BaseModel):
    surface: Surface
    plan: str = Field(description="What was to be tried there, in words.")
    reached: int | None = Field(
        default=None, description="Programs that entered a changed function so, if counted."
    )


class CrashGroup(BaseModel):
    title: str
    times: int
    old: bool = Field(description="Whether the base has it too.")


class Fuzzing(BaseModel):
    engine: Engine
    strategy: list[Approach] = []
    seconds: float = Field(default=0, description="Of the budget, in all the run's attempts.")
    programs: int = 0
    corpus_reused: int = Field(default=0, description="Programs that earlier campaigns had stored.")
    corpus_added: int = 0
    crashes: list[CrashGroup] = []
