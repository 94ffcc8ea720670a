"""C that goes at the end of a source file, through which the driver calls even static code."""

import re
import zlib
from collections.abc import Sequence

from testwright.kernel.generate.target import Target
from testwright.kernel.sides import Side


def macro_argument_types(code: str) -> list[str]:
    """A macro that cares for its arguments' sign or width is tried with others too."""
    cares = re.search(r"typeof|sizeof|_Generic|[<>]=?\s*0\b|\babs\b", code)
    return ["unsigned long", "long", "int"] if cares else ["unsigned long"]


def macro_name(macro: str, argument_type: str) -> str:
    return f"testwright_{argument_type.replace(' ', '_')}_{macro}"


def macro_wrapper(macro: str, parameters: Sequence[str], argument_type: str) -> str:
    names = [f"argument{index}" for index in range(len(parameters))]
    declared = ", ".join(f"{argument_type} {name}" for name in names)
    head = f"{argument_type} {macro_name(macro, argument_type)}({declared})"
    return f"{head};\n{head}\n{{\n\treturn {macro}({', '.join(names)});\n}}\n"


def thunk_name(target: Target) -> str:
    return f"testwright_call_{zlib.crc32(target.key.encode()):08x}"


def thunk(target: Target, side: Side) -> str:
    """A function that unpacks the driver's array of arguments."""
    interface = target.interfaces[side]
    arguments = []
    for index, parameter in enumerate(interface.parameters):
        word = f"testwright_words[{index}]"
        if parameter.role == "constant":
            arguments.append(parameter.expression)
        elif parameter.role == "integer":
            arguments.append(f"(({parameter.spelling}){word})")
        elif parameter.role == "value":
            arguments.append(f"*({parameter.spelling} *){word}")
        else:
            arguments.append(f"(void *){word}")
    # Inlined here, the function could lose the lines by which gcov counts it.
    pointer = [f"typeof(&{target.name}) volatile testwright_function = &{target.name}"]
    called = target.name if target.macro_type else "testwright_function"
    call = f"{called}({', '.join(arguments)})"
    if interface.returned_struct:
        call = (
            f"*({interface.returned_struct.spelling} *)testwright_words[{len(arguments)}] = {call}"
        )
    elif interface.result:
        call = f"testwright_result = (unsigned long)({call})"
    copies = [
        f"__builtin_memcpy((void *)testwright_words[{index}], (void *)&{each.name}, {each.size})"
        for index, each in enumerate(interface.variables, len(arguments) + 1)
    ]
    declarations = ["unsigned long testwright_result = 0", *pointer * (not target.macro_type)]
    statements = [*declarations, call, *copies, "return testwright_result"]
    body = ";\n\t".join(statements) + ";"
    head = f"unsigned long {thunk_name(target)}(unsigned long *testwright_words)"
    return f"{head};\n{head}\n{{\n\t{body}\n}}\n"
