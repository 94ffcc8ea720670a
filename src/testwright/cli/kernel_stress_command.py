"""The flags of `kernel stress`."""

from pathlib import Path
from typing import Annotated

import typer

from testwright.cli.display import JsonFlag
from testwright.cli.kernel_options import (
    CHANGE,
    REPORT,
    SEARCH,
    Base,
    Budget,
    Config,
    Copies,
    Defconfig,
    Detectors,
    Disturbance,
    Fragments,
    Head,
    Html,
    Junit,
    Llvm,
    MakeArguments,
    Markdown,
    Patches,
    Rootfs,
    Sandbox,
    Scenes,
    Seed,
    Tree,
    option,
)


def stress(
    tree: Tree,
    more_patches: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Further patches, after --patch."),
    ] = None,
    patch: Patches = None,
    base: Base = None,
    head: Head = None,
    target: Annotated[
        list[str] | None,
        option("--target", CHANGE, "Stress this code as it is, with no change.", "FILE[:FUNCTION]"),
    ] = None,
    defconfig: Defconfig = None,
    config: Config = None,
    fragment: Fragments = None,
    llvm: Llvm = False,
    make_arg: MakeArguments = None,
    sandbox: Sandbox = None,
    detector: Detectors = None,
    rootfs: Rootfs = None,
    copy: Copies = None,
    inject: Annotated[
        list[Disturbance] | None, option("--inject", SEARCH, "Only these faults; else all.")
    ] = None,
    cpus: Annotated[int, option("--cpus", SEARCH, "Processors for races; else 2.", "N")] = 2,
    scene: Scenes = None,
    budget: Budget = None,
    seed: Seed = 0,
    out: Annotated[Path | None, option("--out", REPORT, "Keep the programs as C.", "DIR")] = None,
    junit: Junit = None,
    markdown: Markdown = None,
    html: Html = None,
    json_output: JsonFlag = False,
) -> None:
    """Spend the whole budget on system-call programs, injected faults, leak scans and races.

    It takes a change as `check` does, or else --target, and answers and exits as `check` does.
    """
    from testwright.cli import kernel_check, kernel_flags
    from testwright.cli.outputs import Outputs

    flags = kernel_flags.KernelFlags(
        tree=tree,
        patches=kernel_flags.patch_list(patch, more_patches),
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
        detectors=[each.value for each in detector or []],
    )
    search = kernel_check.SearchFlags(
        scenes=scene or [],
        budget=budget,
        seed=seed,
        persist=True,
        targets=target or [],
        disturbances=[each.value for each in inject or []],
        cpus=cpus,
    )
    outputs = Outputs(json_output=json_output, junit=junit, markdown=markdown, html=html, out=out)
    raise typer.Exit(kernel_check.check(flags, outputs, search))
