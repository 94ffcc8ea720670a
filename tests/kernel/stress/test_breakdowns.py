from types import SimpleNamespace

from testwright.kernel.execute.machine import reported_fault
from testwright.kernel.stress.attempt import Attempt, Run
from testwright.kernel.stress.breakdowns import Breakdowns
from testwright.kernel.stress.record import Stress
from testwright.kernel.stress.search import Outcome

WARNING = """\
------------[ cut here ]------------
WARNING: CPU: 0 PID: 41 at fs/a.c:7 start+0x10/0x20
Call Trace:
 caller+0x1/0x2
---[ end trace 0000000000000000 ]---
"""


def test_a_lone_report_is_no_doubt_once_the_base_has_made_it_too(small_library):
    sound = SimpleNamespace(afresh=lambda attempts: [Run("finished")])
    lab = SimpleNamespace(result=Stress(), rigs={"head": sound}, progress=lambda text: None)
    breakdowns, attempt = Breakdowns(lab), Attempt(small_library.examples[0])
    warned = Run("finished", fault=reported_fault(WARNING))
    breakdowns.consider([Outcome(attempt, {"base": Run("finished"), "head": warned})])
    assert breakdowns.doubts == ["head alone reported WARNING in start, which does not repeat"]
    breakdowns.consider([Outcome(attempt, {"base": warned, "head": warned})])
    assert breakdowns.doubts == []
