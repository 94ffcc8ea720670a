"""All that the earlier steps of a check found out."""

from pydantic import BaseModel

from testwright.kernel.change.analysis import Change
from testwright.kernel.device_trees.comparing import DeviceTrees
from testwright.kernel.execute.confirm import Confirmation
from testwright.kernel.execute.record import Execution
from testwright.kernel.modules.outcome import Modules
from testwright.kernel.selftests.outcome import Selftests
from testwright.kernel.stress.record import Stress
from testwright.kernel.survey.survey import Survey


class Facts(BaseModel):
    change: Change
    survey: Survey
    execution: Execution
    confirmation: Confirmation
    stress: Stress = Stress()
    selftests: Selftests = Selftests()
    modules: Modules = Modules()
    device_trees: DeviceTrees = DeviceTrees()
