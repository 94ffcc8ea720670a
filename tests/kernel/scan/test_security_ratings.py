import json
import re
from pathlib import Path
from typing import get_args

import pytest
from cvss import CVSS3
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.crashes import find_crashes
from testwright.kernel.crashes.crash import CrashKind
from testwright.kernel.security import weaknesses
from testwright.kernel.security.rating import security_of
from testwright.records.check import CheckResult, Finding
from testwright.records.security import Exploitability, Unprivileged
from testwright.reports import html, markdown, sarif

LOGS = Path(__file__).parents[1] / "logs"


def rated(log, **fields):
    (crash, *_) = find_crashes((LOGS / f"lkdtm-{log}.log").read_text())
    known = {"id": log, "kind": "crash", "verdict": "regression", "title": crash.title}
    finding = Finding(**known | fields, detail=crash.report)
    finding.security = security_of(finding, crash, untried="Only a log.")
    return finding


@pytest.mark.parametrize(
    ("log", "cwe", "access", "score"),
    [
        ("slab-linear-overflow", 787, "write", 7.8),
        ("write-after-free", 416, "write", 7.8),
        ("slab-free-double", 415, "free", 7.8),
        ("array-bounds", 129, "unknown", 7.8),
        ("exception", 476, "write", 5.5),
        ("bug", 617, "none", 5.5),
        ("softlockup", 834, "none", 5.5),
    ],
)
def test_a_real_report_gets_its_weakness_access_and_score(log, cwe, access, score):
    security = rated(log).security
    assert (security.cwe, security.exploitability.access, security.cvss.score) == (
        cwe,
        access,
        score,
    )
    assert security.exploitability.unprivileged == "not-tried" and security.remedy


def test_a_race_or_an_injected_fault_is_harder_to_bring_about():
    injected = "f() crashes when allocation 1 of eventfd2() fails"
    for finding in rated("bug", repeat_rate=0.1), rated("bug", title=injected):
        assert "/AC:H/" in finding.security.cvss.vector


def test_only_a_packet_that_was_injected_and_received_counts_as_remote():
    received = ["udp_rcv", "ip_local_deliver", "__netif_receive_skb_one_core"]
    assert weaknesses.circumstances_of([*received, "udp_sendmsg"]) == []
    assert weaknesses.circumstances_of(["ip_output", "packet_sendmsg"]) == []
    assert weaknesses.circumstances_of([*received, "packet_sendmsg"]) == ["packet", "routed-packet"]


@given(
    st.sampled_from([*get_args(CrashKind), "crash", "hang", "corruption"]),
    st.sampled_from(["", "shift-out-of-bounds", "array-index", "double-free", "divide error"]),
    st.sampled_from(["read", "write", "unknown"]),
    st.sampled_from(get_args(Unprivileged)),
    st.sets(st.sampled_from(["program", "race", "injected", "precondition"])),
)
def test_property_34_each_failure_is_rated_with_a_reason_for_each_metric(
    kind, report, access, unprivileged, circumstances
):
    tried = Exploitability(access=access, unprivileged=unprivileged, detail="")
    cvss = weaknesses.of_symptom(kind, report, access).rated(tried, circumstances, "Mend it.").cvss
    assert 0 < cvss.score == float(CVSS3(cvss.vector).base_score)
    assert [f"{m.name}:{m.value}" for m in cvss.metrics if m.reason] == cvss.vector.split("/")[1:]
    assert ("/PR:H/" in cvss.vector) == (unprivileged == "not-reproduced")


@given(st.lists(st.sampled_from(["bug", "write-after-free", "exception"]), min_size=1, max_size=4))
def test_property_35_each_form_has_each_finding_with_its_reproducer_and_remedy(logs):
    findings = [
        rated(log, id=f"id{number}", reproducer=f"/runs/{number}/reproducer.c")
        for number, log in enumerate(logs)
    ]
    result = CheckResult(run_id="run", verdict="regression", findings=findings)

    def words(text):
        return "".join(re.findall(r"\w", text.replace("&#39;", "")))

    forms = [*(each.render(result) for each in (html, markdown, sarif)), result.model_dump_json()]
    for form in map(words, forms):
        for each in findings:
            wanted = each.id, each.reproducer, each.security.remedy, each.security.cvss.vector
            reasons = [metric.reason for metric in each.security.cvss.metrics]
            assert all(words(text) in form for text in [*wanted, *reasons])


def test_sarif_keeps_text_as_text_and_says_what_was_not_looked_at():
    findings = [
        rated("bug", title="a {0} [b](c)", file="lib/a b#.c", line=3, function="f"),
        Finding(id="old", kind="fixed", verdict="pass", title="It no longer crashes"),
        Finding(id="meant", kind="behaviour", verdict="pass", title="Differs", accepted=True),
    ]
    reasons = [{"code": "budget", "detail": "too slow", "file": "lib/b.c"}]
    result = CheckResult(run_id="run", verdict="regression", findings=findings, reasons=reasons)
    (run,) = json.loads(sarif.render(result))["runs"]
    crash, meant = run["results"]
    assert crash["message"]["text"].startswith("a {{0}} [b] (c)") and crash["level"] == "error"
    assert crash["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "lib/a%20b%23.c"
    rule = run["tool"]["driver"]["rules"][crash["ruleIndex"]]
    assert (rule["id"], rule["properties"]["security-severity"]) == ("crash/CWE-617", "5.5")
    assert meant["suppressions"] and not crash["suppressions"]
    (notice,) = run["invocations"][0]["toolExecutionNotifications"]
    assert notice["message"]["text"] == "lib/b.c too slow"
