"""Every proposal is judged by the kernel's own `conf`."""

import os
from pathlib import Path

import pytest

from testwright import process
from testwright.kernel.options import (
    Resolution,
    build_condition,
    format_config,
    holds,
    parse_config,
    satisfy,
)


def run(*command, **arguments):
    result = process.run(command, timeout=300, **arguments)
    assert result.returncode == 0, result.stderr
    assert b"unmet direct dependencies" not in result.stderr


@pytest.fixture(scope="module")
def output(linux_tree, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conf")
    run("make", "-C", linux_tree, f"O={folder}", "ARCH=x86", "allnoconfig")
    return folder


@pytest.fixture
def wish(output, source_of):
    source = source_of({"Kconfig": Path(__file__).with_name("Kconfig.sample").read_text()})
    file = source.root / ".config"

    def settle(proposal):
        ask.settled += 1
        file.write_text(format_config(proposal))
        conf = output / "scripts/kconfig/conf"
        run(conf, "--olddefconfig", "Kconfig", cwd=source.root, env={"PATH": os.defpath})
        return parse_config(file.read_text())

    def ask(*wishes):
        config = settle({})
        ask.settled = 0
        result = satisfy(source, "x86", config, wishes, {"GUEST": "y"}, settle)
        assert result.config["GUEST"] == "y"
        assert all(holds(each, result.config) != (each in result.refused) for each in wishes)
        return result

    ask.settled = 0
    return ask


def test_wishes_that_hold_cost_nothing():
    config = {"A": "m"}
    assert satisfy(None, "x86", config, ["A", "!B"], {}, None) == Resolution(config, {}, {})


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("condition", "assigned"),
    [
        ("SENSOR", {"BUS": "y", "SENSOR": "y", "EXTRA": "n"}),
        ("DERIVED", {"BUS": "y", "SENSOR": "y", "EXTRA": "n"}),
        ("EITHER && EXTRA", {"BUS": "y", "EITHER": "y", "EXTRA": "y"}),
        ("LIBRARY", {"SMALL_USER": "y"}),
        ("BIG_USER || OTHER_BUS", {"OTHER_BUS": "y"}),
        ("TUNING", {"EXPERT": "y", "TUNING": "y"}),
        ("PORTABLE", {"COMPILE_TEST": "y", "PORTABLE": "y", "WERROR": "n"}),
        ("NATIVE", {"BUS": "y", "SENSOR": "y", "NATIVE": "y", "EXTRA": "n"}),
        ("ONLY_MODULE", {"MODULES": "y", "ONLY_MODULE": "m"}),
        ("FAST", {"SLOW": "n", "FAST": "y"}),
        ("!SLOW", {"SLOW": "n", "FAST": "y"}),
        ("CPUS > 8", {"CPUS": "9"}),
    ],
)
def test_sets_the_least_and_settles_once(wish, condition, assigned):
    result = wish(condition)
    assert (result.assigned, result.refused, wish.settled) == (assigned, {}, 1)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("NOTHING", "there is no option NOTHING for x86"),
        ("BUS && FOREIGN", "FOREIGN depends on ARCH_OTHER, which x86 does not have"),
        ("HOST", "HOST depends on !GUEST, which conflicts with the required GUEST=y"),
        ("ORPHAN", "ORPHAN has no prompt, and nothing on x86 sets it"),
        ("PROBED", "the toolchain does not support PROBED"),
    ],
)
def test_refuses_with_a_reason_and_without_settling(wish, condition, reason):
    result = wish(condition)
    assert (result.assigned, result.refused, wish.settled) == ({}, {condition: reason}, 0)


@pytest.mark.kernel
def test_a_later_wish_never_undoes_an_earlier_one(wish):
    assert list(wish("SLOW", "!BUS", "FAST", "SENSOR", "EITHER").refused) == ["FAST", "SENSOR"]


@pytest.mark.kernel
def test_a_wish_that_conf_rejects_leaves_no_trace_and_spares_the_others(wish):
    result = wish("LIBRARY", "PROBED_LATER", "TUNING")
    assert result.refused == {"PROBED_LATER": "the toolchain does not support PROBED_LATER"}
    assert result.config["OTHER_BUS"] == "n"


@pytest.mark.kernel
def test_real_files_across_the_tree_in_one_settling(linux_source, output):
    proposals = []

    def settle(proposal):
        proposals.append(proposal)
        (output / ".config").write_text(format_config(proposal))
        run("make", "-C", output, "ARCH=x86", "olddefconfig")
        return parse_config((output / ".config").read_text())

    paths = [
        "drivers/hwmon/lm75.c",
        "net/ipv4/tcp_bbr.c",
        "fs/ext4/acl.c",
        "drivers/gpu/drm/drm_mipi_dsi.c",
        "security/keys/trusted-keys/trusted_tpm1.c",
    ]
    wishes = [build_condition(linux_source, path, "x86") for path in paths]
    config = parse_config((output / ".config").read_text())
    result = satisfy(linux_source, "x86", config, wishes, {"SMP": "n"}, settle)
    assert (result.refused, len(proposals)) == ({}, 1)
    assert all(holds(each, result.config) for each in wishes)
    assert holds("!IPV6 && !DRM_I915 && !COMPILE_TEST", result.config)
