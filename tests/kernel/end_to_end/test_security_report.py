import pytest

from testwright.config import Settings
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.execute.machine import Userland
from testwright.kernel.replay import REPLAY_FILE, GuestTest, Replay
from testwright.kernel.security.rating import rate
from testwright.kernel.session import kernel_of_tree
from testwright.kernel.source import snapshot_of
from testwright.records.check import CheckResult, Finding
from testwright.store.home import Home
from testwright.tool import Context

pytestmark = pytest.mark.full

# Each exits with 1 where it gets what it tries for.
PROGRAMS = {
    "reproduced": "return getpid() > 0;",
    "not-reproduced": 'return !sethostname("x", 1);',
    "not-tried": "return 0;",
}


def test_an_overflow_that_any_user_can_cause_is_rated_so(product):
    result = product.check("msg-alloc", flags=["--budget", "600"])
    (security,) = [f["security"] for f in result["findings"] if f["file"] == "ipc/msgutil.c"]
    assert (security["cwe"], security["cvss"]["score"]) == (787, 7.8)
    assert security["exploitability"]["unprivileged"] == "reproduced"


def test_silence_without_privileges_counts_only_if_root_shows_it(kernel_home, linux_tree):
    home = Home(kernel_home)
    context = Context("rate", Settings(home=kernel_home), home.artifacts, home.cache, print)
    result = CheckResult(run_id="rate", verdict="regression")
    with Builder(context, BuildOptions(fragments=("CONFIG_LKDTM=y",))) as builder:
        snapshot = snapshot_of(linux_tree, home.cache)
        kernel = {"snapshots": {"head": snapshot}, "wishes": [], "options": builder.options}
        kernel["recipes"] = {"head": kernel_of_tree(builder, snapshot)}
        for name, body in PROGRAMS.items():
            source = f"#include <unistd.h>\nint main(void) {{ {body} }}\n".encode()
            test = GuestTest(command=["/a"], sources={"/a": home.artifacts.put(source)})
            replay = Replay(tree=linux_tree, suite=None, test=test, **kernel)
            result.artifacts[name] = home.artifacts.put(replay.model_dump_json().encode())
            told = {"id": name, "title": name, "evidence": {REPLAY_FILE: name}}
            result.findings.append(Finding(kind="corruption", verdict="regression", **told))
        rate(builder, result, Userland())
    assert [f.security.exploitability.unprivileged for f in result.findings] == [*PROGRAMS]
    assert [f.security.cvss.metrics[2].value for f in result.findings] == ["L", "H", "L"]
