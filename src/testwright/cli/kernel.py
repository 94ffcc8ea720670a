"""The flags of the `kernel` commands. What they do is imported only when one runs."""

from pathlib import Path
from typing import Annotated

import typer

from testwright.cli.display import JsonFlag
from testwright.cli.kernel_coverage_command import coverage
from testwright.cli.kernel_options import (
    CHANGE,
    GUEST,
    REPORT,
    Advisory,
    Base,
    Budget,
    Config,
    Copies,
    Defconfig,
    Detectors,
    Fragments,
    Head,
    Html,
    Junit,
    Llvm,
    MakeArguments,
    Markdown,
    Patches,
    ReplayOn,
    Rootfs,
    Sandbox,
    Scenes,
    Seed,
    Tests,
    Tree,
    option,
)
from testwright.cli.kernel_stress_command import stress

app = typer.Typer(help="Test a change to the Linux kernel.", no_args_is_help=True)


@app.command()
def check(
    tree: Tree,
    more_patches: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Further patches, after --patch."),
    ] = None,
    patch: Patches = None,
    base: Base = None,
    head: Head = None,
    each_commit: Annotated[
        bool, option("--each-commit", CHANGE, "Judge a series step by step.")
    ] = False,
    defconfig: Defconfig = None,
    config: Config = None,
    fragment: Fragments = None,
    llvm: Llvm = False,
    make_arg: MakeArguments = None,
    sandbox: Sandbox = None,
    rootfs: Rootfs = None,
    copy: Copies = None,
    detector: Detectors = None,
    scene: Scenes = None,
    test: Tests = None,
    budget: Budget = None,
    seed: Seed = 0,
    accept: Annotated[
        list[str] | None, option("--accept", REPORT, "Record a finding as meant.", "ID")
    ] = None,
    fail_on: Annotated[
        list[Advisory] | None, option("--fail-on", REPORT, "Fail on advisory findings.")
    ] = None,
    out: Annotated[
        Path | None, option("--out", REPORT, "Keep the source of the generated tests.", "DIR")
    ] = None,
    junit: Junit = None,
    markdown: Markdown = None,
    html: Html = None,
    json_output: JsonFlag = False,
) -> None:
    """Test a change before and after, and say what broke.

    With neither --patch nor --base, the change is the uncommitted work in TREE.
    Exits 0 for pass, 1 for regression or changed, 2 for bad input, 3 for inconclusive, 4 for error.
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
    outputs = Outputs(json_output=json_output, junit=junit, markdown=markdown, html=html, out=out)
    raise typer.Exit(
        kernel_check.check(
            flags,
            outputs,
            kernel_check.SearchFlags(
                scenes=scene or [], tests=test or [], budget=budget, seed=seed
            ),
            each_commit=each_commit,
            accept=accept or [],
            fail_on=[kind.value for kind in fail_on or []],
        )
    )


@app.command()
def run(
    tree: Tree,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="With none, a shell.")
    ] = None,
    patch: Patches = None,
    base: Base = None,
    head: Head = None,
    finding: Annotated[
        str | None, option("--finding", CHANGE, "Replay a finding of a check.", "ID")
    ] = None,
    on: Annotated[
        ReplayOn | None,
        option("--on", CHANGE, "Replay on a side of that check, or on TREE as it is now."),
    ] = None,
    defconfig: Defconfig = None,
    config: Config = None,
    fragment: Fragments = None,
    llvm: Llvm = False,
    make_arg: MakeArguments = None,
    sandbox: Sandbox = None,
    rootfs: Rootfs = None,
    copy: Copies = None,
    timeout: Annotated[
        float | None,
        option("--timeout", GUEST, "Give up on the command; 0 never does.", "SECONDS"),
    ] = None,
    gdb: Annotated[
        bool, option("--gdb", GUEST, "Wait for a debugger before the command runs.")
    ] = False,
    gdb_port: Annotated[
        int, option("--gdb-port", GUEST, "Its port on 127.0.0.1; else 1234.", "N")
    ] = 1234,
) -> None:
    """Run a command, a shell or a finding's reproducer in a pristine guest.

    Exits with the command's status, or 125 if the kernel crashes or Testwright fails.
    """
    from testwright.cli import kernel_flags, kernel_run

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
    raise typer.Exit(
        kernel_run.run(
            flags,
            command or [],
            finding_id=finding,
            on=on and on.value,
            timeout=timeout,
            gdb_port=gdb_port if gdb else None,
        )
    )


app.command()(stress)
app.command()(coverage)
