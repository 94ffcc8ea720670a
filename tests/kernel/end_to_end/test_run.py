import subprocess

import pytest

pytestmark = pytest.mark.kernel


def test_a_program_of_the_host_passes_on_its_output_and_status(product, tmp_path):
    source = "#include <stdio.h>\nint main(int n, char **words) { puts(words[1]); return 7; }"
    subprocess.run(["gcc", "-xc", "-o", tmp_path / "say", "-"], input=source, text=True, check=True)
    done = product.run("kernel", "run", product.tree, "--", tmp_path / "say", "$HOME *")
    assert (done.returncode, done.stdout) == (7, "$HOME *\n")


def test_a_crash_exits_125_and_shows_the_report(product):
    done = product.run(
        "kernel", "run", product.tree, "--", "sh", "-c", "echo c >/proc/sysrq-trigger"
    )
    assert done.returncode == 125
    assert "Call Trace:" in done.stderr and "the kernel crashed" in done.stderr
