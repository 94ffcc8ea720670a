"""Measures speed under TCG, as ratios from one run.

Usage: run.py TREE [pristine|verdict|programs]...
"""

import contextlib
import json
import os
import random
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
from testwright.kernel.execute.instrument import measured
from testwright.kernel.execute.machine import Userland, booted
from testwright.kernel.programs.library import open_library
from testwright.kernel.programs.mutate import Mutator
from testwright.kernel.scenes.catalogue import choose, load_scenes
from testwright.kernel.session import kernel_of_tree
from testwright.kernel.source import snapshot_of
from testwright.kernel.stress.attempt import Attempt
from testwright.kernel.stress.rig import rigged
from testwright.kernel.stress.search import Aim, Search

HERE = Path(__file__).resolve().parent
DEV_CACHE = Path(os.environ.get("DEV_CACHE") or Path.home() / ".cache" / "testwright-dev")
SETTINGS = Settings(home=os.environ.get("TESTWRIGHT_HOME", DEV_CACHE / "bench-home"), accel="tcg")
# One with a finding, which costs a second pair of builds, and one that passes.
PATCHES = {"lcm": "lib/math/lcm.c", "sysfs-streq": "lib/string_helpers.c"}
# Likewise, of those that only programs reach.
SEARCHED = ("eventfd-write", "syscall-same")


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
        print_shares(took, phases)
        print(f"  Testwright's own peak memory: {megabytes:.0f} MB (limit: 500)")


def programs(tree):
    with built(tree, BuildOptions()) as (builder, recipe):
        scenes, file = choose(load_scenes([]), []), "fs/eventfd.c"
        library = open_library(builder, recipe, scenes, [(file, "eventfd_write")])
        kernel = builder.kernel(measured(recipe, ["fs/eventfd.o"]), "the kernel")
        with rigged(builder, kernel, Userland(), scenes, library) as rig:
            lines = builder.source(recipe.source).text(file).count("\n")
            search = Search({"head": rig}, library, Aim(lines={"head": {file: {*range(lines)}}}), 0)
            took = seconds(lambda: search.run(30, persist=True))
            rate = search.programs_run / took
            chance = random.Random(0)
            mutator = Mutator(library, chance)
            anything = [mutator.mutated(chance.choice(library.examples), []) for _ in range(2000)]
            rig.reset()
            broad = len(anything) / seconds(lambda: rig.run(anything))
            alone = 1 / seconds(lambda: rig.afresh([Attempt(search.corpus[0])]), 11)
    print(f"Generated programs a second, in one guest: {rate:.0f} (target: 200)")
    print(f"  that is a 30 s search of {file}, with its generating, restores and start")
    print(f"  mutants of all the examples that are always set: {broad:.0f}")
    print(f"  batches against a restore for each program ({alone:.1f}): {rate / alone:.0f} times")
    for name in SEARCHED:
        patch = HERE.parent / "samples" / f"{name}.patch"
        check(tree, patch)
        forget_test_kernels()
        took, megabytes, phases = check(tree, patch)
        print(f"Patch to verdict, {name}: {took:.0f} s (limit: 120), peak {megabytes:.0f} MB")
        print_shares(took, phases)


def print_shares(took, phases):
    steps = sum(part for phase, part in phases.items() if "." not in phase)
    shares = phases | {"start-up and reading the tree": took - steps}
    print("  " + ", ".join(f"{phase} {part / took:.0%}" for phase, part in shares.items()))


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
    assert result["verdict"] in ("pass", "changed", "regression"), result["summary"]
    phases = {tool.removeprefix("kernel."): part for tool, part in result["seconds"].items()}
    return time.monotonic() - started, kilobytes / 1000, phases


def forget_test_kernels():
    """Leave only the plain bases, which are the kernels whose objects are cached."""
    with open_context(SETTINGS) as context:
        for key in set(context.cache.keys("kernel")) - set(context.cache.keys("objects")):
            with context.cache.entry("kernel", key) as entry:
                (entry / "done").unlink(missing_ok=True)


PARTS = {"pristine": pristine, "verdict": verdict, "programs": programs}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
