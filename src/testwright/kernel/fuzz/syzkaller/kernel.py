"""The kernel that syzkaller fuzzes: a check's, with KCOV in place of Testwright's own tracing."""

from importlib import resources

from testwright.errors import InfrastructureError
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.configure import conf_inputs, configure, run_conf
from testwright.kernel.build.recipe import BuildOptions, Recipe
from testwright.kernel.change.analysis import Change
from testwright.kernel.options import format_config, parse_config
from testwright.kernel.sides import Side

_KCOV = dict.fromkeys(("KCOV", "KCOV_INSTRUMENT_ALL", "KCOV_ENABLE_COMPARISONS"), "y")
_ESSENTIAL = ("KCOV", "VIRTIO_PCI", "VIRTIO_BLK", "VIRTIO_NET", "INET")


def options_for(options: BuildOptions) -> BuildOptions:
    """The user's own fragments still have the last word."""
    own = resources.files(__package__).joinpath("guest.config").read_text()
    return options.model_copy(update={"fragments": (own, *options.fragments), "boot_image": True})


def recipe_of(builder: Builder, change: Change, side: Side) -> Recipe:
    """`builder` has the options that `options_for` gives."""
    snapshot = change.snapshot(side)
    wishes = list(dict.fromkeys(change.wishes["head"] + change.wishes["base"]))
    # No fragment can turn KCOV on, since its hooks would clash with the call driver's.
    start = format_config(parse_config(configure(builder, snapshot, wishes).text) | _KCOV)
    inputs = conf_inputs(builder.source(snapshot))
    config = run_conf(builder, snapshot, inputs, "olddefconfig", start)
    if lacking := [name for name in _ESSENTIAL if config.get(name) != "y"]:
        raise InfrastructureError(
            f"syzkaller needs CONFIG_{lacking[0]}, which this configuration does not keep",
            "leave out the fragment that turns it off",
        )
    key = builder.context.artifacts.put(format_config(config).encode())
    return Recipe(source=snapshot, config=key, bare=True)
