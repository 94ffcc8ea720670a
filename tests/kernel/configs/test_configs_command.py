import json
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.kernel

SMALL = ("--kind", "minimal", "--kind", "pairwise")
QUICK = (*SMALL, "--objects-only")


def in_start(expression):
    return "kernel/core.c", "return result;", f"return result + {expression};"


def rows(result):
    return {each["name"]: each for each in result["configs"]["configurations"]}


def only_finding(result):
    (finding,) = result["findings"]
    return finding


def test_minimal_default_and_maximal_configurations_are_all_tried(configs):
    result = configs(in_start("trace_event(1)"), "--objects-only", "--seed", "7")
    tried = rows(result)
    assert (result["status"], result["findings"]) == (0, [])
    assert {"minimal", "default", "maximal", "random-7", "pairwise-1"} <= tried.keys()
    on = {name: Path(each["config"]).read_text().count("=y") for name, each in tried.items()}
    assert on["minimal"] < on["default"] < on["maximal"]
    assert "none was linked or booted" in result["summary"]
    assert any("cannot show link errors" in note for note in result["notes"])


def test_a_patch_that_fails_to_build_only_with_one_option_off_is_caught(configs, command, tmp_path):
    reports = ["--junit", tmp_path / "r.xml", "--html", tmp_path / "r.html"]
    result = configs(in_start("task->switches"), *QUICK, *reports)
    finding = only_finding(result)
    assert (result["status"], finding["options"]) == (1, ["CONFIG_STATS=n"])
    assert {name: each["verdict"] for name, each in rows(result).items()} == {
        "minimal": "regression",
        "pairwise-1": "pass",
    }
    assert "# CONFIG_STATS is not set" in Path(finding["reproducer"]).read_text()
    again = command(*shlex.split(finding["replay"])[1:], "--json")
    assert (again["status"], only_finding(again)["id"]) == (1, finding["id"])
    failed = ElementTree.parse(tmp_path / "r.xml").findall(".//testcase[failure]")
    assert "minimal" in [case.get("name") for case in failed]
    assert "pairwise-1" in (tmp_path / "r.html").read_text()
    assert "guards the member switches" in command("runs", "show", result["run_id"])["text"]


@pytest.mark.full
def test_built_in_code_that_calls_a_module_fails_at_the_link(configs):
    edit = "drivers/widget.c", "trace_event(bus_speed())", "sum(1)"
    result = configs(edit, *SMALL)
    assert "undefined reference to `sum'" in result["findings"][0]["title"]
    failing = [
        set(each["values"]) for each in rows(result).values() if each["verdict"] == "regression"
    ]
    assert {"CONFIG_SUM=m", "CONFIG_WIDGET=y"} in failing
    assert all("CONFIG_SUM=y" not in values for values in failing)
    assert "CONFIG_SUM=n" in result["findings"][0]["options"]


@pytest.mark.parametrize(
    ("edit", "options"),
    [
        (in_start("bus_speed()"), ["CONFIG_BUS=n"]),
        (("Kconfig", "\tdepends on BUS\n", ""), ["CONFIG_BUS=n"]),
        (
            (
                "include/linux/task.h",
                "trace_event(int id) { return 0",
                "trace_event(void) { return 0",
            ),
            ["CONFIG_TRACE=n", "CONFIG_WIDGET=y"],
        ),
        (("include/linux/task.h", "{ return 0; }", "{ return 0 }"), ["CONFIG_TRACE=n"]),
    ],
    ids=["guarded include", "lost dependency", "stub that its caller does not fit", "broken stub"],
)
@pytest.mark.full
def test_other_kinds_of_fault_name_their_option(configs, edit, options):
    result = configs(edit, *QUICK)
    assert (result["status"], only_finding(result)["options"]) == (1, options)


@pytest.mark.full
def test_an_option_that_nothing_pointed_to_is_found_by_halving(configs):
    edit = (
        "kernel/core.c",
        "\treturn result;",
        '\t_Static_assert(WIDTH == 4, "");\n\treturn result;',
    )
    result = configs(edit, "--kind", "minimal", "--kind", "maximal", "--objects-only")
    assert result["configs"]["depends_on"] == []
    assert only_finding(result)["options"] == ["CONFIG_OBSCURE=y"]


