"""Emulated devices: which ones a guest may have, and what stands behind each."""

import functools
import re
import tomllib
from typing import Literal, Self

from pydantic import BaseModel

from testwright.environments.machine import MACHINES
from testwright.errors import UsageError

Backend = Literal["nothing", "hub", "drive", "line", "silence"]

PLAIN_VALUE = r"[A-Za-z0-9_][A-Za-z0-9_.:-]*"


class _Allowed(BaseModel, frozen=True, extra="forbid"):
    properties: list[str]
    models: dict[Backend, list[str]]
    drivers: dict[str, list[str]]


class Device(BaseModel, frozen=True):
    text: str
    backend: Backend

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `MODEL[,PROPERTY=VALUE]...`, and refuse whatever could reach the host."""
        allowed = _allowed()
        backends = {model: kind for kind, models in allowed.models.items() for model in models}
        model, *settings = text.split(",")
        if model not in backends:
            raise UsageError(
                f"a guest cannot have the device {model!r}",
                f"use one of {', '.join(sorted(backends, key=str.lower))}",
            )
        for setting in settings:
            name, _, value = setting.partition("=")
            if name not in allowed.properties or not re.fullmatch(PLAIN_VALUE, value):
                raise UsageError(
                    f"the device {model} cannot have {setting!r}",
                    f"give a plain word as the value of one of {', '.join(allowed.properties)}",
                )
        return cls(text=text, backend=backends[model])

    @property
    def drivers(self) -> list[str]:
        """The kernel's options for it."""
        return _allowed().drivers.get(self.text.partition(",")[0], [])

    def options(self, name: str) -> list[tuple[str, str]]:
        """For QEMU. `name` is that of its backend; a drive by that name must exist."""
        match self.backend:
            case "hub":
                # The hub has no port to the host, so cards hear only each other.
                hub = ("-netdev", f"hubport,id={name},hubid=0")
                return [hub, ("-device", f"{self.text},netdev={name}")]
            case "drive":
                return [("-device", f"{self.text},drive={name}")]
            case "line":
                return [("-chardev", f"null,id={name}"), ("-device", f"{self.text},chardev={name}")]
            case "silence":
                silence = ("-audiodev", f"none,id={name}")
                return [silence, ("-device", f"{self.text},audiodev={name}")]
            case "nothing":
                return [("-device", self.text)]


def backend_name(position: int) -> str:
    return f"backend{position}"


@functools.cache
def _allowed() -> _Allowed:
    facts = tomllib.loads((MACHINES / "devices.toml").read_text(encoding="utf-8"))
    return _Allowed.model_validate(facts)
