import shutil
import subprocess

import pytest

from testwright.environments.toolchain import HOST
from testwright.errors import UsageError
from testwright.kernel.selftests import read_user_tests


def stored(context, test):
    return context.artifacts.get(test.files[test.path])


def test_a_c_file_is_compiled_with_the_headers_beside_it(tmp_path, context):
    (tmp_path / "status.h").write_text("#define STATUS 4\n")
    source = tmp_path / "-my test.c"
    source.write_bytes(b'\xef\xbb\xbf#include "status.h"\r\nint main(void) { return STATUS; }\r\n')
    [test] = read_user_tests([source], context, HOST)
    (tmp_path / "program").write_bytes(stored(context, test))
    (tmp_path / "program").chmod(0o755)
    assert subprocess.run([tmp_path / "program"]).returncode == 4
    assert str(tmp_path) not in test.model_dump_json()


@pytest.mark.parametrize(
    "saved", [b"\xef\xbb\xbf#!/bin/sh\r\ntrue\r\n", b"\n#!/bin/sh\ntrue\n", b"true\n"]
)
def test_a_script_runs_however_it_was_saved(tmp_path, context, saved):
    (tmp_path / "t.sh").write_bytes(saved)
    [test] = read_user_tests([tmp_path / "t.sh"], context, HOST)
    assert stored(context, test) == b"#!/bin/sh\ntrue\n"


def test_namesakes_both_run_and_a_repeated_file_runs_once(tmp_path, context):
    shutil.copy("/usr/bin/false", tmp_path / "true")
    tests = read_user_tests([tmp_path / "true", type(tmp_path)("/usr/bin/true")] * 2, context, HOST)
    assert [test.name for test in tests] == ["true", "2-true"]
    assert stored(context, tests[0]) == (tmp_path / "true").read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing", None, "No such file"),
        (".", None, "not a file"),
        ("empty.sh", b"\n", "is empty"),
        ("notes.txt", b"hello\n", "nothing that a guest can run"),
        ("wide.sh", "#!/bin/sh\n".encode("utf-16"), "UTF-16"),
        ("cut", b"\x7fELF\x02\x01", "no x86-64 program"),
        ("wrong.c", b"int main(void) { return x; }\n", r"wrong.c:1:\d+: error: 'x' undeclared"),
    ],
)
def test_what_cannot_run_is_refused_with_the_cause(tmp_path, context, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read_user_tests([tmp_path / name], context, HOST)
