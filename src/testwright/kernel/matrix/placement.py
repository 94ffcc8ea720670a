"""Decides where a target runs. Boards are scarce and slow, so emulation goes first."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from testwright.kernel.matrix.hardware import Target
from testwright.records.boards import BoardFacts
from testwright.records.matrix import Hardware


@dataclass(frozen=True)
class Placement:
    hardware: Hardware
    why: str = ""
    """Why it is not emulated, and if it has no board either, why not."""


def place(
    target: Target,
    obstacles_to_emulation: Callable[[], Sequence[str]],
    describe: Callable[[str], BoardFacts],
    taken: Collection[str] = (),
) -> Placement:
    """No board is asked about unless one is needed. Those `taken` by other targets come last."""
    described = target.model_dump(include={"machine", "cpu", "cpus", "memory_mb", "peripherals"})
    hardware = Hardware(
        target=target.name, architecture=target.arch, build=target.build, **described
    )
    reasons = [] if target.kind == "physical" else list(obstacles_to_emulation())
    if target.kind != "physical" and not reasons:
        return Placement(hardware.model_copy(update={"kind": "virtual"}))
    boards = [(facts, _unfit(target, facts)) for facts in map(describe, target.boards)]
    if fit := [facts for facts, why in boards if not why]:
        best = min(fit, key=lambda facts: (facts.name in taken, facts.state != "free"))
        on_board = hardware.model_copy(update={"kind": "physical", "board": best.name})
        return Placement(on_board, "; ".join(reasons))
    reasons += [f"the board {facts.name} {why}" for facts, why in boards]
    return Placement(hardware, "; ".join(reasons))


def _unfit(target: Target, board: BoardFacts) -> str:
    if not board.usable:
        return f"is {board.state}: {board.reason}"
    if board.architecture not in (None, target.arch):
        return f"is for {board.architecture}"
    if target.transport and target.transport not in board.transports:
        return f"cannot be reached by {target.transport}"
    models = (each.partition(",")[0] for each in target.peripherals)
    lacking = [each for each in models if each not in board.features]
    return f"lacks the feature {', '.join(lacking)}" if lacking else ""
