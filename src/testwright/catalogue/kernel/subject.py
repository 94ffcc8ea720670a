"""The kernel that a user points at: its tree, a change to it, and how to build and boot it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from testwright.catalogue.kernel.placing import device_tree_of, pick_architecture, require_dts
from testwright.config import Settings
from testwright.environments import userland
from testwright.environments.machine import HOST_ARCHITECTURE, architecture_named
from testwright.environments.platforms import check_platform, config_for
from testwright.environments.sandbox import bubblewrap_problem
from testwright.errors import UsageError
from testwright.kernel import architecture, needs, session
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.configure import check_defconfig
from testwright.kernel.build.cross_prefix import located_prefix
from testwright.kernel.build.recipe import BuildOptions, Recipe
from testwright.kernel.execute.machine import Userland
from testwright.kernel.options import format_config, parse_config
from testwright.kernel.replay import Replay
from testwright.kernel.source import Snapshot, Submission, read_submission, snapshot_of
from testwright.kernel.source.graft import read_module_change, snapshot_with_module
from testwright.records.boards import BoardFacts
from testwright.records.platform import Platform, Transport
from testwright.tool import Context

_LARGEST_CONFIG = 4 * 2**20


@dataclass(frozen=True, kw_only=True)
class Subject:
    tree: Path
    patches: Sequence[Path] = ()
    base: str | None = None
    head: str | None = None
    module: Path | None = None
    """An out-of-tree module's folder. The change is then that folder's."""
    architecture: str | None = None
    """Or an alias. Else the compiler, the configuration or the change decides."""
    cross_compile: str | None = None
    defconfig: str | None = None
    config: Path | None = None
    fragments: Sequence[Path] = ()
    llvm: bool = False
    detectors: Sequence[str] = ()
    make_arguments: Sequence[str] = ()
    rootfs: Path | None = None
    copies: Sequence[str] = ()
    dtb: Path | None = None
    """`settled` moves it into `platform`."""
    board: str | None = None
    """A name or FILE[:TARGET]. `settled` moves it into `platform`, with `transport`."""
    transport: Transport | None = None
    board_facts: BoardFacts | None = None
    """`settled` finds them, for a board in `platform` too."""
    platform: Platform = field(default_factory=Platform)
    project: Mapping[str, float] = field(default_factory=dict)
    """What the tree's own file sets, unless the run's settings hold that already."""
    change: Submission | None = None
    """Once it is read: standard input can be read only once."""
    configs_read: dict[Path, str] = field(default_factory=dict, compare=False, repr=False)
    """Its copies share them, since a pipe too can be read only once."""

    @property
    def names_a_change(self) -> bool:
        return bool(self.patches or self.base or self.head)

    @property
    def home(self) -> Path:
        """Where accepted findings are recorded."""
        return self.module or self.tree

    def settled(self, context: Context, *, uncommitted: bool = False) -> Self:
        """With its architecture picked and its device tree kept. Call it before all else.

        `uncommitted` takes the tree's uncommitted work as the change, if no other is named.
        """
        if self.board or self.transport or (self.platform.board and not self.board_facts):
            return self._on_its_board(context).settled(context, uncommitted=uncommitted)
        subject, options = self, self.options()
        if self.dtb:
            dtb = device_tree_of(self.dtb, self.tree, context)
            subject = replace(
                self, dtb=None, platform=self.platform.model_copy(update={"dtb": dtb})
            )
        if not (self.names_a_change or uncommitted):
            require_dts(subject.platform, self.tree, None, context)
            return subject
        change, name = self.submission(context), options.architecture
        require_dts(subject.platform, self.tree, change.whole.head, context)
        if not self._stated_architecture(options.config):
            name, notes = pick_architecture(change.whole, options, context)
            change = change.model_copy(update={"notes": [*change.notes, *notes]})
        return replace(subject, change=change, architecture=name)

    def aimed_at(self, files: Sequence[str]) -> Self:
        """With no change, the files that are to be tested pick the architecture."""
        stated = self._stated_architecture(self.options().config)
        return replace(self, architecture=stated or next(iter(architecture.of_files(files)), None))

    def options(self) -> BuildOptions:
        config = self._config_in("--config", self.config) if self.config else None
        name = self._stated_architecture(config) or HOST_ARCHITECTURE
        fragments = [self._config_in("--fragment", path) for path in self.fragments]
        fragments[:0] = (
            [format_config(parse_config(self.board_facts.config))] if self.board_facts else []
        )
        options = BuildOptions(
            architecture=name,
            cross_compile=self.cross_compile and located_prefix(self.cross_compile, llvm=self.llvm),
            defconfig=self.defconfig,
            config=config,
            fragments=tuple(filter(None, [config_for(name, self.platform), *fragments])),
            llvm=self.llvm,
            make_arguments=tuple(self.make_arguments),
            boot_image=bool(self.platform.board),
        )
        options = BuildOptions.model_validate(
            dict(options) | {"detectors": sorted({*self.detectors})}
        )
        options.check()
        return options

    def builds_as(self, replay: Replay) -> bool:
        """Whether the flags leave the build to a finding. They may name its architecture."""
        own = replay.options.architecture if self.architecture else HOST_ARCHITECTURE
        return self.options() == BuildOptions(architecture=own)

    def userland(self, replay: Replay | None = None) -> Userland:
        """A finding runs on its own platform, as far as the flags do not say otherwise."""
        assert not self.dtb, "the subject is not settled"
        copies = [userland.Copy.parse(each) for each in self.copies]
        toolchain = (replay.options if replay else self.options()).toolchain
        check_platform(toolchain.architecture, self.platform)
        userland.validate(self.rootfs, copies, toolchain)
        if replay and self.platform.board and not replay.options.boot_image:
            raise UsageError(
                "this finding's kernel was not built for a board", "repeat the check with --board"
            )
        given = {name: value for name, value in self.platform if value}
        return Userland(
            rootfs=self.rootfs and self.rootfs.absolute(),
            copies=[(copy.source.absolute(), copy.target) for copy in copies],
            platform=replay.platform.model_copy(update=given) if replay else self.platform,
        )

    def submission(self, context: Context) -> Submission:
        read = partial(read_module_change, module=self.module) if self.module else read_submission
        return self.change or read(
            self.tree, cache=context.cache, patches=self.patches, base=self.base, head=self.head
        )

    def snapshot(self, context: Context) -> Snapshot:
        """As it is on disk."""
        if self.module:
            return snapshot_with_module(self.tree, self.module, context.cache)
        return snapshot_of(self.tree, context.cache)

    def kernel(self, builder: Builder, wishes: Sequence[str] = ()) -> Recipe:
        """The head of the change, or with none, the tree as it is."""
        context = builder.context
        revision = self.submission(context).whole if self.names_a_change else None
        snapshot = revision.head if revision else self.snapshot(context)
        check_defconfig(builder.source(snapshot), builder.options)
        require_tools(context.settings, builder.options)
        if revision:
            return session.kernel_of_change(builder, revision, wishes)
        return session.kernel_of_tree(builder, snapshot, wishes)

    def _config_in(self, flag: str, path: Path) -> str:
        if path not in self.configs_read:
            self.configs_read[path] = _read_config(flag, path)
        return self.configs_read[path]

    def _on_its_board(self, context: Context) -> Self:
        from testwright.environments.boards.choice import board_called, facts_for

        named = board_called(context, self.board, self.transport) if self.board else None
        if not (board := named or self.platform.board):
            raise UsageError("--transport is for a board", "give --board too")
        if self.platform.memory_dump:
            raise UsageError("a board's memory cannot be dumped", "leave out --memory-dump")
        platform = self.platform.model_copy(update={"board": board})
        facts = facts_for(context, board)
        return replace(self, board=None, transport=None, board_facts=facts, platform=platform)

    def _stated_architecture(self, config: str | None) -> str | None:
        stated = {
            "--arch": None if self.architecture is None else architecture_named(self.architecture),
            "--cross-compile": self.cross_compile and architecture.of_prefix(self.cross_compile),
            "--config": config and architecture.of_config(config),
            "--board": self.board_facts and self.board_facts.architecture,
        }
        named = {flag: name for flag, name in stated.items() if name}
        if len(set(named.values())) > 1:
            clash = " and ".join(f"{flag} is for {name}" for flag, name in named.items())
            raise UsageError(clash, "make them agree")
        if self.cross_compile and not named:
            raise UsageError(
                f"--cross-compile {self.cross_compile!r} does not tell its architecture",
                "give --arch too",
            )
        return next(iter(named.values()), None)


def require_tools(settings: Settings, options: BuildOptions) -> None:
    # Only a board's kernel has a boot image.
    needs.require(
        options.llvm, options.toolchain, settings.sandbox, emulated=not options.boot_image
    )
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
