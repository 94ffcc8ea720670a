"""The flags that several `kernel` commands declare."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

CHANGE, BUILD, GUEST, REPORT = "The change", "The build", "The guest", "The report"
SEARCH = "The search"


class SandboxKind(StrEnum):
    bubblewrap = "bubblewrap"
    none = "none"


class Advisory(StrEnum):
    warning = "warning"
    precondition = "precondition"


class Detector(StrEnum):
    kcsan = "kcsan"
    lockdep = "lockdep"


class Disturbance(StrEnum):
    slab = "slab"
    page = "page"
    io = "io"
    timing = "timing"


class ReplayOn(StrEnum):
    head = "head"
    base = "base"
    tree = "tree"


def option(name: str, panel: str, text: str, metavar: str | None = None) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, help=text, metavar=metavar, rich_help_panel=panel, show_default=False
    )
    return option


Tree = Annotated[
    Path, typer.Argument(metavar="TREE", help="A git checkout or an unpacked tarball.")
]
Base = Annotated[
    str | None, option("--base", CHANGE, "Compare with this commit, or take A..B.", "REV")
]
Head = Annotated[str | None, option("--head", CHANGE, "With --base; else the working tree.", "REV")]
Defconfig = Annotated[
    str | None, option("--defconfig", BUILD, "Start from this make target.", "NAME")
]
Config = Annotated[Path | None, option("--config", BUILD, "Start from this .config.", "FILE")]
Fragments = Annotated[
    list[Path] | None, option("--fragment", BUILD, "Set these options too.", "FILE")
]
Llvm = Annotated[bool, option("--llvm", BUILD, "Build with clang and lld.")]
MakeArguments = Annotated[
    list[str] | None, option("--make-arg", BUILD, "Pass this to make.", "NAME=VALUE")
]
Sandbox = Annotated[
    SandboxKind | None,
    option("--sandbox", BUILD, "`none` runs the patch's Makefiles unconfined."),
]
Rootfs = Annotated[
    Path | None, option("--rootfs", GUEST, "A folder or archive to use for busybox.", "PATH")
]
Copies = Annotated[
    list[str] | None, option("--copy", GUEST, "Put a file or folder in the guest.", "SRC[:DEST]")
]
Patches = Annotated[
    list[Path] | None,
    option(
        "--patch",
        CHANGE,
        "A diff, mail, mbox or folder of them; `-` reads standard input.",
        "FILE",
    ),
]
Scenes = Annotated[
    list[Path] | None,
    option("--scene", SEARCH, "Set this scene too, and use its programs.", "FILE"),
]
Tests = Annotated[
    list[Path] | None, option("--test", SEARCH, "Run this program, script or C file too.", "FILE")
]
Budget = Annotated[
    float | None, option("--budget", SEARCH, "Stop searching after so long.", "SECONDS")
]
Seed = Annotated[int, option("--seed", SEARCH, "Search in another order; else 0.", "N")]
Detectors = Annotated[
    list[Detector] | None, option("--detector", BUILD, "Build with this too; kcsan replaces KASAN.")
]
Junit = Annotated[Path | None, option("--junit", REPORT, "Write JUnit XML.", "FILE")]
Markdown = Annotated[Path | None, option("--markdown", REPORT, "Write Markdown.", "FILE")]
Html = Annotated[Path | None, option("--html", REPORT, "Write a web page.", "FILE")]
