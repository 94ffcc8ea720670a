"""The two sides of a change."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

Side = Literal["base", "head"]
SIDES: tuple[Side, Side] = ("base", "head")
Result = TypeVar("Result")


def on_each(work: Callable[[Side], Result], sides: Sequence[Side] = SIDES) -> dict[Side, Result]:
    """Do the same for each side at once: linking and emulation use one core each."""
    with ThreadPoolExecutor(len(SIDES)) as pool:
        futures = {side: pool.submit(contextvars.copy_context().run, work, side) for side in sides}
        return {side: future.result() for side, future in futures.items()}