def test_each_must_build_with_no_new_warnings(configs):
    use = "\tint extra = 1;\n#ifdef CONFIG_TRACE\n\tresult += extra;\n#endif\n\treturn result;"
    edit = "kernel/core.c", "\treturn result;", use
    result = configs(edit, *QUICK)
    finding = only_finding(result)  # and the file's old warning is none
    assert (result["status"], finding["kind"], finding["options"]) == (
        0,
        "warning",
        ["CONFIG_TRACE=n"],
    )
    assert configs(edit, *QUICK, "--fail-on", "warning")["status"] == 1


@pytest.mark.full
def test_a_warning_that_names_a_file_of_the_host_leaves_it_alone(configs, tmp_path):
    (file := tmp_path / "precious").write_text("mine")
    rule = f'\t@echo "{file}:1:1: warning: look here" >&2\n\tld -e'
    result = configs(("scripts/rules.mk", "\tld -e", rule), in_start("4"), "--kind", "minimal")
    assert "look here" in only_finding(result)["title"]
    assert file.read_text() == "mine"


def test_what_fails_on_base_too_is_old_news(configs, tiny_tree, tmp_path):
    tree = shutil.copytree(tiny_tree, tmp_path / "broken")
    with (tree / "kernel/core.c").open("a") as file:
        file.write("#ifndef CONFIG_TRACE\n#error old\n#endif\n")
    result = configs(in_start("trace_event(1)"), *QUICK, tree=tree)
    assert (result["status"], result["findings"]) == (0, [])
    assert rows(result)["minimal"]["verdict"] == "inconclusive"
    alone = configs(in_start("trace_event(1)"), "--kind", "minimal", tree=tree)
    assert (alone["status"], alone["verdict"]) == (4, "error")


@pytest.mark.parametrize(
    "edit",
    [("kernel/core.c", "return 1;", "return 2;"), ("drivers/elsewhere.c", "return 0", "return 1")],
)
def test_a_configuration_that_does_not_compile_the_change_is_no_pass(configs, edit):
    result = configs(edit, "--kind", "minimal", "--kind", "maximal", "--objects-only")
    assert (result["status"], [each["code"] for each in result["reasons"]]) == (3, ["not-built"])
    assert {each["verdict"] for each in rows(result).values()} == {"inconclusive"}


def test_a_kernel_that_no_guest_can_run_is_no_pass(configs):
    result = configs(in_start("1"), "--kind", "minimal")
    assert (result["status"], rows(result)["minimal"]["passed"]) == (3, "link")
    assert "PRINTK" in result["reasons"][0]["detail"]


def test_broken_kconfig_files_are_a_regression(configs):
    result = configs(("Kconfig", "config BUS\n", "confog BUS\n"))
    assert (result["status"], only_finding(result)["file"]) == (1, "Kconfig")


def test_what_the_budget_leaves_untried_is_no_pass(configs):
    result = configs(in_start("2"), "--budget", "1e-9")
    assert (result["status"], [each["code"] for each in result["reasons"]]) == (3, ["budget"])


@pytest.mark.full
def test_fragments_get_what_they_need_and_a_clash_is_explained(configs, tmp_path):
    (tmp_path / "more").write_text("CONFIG_WIDGET=y\nCONFIG_SANITIZER=y\nCONFIG_RACES=y\n")
    result = configs(
        in_start("3"), "--kind", "minimal", "--objects-only", "--fragment", tmp_path / "more"
    )
    minimal, (clash,) = rows(result)["minimal"], result["configs"]["clashes"]
    assert (minimal["added"], minimal["dropped"]) == (["CONFIG_BUS=y"], ["CONFIG_RACES=y"])
    assert clash["gives_up"] == ["CONFIG_SANITIZER=y"]


