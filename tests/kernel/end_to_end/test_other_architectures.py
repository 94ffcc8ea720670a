"""Cross-built kernels, device trees and an out-of-tree module, through the command line."""

import shutil
import subprocess
from pathlib import Path

import pytest

from testwright.environments.machine import architectures

pytestmark = pytest.mark.full

SAMPLES = Path(__file__).parents[3] / "samples"
# The search ends once the change has run, so this only keeps a busy machine from cutting it short.
PATIENT = ["--budget", "600"]


def failing(result):
    return {each["function"]: each for each in result["findings"] if each["verdict"] != "pass"}


def replayed(product, finding, side):
    words = ["kernel", "run", product.tree, "--finding", finding["id"], "--on", side]
    return product.run(*words).returncode


@pytest.mark.parametrize("architecture", architectures()[1:])
def test_calls_and_programs_tell_wrong_changes_from_right_ones(product, architecture):
    samples = "lcm", "sethostname", "int-sqrt", "clamp-same"
    result = product.check(*samples, flags=["--arch", architecture, *PATIENT])
    assert (result["verdict"], result["architecture"]) == ("changed", architecture)
    assert (sorted(failing(result)), result["reasons"]) == (["lcm", "sys_sethostname"], [])
    assert result["coverage"]["changed_lines_run"] == result["coverage"]["changed_lines"] >= 4
    finding = failing(result)["sys_sethostname"]
    assert f" {architecture} machine" in Path(finding["reproducer"]).read_text()
    assert [replayed(product, finding, side) for side in ("base", "head")] == [0, 1]


def test_a_change_under_arch_is_tested_on_that_architecture(product):
    result = product.check("arm64-insn")
    assert (result["verdict"], result["architecture"]) == ("changed", "arm64")
    assert list(failing(result)) == ["aarch64_insn_extract_system_reg"]


def test_a_broken_device_tree_is_a_regression_with_no_kernel_built(product):
    result = product.check("device-tree")
    (finding,) = result["findings"]
    assert (result["status"], finding["kind"]) == (1, "build")
    assert finding["file"].endswith("hifive-unleashed-a00.dts")
    assert "Configuring" not in result["progress"]
    assert "Building base" not in result["progress"]


def test_each_side_boots_with_its_own_version_of_a_device_tree(product, tmp_path):
    blob, place = tmp_path / "virt.dtb", "arch/arm64/boot/dts/virt.dts"
    machine = ["-M", f"virt,dumpdtb={blob}", "-cpu", "cortex-a57", "-m", "512", "-nic", "none"]
    subprocess.run(["qemu-system-aarch64", *machine, "-display", "none"], check=True)
    text = subprocess.check_output(["dtc", "-q", "-I", "dtb", blob], text=True)
    # The seeds are new in each dump, and would make a new kernel of each run.
    lines = [line for line in text.splitlines() if "-seed = " not in line]
    lines.append('/ { model = "Before"; };')
    added = "".join(f"+{line}\n" for line in lines)
    first, second, test = (tmp_path / name for name in ("1.patch", "2.patch", "model.sh"))
    first.write_text(f"--- /dev/null\n+++ b/{place}\n@@ -0,0 +1,{len(lines)} @@\n{added}")
    second.write_text(
        f"--- a/{place}\n+++ b/{place}\n@@ -{len(lines)} +{len(lines)} @@\n"
        f"-{lines[-1]}\n+{lines[-1].replace('Before', 'After')}\n"
    )
    test.write_text("grep -q Before /sys/firmware/devicetree/base/model\n")
    words = ["--patch", first, second, "--each-commit", "--dtb", place, "--test", test]
    result = product.result("kernel", "check", product.tree, "--json", *words)
    assert [each["verdict"] for each in result["commits"]] == ["inconclusive", "regression"]
    assert [each["kind"] for each in failing(result).values()] == ["test"]


def test_an_out_of_tree_module_is_loaded_called_and_unloaded(product, tmp_path):
    module = shutil.copytree(SAMPLES / "out-of-tree", tmp_path / "fan")
    words = ["--module", module, "--patch", module / "rounding.patch", module / "unload.patch"]
    result = product.result("kernel", "check", product.tree, "--json", *words, *PATIENT)
    kinds = {function: each["kind"] for function, each in failing(result).items()}
    assert kinds == {"fan_duty": "behaviour", "fan_exit": "crash"}
    assert failing(result)["fan_duty"]["file"] == "out-of-tree/fan.c"
