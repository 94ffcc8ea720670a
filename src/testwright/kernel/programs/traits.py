"""Reads calls.toml."""

import functools
import re
import tomllib
from importlib import resources

from pydantic import BaseModel


class Resource(BaseModel, extra="forbid"):
    kind: str
    made_by: re.Pattern[str]
    parameter: re.Pattern[str]
    make: list[str]
    observe: list[str] = []
    release: str = ""


class ParameterRule(BaseModel, extra="forbid"):
    match: re.Pattern[str]
    values: list[str]


class Traits(BaseModel, extra="forbid"):
    never: frozenset[str]
    change_the_process: re.Pattern[str]
    forks: frozenset[str]
    give_an_id: re.Pattern[str]
    equivalents: dict[str, str]
    resources: list[Resource]
    parameters: list[ParameterRule]


@functools.cache
def traits() -> Traits:
    text = resources.files(__package__).joinpath("calls.toml").read_text(encoding="utf-8")
    return Traits.model_validate(tomllib.loads(text))


@functools.cache
def made_by(call: str) -> Resource | None:
    return next((each for each in traits().resources if each.made_by.fullmatch(call)), None)


@functools.cache
def changes_the_process(call: str) -> bool:
    return bool(traits().change_the_process.fullmatch(call))


@functools.cache
def gives_an_id(call: str) -> bool:
    return bool(traits().give_an_id.fullmatch(call))


def gives_a_descriptor(call: str) -> bool:
    kind = made_by(call)
    return bool(kind and kind.kind == "descriptor")
