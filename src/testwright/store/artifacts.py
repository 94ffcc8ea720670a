"""What runs keep for good, addressed by the SHA-256 of its content."""

import hashlib
import re
import uuid
from pathlib import Path

import fsspec

from testwright.errors import InfrastructureError


class ArtifactStore:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._files = fsspec.filesystem("file", auto_mkdir=True)

    def put(self, content: bytes) -> str:
        key = hashlib.sha256(content).hexdigest()
        path = self._path(key)
        # Written even if it is there, which mends a damaged copy. No reader sees half a file.
        partial = f"{path}.{uuid.uuid4().hex}.partial"
        self._files.pipe_file(partial, content)
        self._files.mv(partial, path)
        return key

    def get(self, key: str) -> bytes:
        try:
            content: bytes = self._files.cat_file(self._path(key))
        except FileNotFoundError:
            raise self._lost(key, "missing") from None
        if hashlib.sha256(content).hexdigest() != key:
            raise self._lost(key, "damaged")
        return content

    def _path(self, key: str) -> str:
        if not re.fullmatch("[0-9a-f]{64}", key):
            raise InfrastructureError(f"{key!r} is not the key of an artifact")
        return f"{self._root}/{key[:2]}/{key}"

    def _lost(self, key: str, how: str) -> InfrastructureError:
        return InfrastructureError(f"{self._path(key)} is {how}", "run the check again")
