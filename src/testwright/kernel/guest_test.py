"""Runs the reproducer of a finding that is a program, as a check and a replay both do."""

import contextlib
from collections.abc import Iterator

from testwright.environments.programs import compiled
from testwright.kernel.build.builder import Builder, Kernel
from testwright.kernel.execute.machine import Userland
from testwright.kernel.replay import GuestTest
from testwright.kernel.scenes.stage import Stage, staged

TEST_SECONDS = 150


@contextlib.contextmanager
def staged_for(
    builder: Builder,
    kernel: Kernel,
    userland: Userland,
    test: GuestTest,
    gdb_port: int | None = None,
) -> Iterator[Stage]:
    """A guest in which `test.command` can run. Raises `BootFailure`."""
    context = builder.context
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(context.cache.scratch())
        copies = list(userland.copies)
        for number, (path, key) in enumerate((test.files | test.sources).items()):
            file = scratch / f"{number}.c" if path in test.sources else scratch / str(number)
            file.write_bytes(context.artifacts.get(key))
            file.chmod(0o755)
            if path in test.sources:
                file = stack.enter_context(compiled(context, [file], toolchain=kernel.toolchain))
            copies.append((file, path))
        yield stack.enter_context(
            staged(
                context,
                kernel,
                userland.model_copy(update={"copies": copies}),
                test.scenes,
                cpus=test.cpus,
                kernel_arguments=test.kernel_arguments,
                gdb_port=gdb_port,
            )
        )
