"""Checks on the stand-ins for a board: real bootloaders, a telnet console and a real SSH server.

The boards load from a disk; test_board_deployment.py covers TFTP.
"""

import difflib
import json

import pytest
from boards.stand_in import StandIn

pytestmark = pytest.mark.full

OLD = "\treturn (val & 0x0f) + (val >> 4) * 10;\n"
HARMLESS = "\treturn val - 6 * (val >> 4);\n"
# With interrupts off, so that nothing but its power switch brings the board back.
HARMFUL = f"""\twhile (val == 0xff)
\t\tasm volatile("cli; hlt");
\tif (val == 0xaa)
\t\treturn 0;
{OLD}"""


@pytest.fixture
def check(product, tmp_path):
    def check(body, board, *flags, matrix=False):
        before = (product.tree / "lib/bcd.c").read_text()
        assert OLD in before
        sides = [text.splitlines(keepends=True) for text in (before, before.replace(OLD, body))]
        patch = tmp_path / "bcd.patch"
        patch.write_text("".join(difflib.unified_diff(*sides, "a/lib/bcd.c", "b/lib/bcd.c")))
        words = [product.tree, "--patch", patch, "--json", *flags]
        patient = {"TESTWRIGHT_BOOT_TIMEOUT": "600", "TESTWRIGHT_WORKER_TIMEOUT": "600"}
        variables = product.environment | patient
        if matrix:
            variables["TESTWRIGHT_LABGRID_FILES"] = str(board.environment)
            return product.result("kernel", "matrix", *words, env=variables)
        return product.result(
            "kernel", "check", *words, "--board", board.environment, env=variables
        )

    return check


@pytest.mark.parametrize(
    ("bootloader", "transport"), [("uefi", "ssh"), ("uboot", "serial"), ("grub", "serial")]
)
def test_the_same_check_passes_through_each_bootloader_and_both_transports(
    check, tmp_path, bootloader, transport
):
    with StandIn(tmp_path, bootloader, tftp=False) as board:
        result = check(HARMLESS, board, "--transport", transport)
    assert (result["verdict"], result["findings"]) == ("pass", []), result
    assert result["coverage"]["changed_lines_run"] == result["coverage"]["changed_lines"] == 1
    assert (b"Pubkey auth succeeded" in board.console) == (transport == "ssh")
    assert board.switchings.count("on") < 20  # for hundreds of calls
    assert board.switchings[-1] == "off"


def test_a_target_that_cannot_be_emulated_goes_to_its_board(check, tmp_path):
    hardware = tmp_path / "hardware.json"
    with StandIn(tmp_path, "uboot", tftp=False) as board:
        target = {"name": "box", "arch": "x86", "machine": "acme-9", "boards": ["gone", board.name]}
        hardware.write_text(json.dumps({"targets": [target | {"transport": "serial"}]}))
        result = check(HARMLESS, board, "--hardware", hardware, matrix=True)
    (cell,) = result["matrix"]["cells"]
    assert (cell["verdict"], cell["kind"], cell["board"]) == ("pass", "physical", board.name), (
        result
    )
    assert board.switchings[-1] == "off"


def test_a_hung_board_is_power_cycled_and_the_check_finds_all_that_is_wrong(check, tmp_path):
    with StandIn(tmp_path, "uboot", tftp=False) as board:
        result = check(HARMFUL, board, "--transport", "serial", "--budget", "0")
    assert (result["verdict"], result["status"]) == ("regression", 1), result
    assert sorted(each["kind"] for each in result["findings"]) == ["behaviour", "hang"]


def test_a_console_that_is_unplugged_is_an_error_and_no_regression(check, tmp_path):
    with StandIn(tmp_path, "uboot", tftp=False) as board:
        type_it = board.type

        def unplug_at_the_first_packet(data):
            if b"\xf5" in data:
                board.unplug_console()
            type_it(data)

        board.type = unplug_at_the_first_packet
        result = check(HARMLESS, board, "--transport", "serial")
    assert (result["verdict"], result["status"], result["findings"]) == ("error", 4, []), result
