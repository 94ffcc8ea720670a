"""A differential flame graph, as SVG that needs no script."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from testwright.records.benchmarks import Profile
from testwright.reports.pages import render_page

_WIDTH, _MARGIN, _TOP, _ROW = 1000, 10, 58, 17
_LETTER = 6.7
_NEUTRAL, _MORE, _LESS = (228, 226, 222), (240, 80, 60), (80, 150, 240)


@dataclass
class _Node:
    name: str
    own_growth: int = 0
    base: int = 0
    head: int = 0
    width: int = 0
    """The larger side's, so that code which head no longer runs has a place too."""
    children: dict[str, "_Node"] = field(default_factory=dict)


def render(profile: Profile, title: str) -> str:
    root = _Node("all")
    for stack in profile.stacks:
        path = [root]
        for frame in stack.frames:
            path.append(path[-1].children.setdefault(frame, _Node(frame)))
        path[-1].own_growth += stack.head - stack.base
        for node in path:
            node.base += stack.base
            node.head += stack.head
            node.width += max(stack.base, stack.head)
    placed = list(_placed(root, 0, 0))
    scale = (_WIDTH - 2 * _MARGIN) / max(root.width, 1)
    depth = max(level for _, _, level in placed)
    # Where nothing really grew, chance must not look like a finding.
    strongest = max(1, root.width / 50, *(abs(node.own_growth) for node, _, _ in placed))
    boxes = [
        {
            "x": round(_MARGIN + start * scale, 1),
            "y": _TOP + (depth - level) * _ROW,
            "width": round(node.width * scale, 1),
            "colour": _colour(node.own_growth / strongest if root.base else 0),
            "label": _label(node.name, node.width * scale),
            "tip": f"{node.name}: {node.base} samples on base, {node.head} on head; "
            f"{node.own_growth:+} in the function itself",
        }
        for node, start, level in placed
    ]
    height = _TOP + (depth + 1) * _ROW + _MARGIN
    return render_page(
        "flame_graph.svg", title=title, root=root, boxes=boxes, width=_WIDTH, height=height
    )


def _placed(node: _Node, start: int, level: int) -> Iterator[tuple[_Node, int, int]]:
    yield node, start, level
    for _, child in sorted(node.children.items()):
        yield from _placed(child, start, level + 1)
        start += child.width


def _colour(strength: float) -> str:
    full = _MORE if strength > 0 else _LESS
    mixed = (
        round(pale + (deep - pale) * abs(strength))
        for pale, deep in zip(_NEUTRAL, full, strict=True)
    )
    return "#" + bytes(mixed).hex()


def _label(name: str, width: float) -> str:
    room = int((width - 5) / _LETTER)
    return name if len(name) <= room else f"{name[: room - 1]}…" if room > 2 else ""
