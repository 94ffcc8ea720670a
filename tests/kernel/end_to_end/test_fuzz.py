"""Each search here is given hours and stops at its find, so a busy machine only makes it slower."""

import json
import re
import time
from pathlib import Path

import pytest

from testwright.config import Settings
from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.machine import Userland
from testwright.kernel.fuzz.record import Sighting
from testwright.kernel.fuzz.syzkaller.crashes import C_FILE, confirm
from testwright.kernel.generate.trial import Fault
from testwright.kernel.replay import Replay
from testwright.store.corpus import CorpusStore, Stored
from testwright.store.home import Home
from testwright.store.runs import RunStore
from testwright.store.tables import fuzz_campaigns
from testwright.tool import Context

pytestmark = pytest.mark.full

SAMPLES = Path(__file__).parents[3] / "samples"


def words(product, sample, *flags):
    return [
        "kernel",
        "fuzz",
        product.tree,
        "--json",
        "--patch",
        SAMPLES / f"{sample}.patch",
        *flags,
    ]


def hunt(product, sample):
    result = product.result(*words(product, sample, "--fail-fast", "--budget", 7200))
    (finding,) = [each for each in result["findings"] if each["verdict"] == "regression"]
    assert result["status"] == 1
    reached = {each["surface"]: each["reached"] for each in result["fuzzing"]["strategy"]}
    return finding, re.findall(r"(?m)^(?:\w+ = )?(\w+)\(", finding["input"]), reached


@pytest.fixture(scope="module")
def overflow(product):
    return hunt(product, "msg-alloc")


def test_fuzzing_reaches_system_calls_and_the_crash_replays(product, overflow):
    finding, calls, reached = overflow
    assert (finding["kind"], finding["function"]) == ("crash", "alloc_msg")
    assert calls == ["msgget", "msgsnd"] and reached["syscalls"]
    replayed = product.run("kernel", "run", product.tree, "--finding", finding["id"])
    assert replayed.returncode and "slab-out-of-bounds" in replayed.stdout + replayed.stderr


def test_fuzzing_reaches_ioctls(product):
    finding, calls, reached = hunt(product, "fuzz/ioctl-name")
    assert "slab-out-of-bounds" in finding["title"] and "PROCMAP_QUERY" in finding["input"]
    assert calls[-1] == "ioctl" and reached["ioctls"]


def test_fuzzing_reaches_network_parsers(product):
    finding, calls, reached = hunt(product, "fuzz/packet-route")
    assert finding["function"] == "__ip_options_echo"
    assert "sendto" in calls and reached["packets"]


def test_an_input_that_hangs_is_saved_and_shrunk(product):
    finding, calls, _ = hunt(product, "fuzz/kept-lock")
    assert finding["kind"] == "hang" and "fcntl" in calls and len(calls) <= 3
    assert "F_SETPIPE_SZ" in Path(finding["reproducer"]).read_text()


def test_a_killed_campaign_resumes_from_its_last_round_and_grows_the_corpus(product):
    file, earlier = "fs/proc/task_mmu.c", Stored("getuid()", "/scratch/default")
    with RunStore(Home(product.home)) as runs:
        corpus = CorpusStore(runs.engine, "x86_64")
        corpus.save("", "", {earlier: [file]})
        corpus.forget("")
        known = len(corpus.programs([file], 9999))

        def saved():
            with runs.engine.connect() as connection:
                return connection.execute(fuzz_campaigns.select()).all()

        target = ["--target", f"{file}:do_procmap_query"]
        with product.start(
            "kernel", "fuzz", product.tree, *target, "--budget", 25, "--json"
        ) as run:
            next(line for line in run.stderr if line.startswith("Fuzzing"))
            while not saved():
                assert run.poll() is None
                time.sleep(0.2)
            run.kill()
        ((campaign, progress),) = saved()
        result = product.result("runs", "resume", campaign.partition("/")[0])
        before, after = json.loads(progress)["fuzzing"], result["fuzzing"]
        assert "Fuzzing: 0 of" not in result["progress"] and after["seconds"] >= 25
        assert after["programs"] >= before["programs"] > 0 and not saved()
        assert 0 < after["corpus_reused"] <= known
        assert len(corpus.programs([file], 9999)) == known + after["corpus_added"] > 1


def test_a_reproducer_of_syzkallers_kind_is_tried_on_both_sides(product, overflow):
    replay = Replay.model_validate_json(Path(overflow[0]["evidence"]["replay.json"]).read_text())
    source = """
        #include <sys/msg.h>
        int main(void) { long text[3] = { 1 }; return msgsnd(msgget(0, 01600), text, 5, 0); }
    """
    home, settings = Home(product.home), Settings(home=product.home, accel="tcg")
    seen = Fault(title="a crash", console="", state="")
    sighting = Sighting(fault=seen, program="", files={C_FILE: source})
    context = Context("import", settings, home.artifacts, home.cache, print)
    with Builder(context, replay.options) as builder:
        witness = confirm(builder, Userland(), replay.recipes, sighting)
    assert witness.fault.crash.kind == "out-of-bounds" and not sighting.old
