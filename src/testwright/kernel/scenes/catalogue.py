"""Finds the scenes that there are, and chooses those that a change calls for."""

import fnmatch
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from testwright.config import user_file
from testwright.environments.devices import Device
from testwright.errors import UsageError
from testwright.kernel.options.expression import parse
from testwright.kernel.scenes.scene import Scene

SHIPPED = Path(__file__).parent / "shipped"
Named = TypeVar("Named", bound=BaseModel)

# A name becomes a folder beside the default one, and a word in a shell script.
_NAME = re.compile(r"(?!default$)[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_KERNEL_ARGUMENT = re.compile(r"\w[!#-~]*", re.ASCII)
_FOR_DISKS = ("BLOCK", "BLK_DEV_RAM", "FAIL_MAKE_REQUEST")
_FOR_DEVICES = ("PCI", "VIRTIO_PCI")


def load_scenes(given: Sequence[Path]) -> list[Scene]:
    """The shipped ones, the user's own and the given ones. Of two with one name, the later."""
    folders = (SHIPPED, user_file().parent / "scenes")
    # An editor's lock and backup files start with a dot.
    found = [path for folder in folders for path in sorted(folder.glob("[!.]*.[Tt][Oo][Mm][Ll]"))]
    scenes = [_read(path) for path in found]
    scenes += [_read(path).model_copy(update={"files": []}) for path in given]
    latest = list({scene.name: scene for scene in scenes}.values())
    _with_includes(latest, latest)
    return latest


def choose(scenes: Sequence[Scene], files: Collection[str]) -> list[Scene]:
    """Those to set for a change to `files`, each after the ones that it includes."""
    wanted = [
        scene
        for scene in scenes
        if not scene.files or any(matches(file, scene.files) for file in files)
    ]
    return _with_includes(wanted, scenes)


def files_for(given: Sequence[Path], files: Iterable[str]) -> list[str]:
    """Those that the patterns of one of the given scenes match."""
    patterns = [_read(path).files for path in given]
    return sorted(file for file in files if any(matches(file, each) for each in patterns))


def options_of(scenes: Iterable[Scene]) -> list[str]:
    options: list[str] = []
    for scene in scenes:
        options += _FOR_DISKS if scene.disk else ()
        options += _FOR_DEVICES if scene.devices else ()
        options += scene.options
    return list(dict.fromkeys(options))


def matches(file: str, patterns: Sequence[str]) -> bool:
    hits = [each for each in patterns if fnmatch.fnmatchcase(file, each.removeprefix("!"))]
    return bool(hits) and not any(hit.startswith("!") for hit in hits)


def _with_includes(wanted: Sequence[Scene], scenes: Sequence[Scene]) -> list[Scene]:
    by_name = {scene.name: scene for scene in scenes}
    ordered: dict[str, Scene] = {}

    def add(scene: Scene, includers: list[str]) -> None:
        if scene.name in includers:
            circle = " -> ".join([*includers[includers.index(scene.name) :], scene.name])
            raise UsageError(f"scenes include each other: {circle}", "remove one `include`")
        if scene.name in ordered:
            return
        for name in scene.include:
            if name not in by_name:
                raise UsageError(
                    f"the scene {scene.name} includes {name!r}, which is no scene",
                    "correct the name, or give that scene's file as well",
                )
            add(by_name[name], [*includers, scene.name])
        ordered[scene.name] = scene

    for scene in wanted:
        add(scene, [])
    return list(ordered.values())


def _read(path: Path) -> Scene:
    return read_named(path, Scene, _check_words)


def read_named(path: Path, model: type[Named], check: Callable[[Named], None]) -> Named:
    """A TOML file that gives its name to what it describes. `check` may refuse that."""
    noun = model.__name__.lower()
    shown = repr(str(path))
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text)
    except OSError as error:
        raise UsageError(
            f"cannot read the {noun} {shown}: {error.strerror}", "check the path"
        ) from None
    except UnicodeDecodeError:
        raise UsageError(f"the {noun} {shown} is not in UTF-8", "save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        cure = "replace its no-break spaces" if "\N{NO-BREAK SPACE}" in text else "correct it"
        raise UsageError(f"the {noun} {shown} is not TOML: {error}", cure) from None
    name = path.stem
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{shown}: a {noun} cannot be named {name!r}",
            "name the file with up to 64 letters, digits, - and _, and not `default`",
        )
    if not values:
        raise UsageError(f"the {noun} {shown} is empty", "give it a `description` at least")
    if "name" in values:
        raise UsageError(f"{shown}: a {noun} has no key 'name'", "it is named after its file")
    try:
        described = model.model_validate({**values, "name": name}, strict=True)
        check(described)
        return described
    except UsageError as error:
        raise UsageError(f"{shown}: {error.cause}", error.cure) from None
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"])) or f"the {noun}"
        if problem["type"] == "extra_forbidden":
            raise UsageError(
                f"{shown}: a {noun} has no key {key!r}", "correct or remove it"
            ) from None
        raise UsageError(
            f"{shown}: {key} is wrong",
            problem["msg"].replace("Input", "it", 1).removeprefix("Value error, "),
        ) from None


def check_options(options: Iterable[str]) -> None:
    for option in options:
        parse(option)
        if re.search(r"\bCONFIG_", option):
            raise UsageError(f"{option!r} names no option", "leave out `CONFIG_`")


def _check_words(scene: Scene) -> None:
    check_options(scene.options)
    for device in scene.devices:
        Device.parse(device)
    for argument in scene.kernel_arguments:
        if not _KERNEL_ARGUMENT.fullmatch(argument):
            raise UsageError(
                f"{argument!r} is no kernel argument", "write NAME or NAME=VALUE, with no spaces"
            )
    if any("\0" in word for word in (scene.setup, *(scene.disk.make if scene.disk else ()))):
        raise UsageError("a command holds a zero byte", "remove it")
