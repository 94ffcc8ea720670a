"""What lies where in Testwright's home folder."""

import tempfile
from pathlib import Path

from testwright.errors import UsageError
from testwright.store.artifacts import ArtifactStore
from testwright.store.cache import FolderCache


class Home:
    def __init__(self, root: Path) -> None:
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
        except OSError as error:
            raise UsageError(
                f"cannot keep files in {root}: {error.strerror}",
                "set TESTWRIGHT_HOME to a folder that you can write in",
            ) from None
        self.root = root
        self.database = root / "testwright.db"
        self.artifacts = ArtifactStore(root / "artifacts")
        self.cache = FolderCache(root / "cache")

    def run_folder(self, run_id: str) -> Path:
        return self.root / "runs" / run_id

    def run_log(self, run_id: str) -> Path:
        return self.run_folder(run_id) / "log.jsonl"
