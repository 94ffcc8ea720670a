"""Reads YAML that someone wrote: plainly, within bounds, and naming the line of a mistake."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from testwright.errors import UsageError

_BYTES_A_VALUE = 20


class Loader(yaml.SafeLoader):
    """Takes only JSON's words for values, so that `no`, `12:30`, `010` and dates stay text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012  PyYAML fills it in

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"{key.value} is set twice", key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"null|~|",
    "bool": r"true|false|True|False",
    "int": r"-?(0|[1-9][0-9]{0,99})",
    "float": r"-?(0|[1-9][0-9]*)\.[0-9]*[1-9]|-?(0|[1-9][0-9]*)\.0",
    "merge": r"<<",
}.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"({_pattern})\Z"), None)


@contextlib.contextmanager
def naming_mistakes(name: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{name}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{name} cannot be read: {str(error).splitlines()[0]}") from None


def read_document(content: bytes, name: str, largest: int) -> Any:
    """Of YAML or JSON."""
    with naming_mistakes(name):
        # Not all JSON is YAML, which has no tabs and no pairs like \ud83d\ude00.
        with contextlib.suppress(ValueError):
            return json.loads(content)
        loader = Loader(content)
        node = loader.get_single_node()
        require_bounded(node, name, largest)
        return node and loader.construct_document(node)


def require_bounded(node: yaml.Node | None, name: str, largest: int) -> None:
    """A few aliases can stand for billions of values, or for themselves."""
    waiting, values, characters = [node], 0, 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        elif isinstance(node, yaml.CollectionNode):
            pairs = isinstance(node, yaml.MappingNode)
            waiting += [part for item in node.value for part in (item if pairs else [item])]
            values += len(node.value)
        if values > largest // _BYTES_A_VALUE or characters > largest:
            raise UsageError(f"{name} is too large once its aliases are filled in", "split it")
