"""The two sides of a change."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from testwright.environments.boards import turns

Side = Literal["base", "head"]
SIDES: tuple[Side, Side] = ("base", "head")
Result = TypeVar("Result")


def on_each(work: Callable[[Side], Result], sides: Sequence[Side] = SIDES) -> dict[Side, Result]:
    """Do the same for each side at once: linking and emulation use one core each.

    Sides that share a board take turns on it.
    """
    task = turns.task()(work)
    turns.step_aside()
    with ThreadPoolExecutor(len(SIDES)) as pool:
        futures = {side: pool.submit(contextvars.copy_context().run, task, side) for side in sides}
        return {side: future.result() for side, future in futures.items()}
