"""The shell script that sets scenes, for a stage and for a reproducer alike."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from testwright.kernel.scenes.images import image_of
from testwright.kernel.scenes.scene import SCRATCH, Scene
from testwright.tool import Context

_PREAMBLE = Path(__file__).with_name("setup.sh")


def setup_script(context: Context, scenes: Sequence[Scene]) -> str:
    """For `sh`, as a file or on its standard input. It stops at the first command that fails.

    Raises `InfrastructureError` if a disk cannot be made.
    """
    lines = [line for scene in scenes if has_work(scene) for line in _lines(context, scene)]
    return "\n".join([_PREAMBLE.read_text(encoding="utf-8"), *lines, ""])


def has_work(scene: Scene) -> bool:
    return bool(scene.setup.strip() or scene.disk or scene.mounts)


def _lines(context: Context, scene: Scene) -> Iterator[str]:
    mark = shlex.quote(f"{SCRATCH}/{scene.name}.set")
    yield f"if [ ! -e {mark} ]; then"
    yield f"export DISK= FOLDER={shlex.quote(scene.folder)}"
    if scene.mounts:
        yield 'mkdir -p "$FOLDER"'
    if scene.disk:
        yield f"take_disk {shlex.quote(scene.name)} {scene.disk.size_mib}"
    if scene.disk and scene.disk.make:
        image = image_of(context, scene.disk)
        runs = " ".join(f"{start}:{count}" for start, count in image.runs)
        yield f"fill_disk {runs} <<'END-OF-DISK'\n{image.packed}END-OF-DISK"
    if scene.setup.strip():
        yield f"(eval {shlex.quote(scene.setup)}) </dev/null"
    yield f": >{mark}"
    yield "fi"