@pytest.mark.parametrize(
    ("wanted", "cause", "resolved_by", "gives_up"),
    [
        ("WIDGET", "depends on BUS", ["CONFIG_BUS=y"], []),
        ("SUM=m", "needs MODULES", ["CONFIG_MODULES=y"], []),
        ("HELPER", "selected, as by WIDGET", ["CONFIG_BUS=y", "CONFIG_WIDGET=y"], []),
        (
            "SANITIZER RACES",
            "clashes with SANITIZER=y",
            ["CONFIG_SANITIZER=n"],
            ["CONFIG_SANITIZER=y"],
        ),
        ("LOGGER TRACE=n", "selected by LOGGER=y", ["CONFIG_LOGGER=n"], ["CONFIG_LOGGER=y"]),
        ("SLOW FAST", "in a choice with FAST=y", ["CONFIG_FAST=n"], ["CONFIG_FAST=y"]),
        ("ELSEWHERE", "depends on SPARC", None, []),
        ("WIDGIT", "is CONFIG_WIDGET meant?", None, []),
        ("BUS=m", "cannot be m", None, []),
    ],
)
def test_clashing_options_are_named_with_a_way_out(configs, wanted, cause, resolved_by, gives_up):
    result = configs(*(f"--resolve={each}" for each in wanted.split()))
    (clash,) = result["clashes"]
    assert cause in clash["cause"]
    assert (clash["resolved_by"] and sorted(clash["resolved_by"])) == resolved_by
    assert (result["status"], clash["gives_up"]) == (1, gives_up)
    assert bool(clash["obstacle"]) == (resolved_by is None)


def test_untested_or_seldom_used_options_are_listed(configs):
    def listed(*flags):
        return {
            e["option"]: (e["standing"], e["runs"]) for e in configs(*flags)["usage"]["options"]
        }

    assert listed("--path", "lib") == {"CONFIG_SUM": ("never", {"n": 0, "m": 0, "y": 0})}
    # Nothing is linked, so this says nothing of options that the change does not depend on.
    configs(in_start("1"), "--kind", "maximal", "--objects-only")
    assert listed("--path", "lib")["CONFIG_SUM"][0] == "never"
    edit = "lib/sum.c", "+ 1", "+ 2"
    configs(edit, "--kind", "minimal")
    assert listed(edit, "--untested") == {"CONFIG_SUM": ("seldom", {"n": 0, "m": 0, "y": 1})}
    assert listed("--path", "drivers")["CONFIG_WIDGET"] == ("never", {"n": 1, "m": 0, "y": 0})


def test_the_tools_answer_as_the_command_does(command, tiny_tree, tmp_path):
    patch = "--- a/lib/sum.c\n+++ b/lib/sum.c\n@@ -4,3 +4,3 @@\n"
    patch += " {\n-\treturn value + 1;\n+\treturn valve;\n }\n"
    given = {"tree": str(tiny_tree), "patch_text": patch, "kinds": ["minimal"]}
    steps = [
        {"tool": "kernel_configs", "input": given},
        {"tool": "kernel_options", "input": {"tree": str(tiny_tree), "resolve": ["WIDGET"]}},
    ]
    (tmp_path / "plan.json").write_text(json.dumps({"steps": steps}))
    answer = command("runs", "submit", tmp_path / "plan.json")
    assert answer["status"] == 1
    assert "'valve' undeclared" in answer["text"]
    assert "set CONFIG_BUS=y" in answer["text"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--count", "0"], "--count cannot be 0"),
        (["--seed", "-1"], "--seed cannot be -1"),
        (["--budget", "nan"], "no time"),
        (["--kind", "minimal", "--defconfig", "defconfig"], "of the kind default"),
        (["--resolve", "A || B"], "no setting"),
        (["--resolve", "A", "--resolve", "A=n"], "cannot be both"),
        (["--resolve", "A", "--kind", "random"], "--kind has no use"),
        (["--path", "nowhere"], "nothing at"),
    ],
)
def test_bad_input_is_refused(command, tiny_tree, flags, complaint):
    answer = command("kernel", "configs", tiny_tree, *flags)
    assert answer["status"] == 2
    assert complaint in answer["progress"]
