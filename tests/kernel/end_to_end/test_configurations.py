"""`kernel configs` on Debian's source. All but one share the two minimal kernels."""

from pathlib import Path

import pytest

pytestmark = [pytest.mark.kernel, pytest.mark.full]

SAMPLES = Path(__file__).parents[3] / "samples"
PANIC = """\
--- a/kernel/ksysfs.c
+++ b/kernel/ksysfs.c
@@ -300,3 +300,4 @@
 \tkernel_kobj = kobject_create_and_add("kernel", NULL);
+\tBUG_ON(kernel_kobj);
 \tif (!kernel_kobj) {
 \t\terror = -ENOMEM;
"""


def in_minimal(product, patch):
    words = ["kernel", "configs", product.tree, "--json", "--kind", "minimal", "--patch", patch]
    result = product.result(*words)
    return result, result["configs"]["configurations"][0]


def test_each_built_kernel_is_booted_and_smoke_tested(product):
    result, minimal = in_minimal(product, SAMPLES / "lcm.patch")
    assert (result["status"], minimal["passed"]) == (0, "boot")
    assert "CONFIG_PRINTK=y" in minimal["added_to_boot"]
    assert "# CONFIG_PRINTK is not set" in Path(minimal["config"]).read_text()


def test_a_kernel_that_does_not_boot_gets_a_diagnosis(product, tmp_path):
    (tmp_path / "panic.patch").write_text(PANIC)
    result, _ = in_minimal(product, tmp_path / "panic.patch")
    (finding,) = result["findings"]
    assert (result["status"], finding["kind"], finding["function"]) == (1, "boot", "ksysfs_init")
    assert "panic: " in finding["title"]


def test_a_patch_that_links_only_with_one_option_on_is_caught(product):
    result, _ = in_minimal(product, SAMPLES / "configs/missing-select.patch")
    (finding,) = result["findings"]
    assert (result["status"], finding["options"]) == (1, ["CONFIG_CRC16=n"])
    assert "undefined reference to `crc16'" in finding["title"]


def test_the_two_sanitizers_that_clash_get_a_way_out(product):
    words = ["kernel", "configs", product.tree, "--json", "--resolve=KASAN", "--resolve=KCSAN"]
    (clash,) = product.result(*words)["clashes"]
    assert (clash["setting"], clash["gives_up"]) == ("CONFIG_KCSAN=y", ["CONFIG_KASAN=y"])
    assert clash["resolved_by"] == ["CONFIG_KASAN=n"]
