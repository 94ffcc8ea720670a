"""Scenes as an artifact, so that the steps of a run name them by one key."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from testwright.kernel.scenes.scene import Scene
from testwright.tool import Artifacts

_SCENES = TypeAdapter(list[Scene])


def store_scenes(artifacts: Artifacts, scenes: Sequence[Scene]) -> str:
    return artifacts.put(_SCENES.dump_json(list(scenes)))


def stored_scenes(artifacts: Artifacts, key: str) -> list[Scene]:
    return _SCENES.validate_json(artifacts.get(key)) if key else []
