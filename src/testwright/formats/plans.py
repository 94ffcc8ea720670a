"""Reads a plan that someone wrote, in YAML or JSON."""

import re

from pydantic import ValidationError

from testwright.errors import UsageError
from testwright.formats.yaml_documents import read_document
from testwright.records.plan import Plan

LARGEST_PLAN = 4 << 20


def read_plan(content: bytes, name: str) -> Plan:
    """Takes a plan, a bare list of steps, or a document with a plan, as `--dry-run` prints."""
    if len(content) > LARGEST_PLAN:
        raise UsageError(f"{name} is larger than {LARGEST_PLAN >> 20} MiB", "split the plan")
    document = read_document(content, name, LARGEST_PLAN)
    if isinstance(document, list):
        document = {"steps": document}
    if not isinstance(document, dict):
        raise UsageError(f"{name} holds no plan", "list its `steps`, each with `tool` and `input`")
    try:
        return Plan.model_validate(document.get("plan", document))
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(str(part + 1 if type(part) is int else part) for part in problem["loc"])
        place = re.sub(r"^steps (?=\d)", "step ", place)
        raise UsageError(f"{name}: {place or 'plan'}: {problem['msg']}") from None
