"""Names for states of the source and for changes between them. They hold no local path."""

from pydantic import BaseModel, Field


class Snapshot(BaseModel, frozen=True):
    store: str = Field(description="The key of the cache entry that holds the content.")
    tree_id: str = Field(description="A git tree id: equal ids mean equal content.")
    version: str = Field(description="The kernel's version, such as 6.12.")


class Revision(BaseModel, frozen=True):
    """One change to judge."""

    title: str
    base: Snapshot
    head: Snapshot
    commit: str | None = Field(default=None, description="For a step that is a commit: its id.")


class Submission(BaseModel, frozen=True):
    whole: Revision
    steps: list[Revision] = Field(description="One for each mail, patch file or commit, in order.")
    notes: list[str] = Field(description="What the user should know of how the input was read.")


class FileChange(BaseModel, frozen=True):
    old_path: str | None = Field(description="None for an added file.")
    new_path: str | None = Field(description="None for a deleted file.")
