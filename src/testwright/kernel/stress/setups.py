"""A scene that can be set on one side alone is a finding too."""

from testwright.kernel.programs.program import Call, Program
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.record import ProgramWitness
from testwright.kernel.stress.standalone import Reproducer


def setup_witnesses(lab: Lab) -> bool:
    """Reports them. Tells whether both sides have the same scenes, so that programs compare."""
    stages = {side: rig.stage for side, rig in lab.rigs.items()}
    head, base = stages["head"], stages.get("base")
    lone = [
        name for name in head.failed if (name not in base.failed if base else name in head.faults)
    ]
    for name in lone[:1]:
        fault = head.faults.get(name)
        witness = ProgramWitness(
            symptom="behaviour" if not fault else "hang" if fault.hang else "crash",
            title=fault.title if fault else "",
            program=f"the setup of the scene {name}",
            answers={"base": "it works", "head": head.failed[name]} if base else {},
            fault=fault,
        )
        scenes = [
            scene for scene in lab.library.scenes if scene in head.scenes or scene.name == name
        ]
        reproducer = Reproducer(
            Program((Call("getuid", ()),)), f"can set the scene {name}", scenes=scenes
        )
        if not lab.report(witness, reproducer):
            lab.doubt(f"the scene {name} was not set on head: {head.failed[name]}")
    if base and not lone and (cured := [name for name in base.failed if name not in head.failed]):
        lab.result.obstacle = (
            f"the scene {cured[0]} can be set on head alone: {base.failed[cured[0]]}"
        )
    return not lone and not lab.result.obstacle
