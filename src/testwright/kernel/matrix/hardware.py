"""Reads the hardware file, which lists the targets of a matrix."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from testwright.environments.machine import architecture_named, architectures
from testwright.environments.platforms import check_platform
from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.formats.yaml_documents import read_document
from testwright.records.platform import Platform, Transport

LARGEST_FILE = 2**20
MOST_TARGETS = 256

Word = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00-\x1f]*$")]
Count = Annotated[int, Field(ge=1, le=2**30)]
Words = Annotated[list[Word], Field(max_length=64)]


class Target(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,62}$")
    arch: Word
    kind: Literal["virtual", "physical", "either"] = "either"
    machine: Word | None = None
    cpu: Word | None = None
    cpus: Count | None = None
    memory_mb: Count | None = None
    peripherals: Words = []
    boards: Words = []
    transport: Transport | None = None
    cross_compile: Word | None = None
    defconfig: Word | None = None
    config: Word | None = None
    fragments: Words = []
    dtb: Word | None = None

    @field_validator("peripherals", "boards", "fragments", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return [] if value is None else [value] if isinstance(value, str) else value

    @field_validator("cpus", "memory_mb", mode="before")
    @classmethod
    def _no_truth(cls, value: Any) -> Any:
        """A number in quotes will do, but `true` is not 1."""
        return str(value) if isinstance(value, bool) else value

    @property
    def platform(self) -> Platform:
        """As QEMU would emulate it."""
        return Platform(
            machine=self.machine,
            cpu=self.cpu,
            cpus=self.cpus,
            memory_mib=self.memory_mb,
            peripherals=tuple(self.peripherals),
        )

    @property
    def build(self) -> dict[str, str]:
        given = self.model_dump(include={"cross_compile", "defconfig", "config", "dtb"})
        given["fragments"] = " ".join(self.fragments)
        return {name: value for name, value in given.items() if value}


def every_architecture() -> list[Target]:
    return [Target(name=name, arch=name) for name in architectures()]


def read_hardware(path: Path) -> list[Target]:
    name = shown(path)
    try:
        with path.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}", "check the path") from None
    if len(content) > LARGEST_FILE:
        raise UsageError(f"{name} is larger than 1 MiB", "split it")
    document = read_document(content, name, LARGEST_FILE)
    entries = document.get("targets") if isinstance(document, dict) else None
    if not entries or not isinstance(entries, list):
        raise UsageError(f"{name} lists no targets", "list its `targets`, each with name and arch")
    if unknown := document.keys() - {"targets"}:
        raise UsageError(f"{name} has the unknown key {shown(unknown.pop())}", "it takes `targets`")
    if len(entries) > MOST_TARGETS:
        raise UsageError(f"{name} has {len(entries)} targets", f"keep it to {MOST_TARGETS}")
    targets = [_target(entry, name, number) for number, entry in enumerate(entries, 1)]
    # Each names a folder, and some file systems ignore case.
    twice, count = Counter(target.name.lower() for target in targets).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{name} has {count} targets named {twice}", "give each its own name")
    return targets


def _target(entry: Any, file: str, number: int) -> Target:
    named = entry.get("name") if isinstance(entry, dict) else None
    place = f"{file}, target {shown(named)[:80] if named else number}"
    try:
        target = Target.model_validate(entry)
        target.arch = architecture_named(target.arch)
        _require_sense(target)
    except ValidationError as error:
        raise _refusal(place, error.errors()[0]) from None
    except UsageError as error:
        raise UsageError(f"{place}: {error.cause}", error.cure) from None
    return target


def _require_sense(target: Target) -> None:
    if target.kind == "physical" and not target.boards:
        raise UsageError("it is physical, but has no boards", "name them under `boards`")
    if target.kind == "virtual" and target.boards:
        raise UsageError("it is virtual, but has boards", "leave out `boards`, or `kind`")
    if target.transport and not target.boards:
        raise UsageError("it has a transport, but no boards", "leave out `transport`")
    if target.defconfig and target.config:
        raise UsageError("defconfig and config both name a starting point", "give one")
    if not target.boards:
        check_platform(target.arch, target.platform)


def _refusal(place: str, problem: Any) -> UsageError:
    if not problem["loc"]:
        return UsageError(f"{place} is no mapping", "write `- name: ...`, with `arch: ...` below")
    key = shown(problem["loc"][0])[:80]
    if problem["type"] == "extra_forbidden":
        return UsageError(f"{place} has the unknown key {key}", f"use {_KEYS}")
    if problem["type"] == "missing":
        return UsageError(f"{place} has no {key}")
    if key == "name":
        return UsageError(f"{place} has a bad name", "use up to 63 letters, digits and _.+-")
    return UsageError(f"{place} has a bad {key}", problem["msg"])


_KEYS = ", ".join(Target.model_fields)
