"""Give Testwright a change; it writes the tests, runs them before and after, and shows what broke.

Only the names in `__all__` are public. Every submodule is internal.
"""

from testwright.errors import InfrastructureError, SubjectError, TestwrightError, UsageError

__version__ = "0.1.0"
__all__ = ["InfrastructureError", "SubjectError", "TestwrightError", "UsageError", "__version__"]
