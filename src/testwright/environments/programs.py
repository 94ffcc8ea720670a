"""Builds Testwright's own small programs, once for each version of their source."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from testwright.environments.sandbox import Sandbox
from testwright.errors import InfrastructureError
from testwright.tool import Context


@contextlib.contextmanager
def built_once(
    context: Context, inputs: Sequence[bytes], build: Callable[[Path], object]
) -> Iterator[Path]:
    """Yield the cached file that `build` makes of `inputs`, safe from pruning meanwhile."""
    digest = hashlib.sha256()
    for content in inputs:
        digest.update(hashlib.sha256(content).digest())
    key = digest.hexdigest()[:32]
    while True:
        with context.cache.read("userland", key) as folder:
            if (folder / "built").exists():
                yield folder / "built"
                return
        with context.cache.entry("userland", key) as folder:
            if not (folder / "built").exists():
                build(folder / "partial")
                (folder / "partial").rename(folder / "built")


def compiled(
    context: Context, sources: Sequence[Path], flags: Sequence[str] = ()
) -> contextlib.AbstractContextManager[Path]:
    """A static executable, made of source files and their headers."""

    def compile_to(program: Path) -> None:
        sandbox = Sandbox(context.settings.sandbox, readable=sources, writable=[program.parent])
        units = [source for source in sources if source.suffix != ".h"]
        result = sandbox.run(
            ["gcc", "-static", "-Os", "-s", "-Wall", *flags, "-o", program, *units],
            timeout=context.settings.build_timeout,
        )
        if result.returncode:
            complaint = " ".join(result.stderr.decode(errors="replace").split())
            raise InfrastructureError(
                f"gcc cannot build a static program: {complaint}",
                "run `sudo apt-get install gcc libc6-dev`",
            )

    inputs = [*map(Path.read_bytes, sources), *map(str.encode, flags)]
    return built_once(context, inputs, compile_to)
