"""The flags of `kernel fix`."""

from pathlib import Path
from typing import Annotated

import typer

from testwright.cli.display import JsonFlag
from testwright.cli.kernel_options import BUILD, CHANGE, REPORT, MorePatches, SandboxKind, option
from testwright.errors import UsageError


def fix(
    tree: Annotated[
        Path, typer.Argument(metavar="TREE", help="The tree that was checked or bisected.")
    ],
    finding: Annotated[str, option("--finding", CHANGE, "The finding to cure.", "ID")],
    more_patches: MorePatches = None,
    patch: Annotated[
        list[Path] | None,
        option("--patch", CHANGE, "Try this fix too, by itself on top of head.", "FILE"),
    ] = None,
    arch: Annotated[
        str | None, option("--arch", BUILD, "Refuse a finding of another architecture.", "NAME")
    ] = None,
    sandbox: Annotated[
        SandboxKind | None,
        option("--sandbox", BUILD, "`none` runs the patch's Makefiles unconfined."),
    ] = None,
    out: Annotated[Path | None, option("--out", REPORT, "Write the patches here.", "DIR")] = None,
    json_output: JsonFlag = False,
) -> None:
    """Look for a patch that cures a finding, and test each candidate. The tree is not changed.

    Exits 0 if a candidate is verified, 3 if none is, 2 for bad input and 4 for an error.
    """
    if more_patches and not patch:
        first = more_patches[0]
        raise UsageError(f"unexpected argument {first}", f"write --patch {first}")
    from testwright.cli.kernel_fix_run import FixOutputs, run_fix
    from testwright.config import load_settings

    settings = load_settings(tree, sandbox=sandbox and sandbox.value)
    patches = [*(patch or []), *(more_patches or [])]
    outputs = FixOutputs(json_output=json_output, out=out)
    raise typer.Exit(run_fix(tree, finding, patches, settings, outputs, arch))
