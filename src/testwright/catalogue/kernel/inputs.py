"""What the public kernel tools take. A public interface."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

_WEEK = 7 * 24 * 3600

Text = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
Texts = Annotated[list[Text], Field(max_length=1000)]
Tests = Annotated[Texts, Field(description="Programs, scripts or C files to run in the guest too.")]
Scenes = Annotated[Texts, Field(description="Scene files to set too, with their programs.")]
Seed = Annotated[int, Field(description="Another number searches in another order.")]


class TargetInput(BaseModel, extra="forbid"):
    arch: Text | None = Field(
        None, description="x86_64, arm64 or riscv64; else that of the change, or x86_64."
    )
    cross_compile: Text | None = Field(
        None, description="What comes before gcc in the name or path of a vendor's compiler."
    )
    dtb: Text | None = Field(
        None, description="The path of a .dtb to boot with, or of a .dts in the tree."
    )
    memory_dump: bool = Field(False, description="Keep the memory of a guest that crashes.")
    board: Text | None = Field(None, description="The name of a lab board to run on.")
    transport: Literal["ssh", "serial"] | None = Field(
        None, description="How tests reach the board; else SSH if it has that."
    )


class ChangeInput(BaseModel, extra="forbid"):
    tree: Text = Field(description="The path of a Linux git checkout or unpacked tarball.")
    patches: Texts = Field([], description="Paths of diffs, mails, mboxes or folders of them.")
    patch_text: str | None = Field(
        None, min_length=1, description="A diff or mbox itself; it applies after `patches`."
    )
    base: Text | None = Field(None, description="In place of patches: a commit, or A..B.")
    head: Text | None = Field(None, description="With `base`, a commit; else the working tree.")
    module: Text | None = Field(
        None, description="The folder of an out-of-tree module. The change is then that folder's."
    )

    @model_validator(mode="after")
    def _names_one_change(self) -> Self:
        if (self.patches or self.patch_text) and (self.base or self.head):
            raise ValueError("give the change either as patches or with base and head")
        if self.head and not self.base:
            raise ValueError("head needs base, which says where the change starts")
        return self


class KernelInput(TargetInput, ChangeInput):
    defconfig: Text | None = Field(None, description="The make target to configure with.")
    config: Text | None = Field(None, description="The path of a .config to start from.")
    fragments: Texts = Field([], description="Paths of files with further options to set.")
    llvm: bool = Field(False, description="Build with clang and lld.")


class ScanInput(ChangeInput):
    each_commit: bool = Field(False, description="Judge a series step by step.")
    targets: Texts = Field(
        [], description="Files or folders, from the top of the tree, in which to report all."
    )


class SearchInput(KernelInput):
    detectors: list[Literal["kcsan", "lockdep"]] = Field(
        [], description="Build with these too; kcsan replaces KASAN."
    )
    scenes: Scenes = []
    budget: float | None = Field(
        None, ge=0, le=_WEEK, description="Seconds to search with programs; else 45."
    )
    seed: Seed = 0


class CheckInput(SearchInput):
    each_commit: bool = Field(False, description="Judge a series step by step.")
    tests: Tests = []
    fail_on: list[Literal["warning", "precondition", "static"]] = Field(
        [], description="Advisory findings that are to count as regressions."
    )


class StressInput(SearchInput):
    targets: Texts = Field(
        [], description="In place of a change: FILE or FILE:FUNCTION, from the top of the tree."
    )
    cpus: int = Field(2, ge=2, le=8, description="The guest's processors, for races.")


class FuzzInput(SearchInput):
    targets: Texts = Field(
        [], description="In place of a change: FILE or FILE:FUNCTION, from the top of the tree."
    )
    budget: float | None = Field(None, gt=0, le=_WEEK, description="Seconds to fuzz for; else 120.")
    engine: Literal["builtin", "syzkaller"] = Field(
        "builtin", description="syzkaller is the one that the machine's settings name."
    )
    fail_fast: bool = Field(False, description="Stop at the first new crash or hang.")


class CoverageInput(KernelInput):
    paths: Texts = Field(
        [], description="C files or folders, from the top of the tree; else those of the change."
    )
    tests: Tests = []
    scenes: Scenes = []
    fill: bool = Field(False, description="Generate tests for the gaps.")
    budget: float | None = Field(None, gt=0, le=_WEEK, description="Seconds for `fill`; else 60.")
    seed: Seed = 0


class RunInput(KernelInput):
    command: list[Annotated[str, Field(pattern=r"^[^\x00]*$")]] = Field(
        min_length=1, description="A program of the guest, which has busybox, and its arguments."
    )
    timeout: float | None = Field(
        None, gt=0, le=_WEEK, description="Seconds for the command; else the setting test_timeout."
    )
