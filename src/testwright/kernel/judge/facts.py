"""All that the earlier steps of a check found out."""

from pydantic import BaseModel

from testwright.kernel.change.analysis import Change
from testwright.kernel.execute.confirm import Confirmation
from testwright.kernel.execute.execution import Execution
from testwright.kernel.survey.survey import Survey


class Facts(BaseModel):
    change: Change
    survey: Survey
    execution: Execution
    confirmation: Confirmation
