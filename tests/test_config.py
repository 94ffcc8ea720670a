import pytest

from testwright.config import load_settings, user_file
from testwright.errors import UsageError


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user_file().parent.mkdir(parents=True)


def test_each_source_beats_the_one_before(tmp_path, monkeypatch):
    tree = tmp_path / "tree"
    tree.mkdir()
    assert load_settings(tree).jobs == 0
    user_file().write_text("jobs = 1")
    assert load_settings(tree).jobs == 1
    (tmp_path / "testwright.toml").write_text("jobs = 2")
    assert load_settings(tree).jobs == 2
    (tree / "testwright.toml").write_text("jobs = 3")
    assert load_settings(tree).jobs == 3
    monkeypatch.setenv("TESTWRIGHT_JOBS", "4")
    assert load_settings(tree, jobs=None).jobs == 4
    assert load_settings(tree, jobs=0).jobs == 0


def test_project_file_has_no_say_in_safety(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("TESTWRIGHT_HOME")
    before = load_settings()
    (tmp_path / "testwright.toml").write_text('sandbox = "none"\nhome = "."\ncache_limit_gb = 1')
    assert load_settings() == before
    assert "ignoring 'sandbox', 'home', 'cache_limit_gb'" in capsys.readouterr().err


def test_home_is_absolute(tmp_path, monkeypatch):
    user_file().write_text('home = "beside"')
    monkeypatch.setenv("HOME", str(tmp_path))
    for value, home in [
        ("here", tmp_path / "here"),
        ("~/there", tmp_path / "there"),
        ("", user_file().with_name("beside")),
    ]:
        monkeypatch.setenv("TESTWRIGHT_HOME", value)
        assert load_settings().home == home


@pytest.mark.parametrize(
    "content",
    [b"jobs = -1", b"jobs = 99999", b"test_timeout = inf", b"boot_timeout = nan", b"[", b"\xff"],
)
def test_bad_file_is_named(tmp_path, content):
    (tmp_path / "testwright.toml").write_bytes(content)
    with pytest.raises(UsageError, match=f"^{tmp_path}/testwright.toml[^\n]*$"):
        load_settings()


def test_bad_flag_variable_and_key_are_named(monkeypatch):
    with pytest.raises(UsageError, match=r"^--sandbox: .*'bubblewrap' or 'none'"):
        load_settings(sandbox="off")
    monkeypatch.setenv("TESTWRIGHT_JOBS", "many")
    with pytest.raises(UsageError, match=r"^TESTWRIGHT_JOBS: jobs cannot be 'many'"):
        load_settings()
    user_file().write_text("job = 1")
    with pytest.raises(UsageError, match=r"config\.toml: there is no setting 'job'"):
        load_settings()
