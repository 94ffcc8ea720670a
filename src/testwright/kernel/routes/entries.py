"""What entries.toml knows of the ways into the kernel."""

import functools
import re
import tomllib
from importlib import resources
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

Words = Annotated[list[str], BeforeValidator(str.split)]
LOAD, UNLOAD = "load", "unload"


class Receiver(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: re.Pattern[str]
    calls: Words
    path: str = ""


class Entries(BaseModel):
    model_config = ConfigDict(extra="forbid")

    multiplexers: Words
    borrowed: Words
    plain_headers: Words
    functions: dict[str, Words]
    receivers: list[Receiver]
    files: dict[str, list[str]]
    members: dict[re.Pattern[str], dict[str, Words]]

    def receiver(self, name: str) -> Receiver | None:
        return next((each for each in self.receivers if each.name.fullmatch(name)), None)

    def member_calls(self, struct: str, member: str) -> list[str] | None:
        """None if the member is not known."""
        for pattern, members in self.members.items():
            if pattern.fullmatch(struct):
                return members.get(member, members.get("*"))
        return None

    def takes_command(self, call: str) -> bool:
        return call.endswith(("ctl", "cntl")) or call in self.multiplexers


@functools.cache
def known_entries() -> Entries:
    text = resources.files(__package__).joinpath("entries.toml").read_text()
    return Entries.model_validate(tomllib.loads(text))
