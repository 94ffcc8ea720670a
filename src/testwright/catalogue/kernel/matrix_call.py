"""Carries out a call of `kernel_matrix`, by the code that the command uses."""

from dataclasses import replace

from testwright.catalogue.kernel import calls
from testwright.catalogue.kernel.confinement import locate_file
from testwright.catalogue.kernel.matrix_plan import Wishes, matrix_plan, subjects_of
from testwright.catalogue.kernel.matrix_tool import MatrixInput
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.store.home import Home
from testwright.store.runs import RunStore
from testwright.tool import Context


def admit(given: MatrixInput, reach: Reach) -> int:
    with calls.subject_of(given, reach) as subject:
        subjects_of(subject, _wishes(given, reach), reach)
    return calls.admit(given, reach)


def plan(given: MatrixInput, context: Context) -> Plan:
    wishes = _wishes(given, context.reach)
    with RunStore(Home.of(context.settings)) as store:
        if store.summary(context.run_id).worker:
            wishes = replace(wishes, slots=1, workers=True)
    with calls.subject_of(given, context.reach) as subject:
        return matrix_plan(subject, calls.search_of(given, context.reach), wishes, context)


def _wishes(given: MatrixInput, reach: Reach) -> Wishes:
    hardware = locate_file(given.hardware, reach) if given.hardware else None
    return Wishes(hardware=hardware, targets=given.targets)
