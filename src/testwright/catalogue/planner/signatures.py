"""The tools as a model reads them. Their JSON schemas would not fit a small context."""

import json
import re
from collections.abc import Iterable
from typing import Any

from testwright.tool import Tool

_DEEPEST = 4  # which also ends a schema that refers to itself
_MOST_EXPLAINED = 5
_LONGEST_HEADING, _FIRST_FIELDS = 120, 3
_NAMES = {"string": "text"}


def signatures(tools: Iterable[Tool[Any, Any]], request: str) -> str:
    """Each tool is named, but arguments are explained only for those nearest to the request.

    An argument is explained again only if it differs from the last of that name. The long
    signature of a tool that is far from the request is cut short, and so is its description.
    """
    tools, asked = list(tools), _stems(request)

    def nearness(tool: Tool[Any, Any]) -> int:
        return 2 * len(asked & _stems(tool.name)) + len(asked & _stems(tool.description))

    ranked = [tool.name for tool in sorted(tools, key=nearness, reverse=True)]
    nearest = ranked[:_MOST_EXPLAINED]
    lines: list[str] = []
    explained: dict[str, str] = {}
    givers: dict[str, str] = {}
    for tool in tools:
        described = tool.describe()
        schema = described.input_schema
        fields = _fields(schema)
        outputs = ", ".join(described.output_schema.get("properties", {}))
        gives = f"as {givers[outputs]}" if outputs in givers else outputs
        heading = f"{tool.name}({', '.join(fields)})" + f" -> {gives}" * bool(outputs)
        description = " ".join(tool.description.split())
        if len(heading) > _LONGEST_HEADING and tool.name not in nearest:
            first = [x for n, x in enumerate(fields) if n < _FIRST_FIELDS or not x.endswith("?")]
            heading = f"{tool.name}({', '.join(first)}, ...)"
            description = re.split(r"(?<=\.) (?=[A-Z])", description)[0]
        elif len(outputs) > _LONGEST_HEADING:
            givers.setdefault(outputs, tool.name)
        lines += [heading, f"  {description}"]
        for marked, field in fields.items() if tool.name in nearest else ():
            name = marked.removesuffix("?")
            words = field.get("description", "").split() if isinstance(field, dict) else []
            line = " ".join([f"  {name}: {_type(field, schema)}.", *words])
            if explained.get(name) != line:
                explained[name] = line
                lines.append(line)
    return "\n".join(lines)


def takes_text(schema: dict[str, Any], name: str) -> bool:
    """Whether that field of an input may be a string."""
    return "text" in _types(schema.get("properties", {}).get(name), schema, 0)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())}


def _fields(schema: dict[str, Any]) -> dict[str, Any]:
    required = schema.get("required", ())
    properties = schema.get("properties", {})
    return {name + "?" * (name not in required): field for name, field in properties.items()}


def _type(schema: Any, root: dict[str, Any], depth: int = 0) -> str:
    return "|".join(dict.fromkeys(_types(schema, root, depth))) or "null"


def _types(schema: Any, root: dict[str, Any], depth: int) -> list[str]:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return ["any"]
    if "$ref" in schema:
        return _types(root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]), root, depth + 1)
    if "enum" in schema or "const" in schema:
        values = schema.get("enum") or [schema.get("const")]
        return [each if isinstance(each, str) else json.dumps(each) for each in values]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [kind for choice in choices for kind in _types(choice, root, depth)]
    kinds = schema.get("type", "any")
    return [
        _one_type(kind, schema, root, depth + 1)
        for kind in (kinds if isinstance(kinds, list) else [kinds])
        if kind != "null"
    ]


def _one_type(kind: str, schema: dict[str, Any], root: dict[str, Any], depth: int) -> str:
    if kind == "array":
        return f"[{_type(schema.get('items'), root, depth)}]"
    if kind == "object" and (fields := _fields(schema)):
        pairs = (f"{name}: {_type(field, root, depth)}" for name, field in fields.items())
        return f"{{{', '.join(pairs)}}}"
    return _NAMES.get(kind, kind)
