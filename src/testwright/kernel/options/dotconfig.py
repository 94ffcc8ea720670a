"""The .config format, which fragments share."""

import re
from collections.abc import Mapping

from testwright.kernel.options.expression import NO, evaluate, parse, two_valued

_SETTING = re.compile(r"CONFIG_(\w+)=(.*)|# CONFIG_(\w+) is not set")


def parse_config(text: str) -> dict[str, str]:
    """Values as written, by names without `CONFIG_`. "is not set" reads as n."""
    config = {}
    for line in text.removeprefix("\ufeff").split("\n"):
        if match := _SETTING.fullmatch(line.strip()):
            name, value, unset = match.groups()
            config[name or unset] = value if name else "n"
    return config


def format_config(config: Mapping[str, str]) -> str:
    return "".join(
        f"# CONFIG_{name} is not set\n" if value == "n" else f"CONFIG_{name}={value}\n"
        for name, value in config.items()
    )


def holds(condition: str, config: Mapping[str, str]) -> bool:
    """Whether the condition is true, with m counting as true."""
    return evaluate(two_valued(parse(condition)), config) != NO
