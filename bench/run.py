"""Measures speed under TCG, as ratios from one run.

Usage: run.py TREE [pristine|verdict]...
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from testwright.cli.context import open_context
from testwright.config import Settings
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.execute.machine import Userland, booted
from testwright.kernel.session import kernel_of_tree
from testwright.kernel.source import snapshot_of

HERE = Path(__file__).resolve().parent
DEV_CACHE = Path(os.environ.get("DEV_CACHE") or Path.home() / ".cache" / "testwright-dev")
SETTINGS = Settings(home=os.environ.get("TESTWRIGHT_HOME", DEV_CACHE / "bench-home"), accel="tcg")
# One with a finding, which costs a second pair of builds, and one that passes.
PATCHES = {"lcm": "lib/math/lcm.c", "sysfs-streq": "lib/string_helpers.c"}


def seconds(work, times=1):
    """The median."""
    samples = []
    for _ in range(times):
        started = time.monotonic()
        work()
        samples.append(time.monotonic() - started)
    return statistics.median(samples)


@contextlib.contextmanager
def built(tree, options):
    with open_context(SETTINGS) as context, Builder(context, options) as builder:
        yield builder, kernel_of_tree(builder, snapshot_of(tree, context.cache))


def pristine(tree):
    options = BuildOptions(fragments=((HERE / "vng.config").read_text(),))
    with built(tree, options) as (builder, recipe), builder.context.cache.scratch() as scratch:
        with builder.workspace(recipe) as workspace:
            workspace.make("bzImage", jobs=builder.jobs)
            image = shutil.copy(workspace.build / "arch/x86/boot/bzImage", scratch)
        tools = Path(sys.executable).parent
        vng = [
            tools / "vng",
            "--run",
            image,
            "--disable-kvm",
            "--force-initramfs",
            "--exec",
            "true",
        ]
        environment = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}:/usr/sbin"}
        theirs = seconds(
            lambda: subprocess.run(
                vng, env=environment, stdin=subprocess.PIPE, check=True, timeout=600
            ),
            3,
        )
        with booted(builder.context, builder.kernel(recipe, "the kernel"), Userland()) as machine:

            def test():
                machine.reset()
                assert machine.guest.run(["/bin/true"], timeout=60).status == 0

            test()
            ours = seconds(test, 21)
    print(f"One test in a pristine kernel: {theirs / ours:.0f} times as fast as vng (target: 60)")
    print(f"  vng {theirs:.1f} s; restore and run {ours:.3f} s")


def verdict(tree):
    with built(tree, BuildOptions()) as (builder, recipe):
        kernel = builder.kernel(recipe, "the kernel")

        def boot():
            with booted(builder.context, kernel, Userland()):
                pass

        boot_seconds = seconds(boot, 3)
        makes = {}
        with builder.workspace(recipe, remake=PATCHES.values()) as workspace:
            workspace.make(jobs=builder.jobs)
            for name, file in PATCHES.items():

                def make(*targets, file=file):
                    (workspace.root / file).touch()
                    workspace.make(*targets, jobs=builder.jobs)

                makes[name] = seconds(make, 3), seconds(lambda make=make: make("vmlinux"), 3)
    for name, (make_seconds, link_seconds) in makes.items():
        patch = HERE.parent / "samples" / f"{name}.patch"
        check(tree, patch)  # caches the base in the configuration that this patch needs
        forget_test_kernels()
        took, megabytes, phases = check(tree, patch)
        ratio = took / (make_seconds + boot_seconds)
        print(f"Patch to verdict, {name}: {ratio:.1f} times make and one boot (target: 4)")
        print(f"  check {took:.1f} s; make {make_seconds:.1f} s; boot {boot_seconds:.1f} s")
        strict = took / (link_seconds + boot_seconds)
        print(f"  against `make vmlinux` ({link_seconds:.1f} s): {strict:.1f} times")
        phases["start-up and reading the tree"] = took - sum(phases.values())
        print("  " + ", ".join(f"{phase} {part / took:.0%}" for phase, part in phases.items()))
        print(f"  Testwright's own peak memory: {megabytes:.0f} MB (limit: 500)")


def check(tree, patch):
    """Its wall time, its peak memory without its children, and the time of each phase."""
    command = [
        sys.executable,
        "-m",
        "testwright",
        "kernel",
        "check",
        tree,
        "--patch",
        patch,
        "--json",
    ]
    environment = os.environ | {"TESTWRIGHT_HOME": str(SETTINGS.home), "TESTWRIGHT_ACCEL": "tcg"}
    started, kilobytes = time.monotonic(), 0
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as child:
        while True:
            for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    kilobytes = int(line.split()[1])
            with contextlib.suppress(subprocess.TimeoutExpired):
                result = json.loads(child.communicate(timeout=0.25)[0])
                break
    assert result["verdict"] in ("pass", "changed"), result["summary"]
    phases = {tool.removeprefix("kernel."): part for tool, part in result["seconds"].items()}
    return time.monotonic() - started, kilobytes / 1000, phases


def forget_test_kernels():
    """Leave only the plain bases, which are the kernels whose objects are cached."""
    with open_context(SETTINGS) as context:
        for key in set(context.cache.keys("kernel")) - set(context.cache.keys("objects")):
            with context.cache.entry("kernel", key) as entry:
                (entry / "done").unlink(missing_ok=True)


if __name__ == "__main__":
    for part in sys.argv[2:] or ["pristine", "verdict"]:
        {"pristine": pristine, "verdict": verdict}[part](Path(sys.argv[1]))
