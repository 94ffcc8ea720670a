"""The flags of `kernel coverage`. What it does is imported only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from testwright.cli.display import JsonFlag
from testwright.cli.kernel_options import (
    REPORT,
    SEARCH,
    Base,
    Budget,
    Config,
    Copies,
    Defconfig,
    Fragments,
    Head,
    Llvm,
    MakeArguments,
    Patches,
    Rootfs,
    Sandbox,
    Scenes,
    Seed,
    Tests,
    Tree,
    option,
)


def coverage(
    tree: Tree,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="C files or folders of TREE; else the change's."),
    ] = None,
    patch: Patches = None,
    base: Base = None,
    head: Head = None,
    test: Tests = None,
    scene: Scenes = None,
    fill: Annotated[bool, option("--fill", SEARCH, "Generate tests for the gaps.")] = False,
    budget: Budget = None,
    seed: Seed = 0,
    defconfig: Defconfig = None,
    config: Config = None,
    fragment: Fragments = None,
    llvm: Llvm = False,
    make_arg: MakeArguments = None,
    sandbox: Sandbox = None,
    rootfs: Rootfs = None,
    copy: Copies = None,
    imports: Annotated[
        list[Path] | None, option("--import", REPORT, "Add this lcov tracefile.", "FILE")
    ] = None,
    lcov: Annotated[
        Path | None, option("--lcov", REPORT, "Write an lcov tracefile.", "FILE")
    ] = None,
    html: Annotated[Path | None, option("--html", REPORT, "Write a source browser.", "DIR")] = None,
    out: Annotated[
        Path | None, option("--out", REPORT, "Keep the tests that --fill makes.", "DIR")
    ] = None,
    json_output: JsonFlag = False,
) -> None:
    """Measure which lines, branches and functions the tests run, and list the gaps.

    With no PATH, --patch or --base, it measures the uncommitted work, or only reads --import.
    Exits 0 once it has measured, 2 for bad input, 3 if nothing could be measured, 4 for error.
    """
    from testwright.cli import kernel_coverage, kernel_flags
    from testwright.cli.kernel_coverage_outputs import CoverageOutputs

    flags = kernel_flags.KernelFlags(
        tree=tree,
        patches=patch or [],
        base=base,
        head=head,
        defconfig=defconfig,
        config=config,
        fragments=fragment or [],
        llvm=llvm,
        make_arguments=make_arg or [],
        sandbox=sandbox and sandbox.value,
        rootfs=rootfs,
        copies=copy or [],
    )
    order = kernel_coverage.Order(
        paths=paths or [],
        tests=test or [],
        scenes=scene or [],
        imports=imports or [],
        fill=fill,
        budget=budget,
        seed=seed,
    )
    outputs = CoverageOutputs(json_output=json_output, lcov=lcov, html=html, out=out)
    raise typer.Exit(kernel_coverage.coverage(flags, order, outputs))
