"""Builds changed code as a module, and loads and unloads it: a built-in's exit never runs."""

from testwright.kernel.modules.cycling import cycle_modules
from testwright.kernel.modules.outcome import Modules

__all__ = ["Modules", "cycle_modules"]
