import subprocess

import pytest

from testwright.kernel.generate.interface import interface_of, keep_common
from testwright.kernel.generate.target import Target
from testwright.kernel.programs.constants import Constants
from testwright.kernel.programs.library import Library
from testwright.kernel.routes.graph import Routes
from testwright.kernel.routes.signatures import Parameter, Signature
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.survey.dwarf import DebugInfo

PRELUDE = "typedef unsigned long size_t; typedef unsigned char u8; typedef unsigned int u32;\n"


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    """The object file that the real compiler makes of some C."""
    output = tmp_path_factory.mktemp("objects") / "unit.o"
    flags = ["-O2", "-gdwarf-4", "-ffunction-sections", "-fdata-sections", "-fno-pie", "-w"]
    flags += ["-fno-asynchronous-unwind-tables"]

    def compile_(source):
        command = ["gcc", *flags, "-c", "-xc", "-", "-o", output]
        subprocess.run(command, input=PRELUDE + source, text=True, check=True)
        return output.read_bytes()

    return compile_


@pytest.fixture(scope="session")
def target_of(compile_c):
    """The function `f` of some C, as a target."""

    def describe(base, head=None, **fields):
        interfaces = {
            side: interface_of(DebugInfo(compile_c(source)).signature("f"), source, {})
            for side, source in {"base": base, "head": head or base}.items()
        }
        keep_common(*interfaces.values())
        place = {"file": "lib/f.c", "unit": "lib/f.c"}
        return Target(name="f", role="changed", interfaces=interfaces, **place, **fields)

    return describe


SIGNATURES = {
    "eventfd2": ["unsigned int count", "int flags"],
    "read": ["unsigned int fd", "char __user * buf", "size_t count"],
    "write": ["unsigned int fd", "const char __user * buf", "size_t count"],
    "ioctl": ["unsigned int fd", "unsigned int cmd", "unsigned long arg"],
    "openat": ["int dfd", "const char __user * filename", "int flags", "umode_t mode"],
    "lseek": ["unsigned int fd", "off_t offset", "unsigned int whence"],
    "pipe2": ["int __user * fildes", "int flags"],
    "msgget": ["key_t key", "int msgflg"],
    "msgctl": ["int msqid", "int cmd", "struct msqid_ds __user * buf"],
    "pwrite64": ["unsigned int fd", "const char __user * buf", "size_t count", "loff_t pos"],
    "pread64": ["unsigned int fd", "char __user * buf", "size_t count", "loff_t pos"],
    "fsync": ["unsigned int fd"],
    "fadvise64": ["int fd", "loff_t offset", "size_t len", "int advice"],
    "close_range": ["unsigned int fd", "unsigned int max_fd", "unsigned int flags"],
    "brand_new": ["int fd", "u32 __user * answer", "size_t size", "unsigned int flags"],
}
EXAMPLES = """
# A counter
counter = eventfd2(0, EFD_NONBLOCK)
write(counter, [u64(1)], size)
read(counter, out(8), size)

# A pipe
pipe2([made(reader), made(writer)], 0)
write(writer, "text", size)
ioctl(reader, 0x541B, out(4))

# A queue
queue = msgget(0, 0o1600)
msgctl(queue, 2, [struct(u8(1), be32(2)), [attr(1, u16(queue), attr(2, b"x"))], u32(size)])
"""


@pytest.fixture(scope="session")
def small_library():
    """Of a made-up tree, in which the way to the change is a call that no example makes."""
    signatures = {
        name: Signature(
            name, number, tuple(Parameter(*p.rsplit(" ", 1)) for p in parameters), "a.c"
        )
        for number, (name, parameters) in enumerate(SIGNATURES.items())
    }
    constants = Constants(
        {"linux/eventfd.h": {"EFD_SEMAPHORE": 1, "EFD_NONBLOCK": 0o4000, "EFD_CLOEXEC": 0o2000000}}
    )
    return Library(
        signatures,
        constants,
        [Scene(name="mine", programs=EXAMPLES)],
        Routes(calls={"brand_new": 0}),
    )
