"""Checks the flags that the `kernel` commands share, and reads the files that they name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from testwright.config import Settings, load_settings
from testwright.environments import userland
from testwright.environments.sandbox import bubblewrap_problem
from testwright.errors import UsageError
from testwright.kernel import needs
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.execute.machine import Userland
from testwright.kernel.options import format_config, parse_config
from testwright.kernel.source import Submission, read_submission
from testwright.tool import Context

_LARGEST_CONFIG = 4 * 2**20


@dataclass(frozen=True)
class KernelFlags:
    tree: Path
    patches: list[Path]
    base: str | None
    head: str | None
    defconfig: str | None
    config: Path | None
    fragments: list[Path]
    llvm: bool
    make_arguments: list[str]
    sandbox: str | None
    rootfs: Path | None
    copies: list[str]
    detectors: Sequence[str] = ()

    @property
    def names_a_change(self) -> bool:
        return bool(self.patches or self.base or self.head)

    def settings(self) -> Settings:
        return load_settings(self.tree, sandbox=self.sandbox)

    def options(self) -> BuildOptions:
        options = BuildOptions(
            defconfig=self.defconfig,
            config=self.config and _read_config("--config", self.config),
            fragments=tuple(_read_config("--fragment", path) for path in self.fragments),
            llvm=self.llvm,
            make_arguments=tuple(self.make_arguments),
        )
        options = BuildOptions.model_validate(
            dict(options) | {"detectors": sorted({*self.detectors})}
        )
        options.check()
        return options

    def userland(self) -> Userland:
        copies = [userland.Copy.parse(each) for each in self.copies]
        userland.validate(self.rootfs, copies)
        return Userland(
            rootfs=self.rootfs and self.rootfs.absolute(),
            copies=[(copy.source.absolute(), copy.target) for copy in copies],
        )

    def submission(self, context: Context) -> Submission:
        return read_submission(
            self.tree, context.cache, patches=self.patches, base=self.base, head=self.head
        )

    def plus(self, patches: Sequence[Path], detectors: Sequence[str]) -> "KernelFlags":
        """A shell expands `--patch *.patch` into one flagged file, and the rest as arguments."""
        if patches and not self.patches:
            raise UsageError(f"unexpected argument {patches[0]}", f"write --patch {patches[0]}")
        return replace(self, patches=[*self.patches, *patches], detectors=detectors)


def require_tools(settings: Settings, options: BuildOptions) -> None:
    needs.require(llvm=options.llvm)
    if settings.sandbox != "none" and (problem := bubblewrap_problem()):
        raise problem


def _read_config(flag: str, path: Path) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(_LARGEST_CONFIG + 1)
    except OSError as error:
        raise UsageError(f"{flag} cannot read {path}: {error.strerror}", "check the path") from None
    if len(content) > _LARGEST_CONFIG:
        raise UsageError(f"{flag} {path} is larger than 4 MiB", "give a kernel configuration")
    options = parse_config(content.decode("utf-8-sig", errors="replace"))
    if not options:
        raise UsageError(
            f"{flag} {path} sets no option", "give plain text with lines like CONFIG_NET=y"
        )
    return format_config(options)
