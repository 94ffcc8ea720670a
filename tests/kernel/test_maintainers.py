import subprocess

import pytest

from testwright.kernel.maintainers import Maintainers

RULES = """\
List of maintainers
\tF: *Files* and directories wildcard patterns.
\t   F:\tlib/math/\tall files in and below it

NETWORKING
S:\tMaintained
F:\tnet/
X:\tnet/wireless/

NETWORKING [TCP]
F:\tnet/ipv4/tcp*.[ch]

LIBRARY CODE
F:\tlib/*

STRINGS
F:\tlib/string.c

NFS
F:\tfs/nfs

TEGRA
N:\t[^a-z]tegra
X:\tsound/

BROKEN
N:\t(
F:\tlib/[
F:

THE REST
F:\t*
F:\t*/
"""


@pytest.mark.parametrize(
    ("path", "subsystem"),
    [
        ("net/core/dev.c", "NETWORKING"),
        ("net/ipv4/tcp_input.c", "NETWORKING [TCP]"),
        ("net/wireless/scan.c", "net/wireless"),
        ("lib/bcd.c", "LIBRARY CODE"),
        ("lib/string.c", "STRINGS"),
        ("lib/math/lcm.c", "lib/math"),
        ("lib/[x.c", "LIBRARY CODE"),
        ("fs/nfs/blocklayout/dev.c", "NFS"),
        ("fs/nfsctl.c", "fs"),
        ("drivers/clk/clk-tegra.c", "TEGRA"),
        ("drivers/clk/integrator.c", "drivers/clk"),
        ("net/tegra.c", "NETWORKING"),
        ("sound/tegra.c", "sound"),
        ("README", "THE REST"),
    ],
)
def test_the_most_specific_section_wins(path, subsystem):
    assert Maintainers(RULES).subsystem(path) == subsystem


@pytest.mark.kernel
@pytest.mark.parametrize(
    "path", ["net/ipv4/tcp.c", "arch/x86/math-emu/fpu_arith.c", "sound/soc/tegra/tegra20_das.c"]
)
def test_it_agrees_with_the_kernels_own_script(linux_tree, path):
    script = ["perl", "scripts/get_maintainer.pl", "--nogit-fallback", "--noemail", "--nol"]
    named = subprocess.check_output([*script, "--subsystem", "-f", path], cwd=linux_tree, text=True)
    maintainers = Maintainers((linux_tree / "MAINTAINERS").read_text())
    assert maintainers.subsystem(path) == named.splitlines()[0]
