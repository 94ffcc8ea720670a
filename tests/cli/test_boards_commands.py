import pytest
from boards.lab_helpers import without_machine


@pytest.fixture
def board(tmp_path, monkeypatch):
    with without_machine(tmp_path, "pi") as board:
        monkeypatch.setenv("TESTWRIGHT_LABGRID_FILES", str(board.environment))
        yield board


def test_without_a_lab_the_setting_is_named(cli, monkeypatch):
    monkeypatch.delenv("LG_ENV", raising=False)
    assert cli("boards", "list", "--json").json == {"schema": 1, "boards": []}
    assert "labgrid_files" in cli("boards", "list").out
    assert cli("boards", "check").refused("labgrid_files")
    for command in ("release", "restore"):
        assert cli("boards", command, "pi").refused("no board 'pi'")


def test_list_tells_what_a_board_is_and_switches_nothing(cli, board):
    row = cli("boards", "list").out.splitlines()[1].split()
    assert row == ["pi", "free", "x86_64", "uboot", "ssh,serial", "NetworkPowerDriver", "-"]
    assert board.switchings == []


@pytest.mark.full
def test_a_keeper_switches_checks_and_restores_a_board(cli, board, monkeypatch):
    monkeypatch.setenv("TESTWRIGHT_BOOT_TIMEOUT", "0.1")
    assert cli("boards", "power", "pi", "on", "--json").json["power"] == "on"
    assert board.powered
    checked = cli("boards", "check", "--json")
    assert (checked.status, checked.json["boards"][0]["healthy"]) == (1, False)
    assert not board.powered
    assert cli("boards", "list", "--json").json["boards"][0]["failures"] == 1
    assert cli("boards", "restore", "pi.yaml", "--json").json["boards"][0]["failures"] == 0
    board.switch_broken = True
    failed = cli("boards", "power", "pi", "off")
    assert failed.status == 4
    assert "pi is offline: its power switch fails" in failed.err
