"""The interpreter and the reproducers, in a real guest."""

import errno
import struct
from pathlib import Path

import pytest

from testwright.config import Settings
from testwright.environments.programs import compiled
from testwright.formats import ktap
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.execute.machine import Userland
from testwright.kernel.programs import integrity, variants
from testwright.kernel.programs.library import open_library
from testwright.kernel.scenes.catalogue import choose, load_scenes
from testwright.kernel.session import kernel_of_tree
from testwright.kernel.source import snapshot_of
from testwright.kernel.stress.attempt import Attempt, Injection
from testwright.kernel.stress.corruption import damage
from testwright.kernel.stress.rig import rigged
from testwright.kernel.stress.stacks import injection_site
from testwright.kernel.stress.standalone import Expectation, Reproducer, c_source
from testwright.store.home import Home
from testwright.tool import Context

pytestmark = pytest.mark.kernel

COUNTER = "it = eventfd2(5, EFD_NONBLOCK)\nwrite(it, [2], size)\nread(it, out(8), size)"


@pytest.fixture(scope="module")
def booted_rig(kernel_home, linux_tree):
    home = Home(kernel_home)
    context = Context(
        "rig", Settings(home=kernel_home, accel="tcg"), home.artifacts, home.cache, print
    )
    scenes = choose(load_scenes([]), [])
    with Builder(context, BuildOptions()) as builder:
        recipe = kernel_of_tree(builder, snapshot_of(linux_tree, home.cache))
        library = open_library(builder, recipe, scenes, [])
        with rigged(
            builder, builder.kernel(recipe, "the kernel"), Userland(), scenes, library
        ) as rig:
            yield rig


@pytest.fixture
def rig(booted_rig):
    booted_rig.reset()
    return booted_rig


def results(rig, *texts):
    programs = [rig.library.parse(text) for text in texts]
    return [
        [each.result for each in run.answers[: len(program.calls)]]
        for program, run in zip(programs, rig.run(programs), strict=True)
    ]


def test_results_and_written_memory_come_back(rig):
    (run,) = rig.run([rig.library.parse(COUNTER)])
    assert [each.result for each in run.answers[:3]] == [0, 8, 8]
    assert run.answers[2].output == struct.pack("<Q", 7)


def test_a_program_leaves_nothing_to_the_next(rig):
    maker = 'mkdir("a", 0o700)\nfile = open("a/b", O_CREAT | O_EXCL, 0o600)\nsetuid(1)\ngetuid()'
    assert results(rig, maker, "getuid()", maker) == [[0, 0, 0, 1], [0], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("it = eventfd2(0, 0)\nread(it, out(8), size)", [0, -errno.EINTR]),
        ("getuid()\nexit(1)\ngetuid()", [0]),
        ("munmap(0x20000000, 0x100000)\nread(0, out(8), size)", [0]),
        ("kill(-1, 9)", []),
    ],
)
def test_a_program_that_blocks_or_dies_does_not_end_the_batch(rig, text, expected):
    assert results(rig, text, COUNTER) == [expected, [0, 8, 8]]


def test_a_hasty_call_is_interrupted_only_if_it_waits(rig):
    waits = rig.library.parse("it = eventfd2(0, 0)\nread(it, out(8), size)")
    works = rig.library.parse(f"{COUNTER}\nmmap(0, 1 << 22, 3, MAP_PRIVATE | 0x8020, -1, 0)")
    runs = rig.attempt([Attempt(each, hasty=True) for each in (waits, works) * 20])
    assert {run.answers[1].result for run in runs[::2]} == {-errno.EINTR}
    assert not any(answer.blocked for run in runs[1::2] for answer in run.answers)


def test_an_unprivileged_call_is_refused_and_the_next_is_not(rig):
    program = rig.library.parse('sethostname("a", 1)\nsethostname("b", 1)')
    (run,) = rig.run([variants.unprivileged(program, 0)])
    assert [each.result for each in run.answers[:4]] == [0, -errno.EPERM, 0, 0]


def test_a_sound_kernel_reads_back_what_was_written(rig):
    for check in integrity.checks(rig.library, 0):
        (run,) = rig.run([check.program])
        assert all(run.answers[call].result == result for call, result in check.results.items())
        assert not damage(check, run)


def test_a_panic_is_put_down_to_its_program(rig):
    panic = 'it = open("/proc/sysrq-trigger", O_WRONLY, 0)\nwrite(it, "c", 1)'
    runs = rig.run([rig.library.parse(text) for text in (COUNTER, panic, COUNTER)])
    assert [run.fault and run.fault.crash.kind for run in runs] == [None, "panic", None]
    assert runs[0].complete and runs[2].complete


def test_property_15_injected_faults_stay_in_one_call_of_the_guest(rig):
    program = rig.library.parse("eventfd2(0, 0)\neventfd2(0, 0)")
    faulted, plain = rig.attempt([Attempt(program, Injection("slab", 0, 1)), Attempt(program)])
    assert [each.result for each in faulted.answers[:2]] == [-errno.ENOMEM, 0]
    assert "eventfd" in injection_site(faulted.log)[0]
    assert [each.result for each in plain.answers[:2]] == [0, 1] and not plain.injected
    rig.reset()
    assert rig.machine.guest.read_file("/sys/kernel/debug/failslab/ignore-gfp-wait") == b"Y\n"
    on_host = Path("/proc/thread-self/fail-nth")
    assert not on_host.exists() or on_host.read_text() == "0\n"


def test_the_examples_that_are_always_set_run_clean(rig):
    runs = rig.run(rig.library.examples)
    assert len(runs) > 200
    assert [
        e.name for e, run in zip(rig.library.examples, runs, strict=True) if not run.complete
    ] == []
    unknown = [
        why
        for each in rig.library.left_out.values()
        for why in each
        if "the kernel has no" not in why
    ]
    assert unknown == []


@pytest.mark.parametrize(("total", "status"), [(7, "pass"), (8, "fail")])
def test_a_reproducer_prints_ktap_whatever_text_it_holds(rig, tmp_path, total, status):
    hostile = '*/ "\\ ??/ %n \n#error'
    program = rig.library.parse(f"{COUNTER}\nnäme = memfd_create({hostile!r}, 0)")
    reproducer = Reproducer(program, hostile, [Expectation(2, 8, ((0, struct.pack("<Q", total)),))])
    (tmp_path / "test.c").write_text(c_source(rig.context, rig, rig.library, reproducer, 3))
    with compiled(rig.context, [tmp_path / "test.c"], ["-Werror"]) as executable:
        rig.machine.guest.write_file("/work/test", executable.read_bytes())
    done = rig.machine.guest.run(["sh", "-c", "chmod +x test && ./test"], timeout=60)
    (result,) = ktap.leaves(ktap.parse(done.stdout.decode())).values()
    assert (result.status, done.status) == (status, status == "fail")
