from testwright.config import Settings
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.build.workspace import Workspace


def test_a_build_cannot_leave_a_link_that_leads_the_host_to_its_own_files(tmp_path):
    (tmp_path / "secret").write_text("the host's")
    workspace = Workspace(tmp_path / "linux", Settings(), BuildOptions())
    workspace.build.mkdir(parents=True)
    script = f"""mkdir deep && echo own >own && ln -s ../own deep/kept && ln -s loop loop
        ln -s {tmp_path}/secret probe.c && ln -s ../../.. deep/up && ln -s deep/up/secret chained"""
    assert workspace.run(["sh", "-ec", script]).returncode == 0
    assert (workspace.build / "deep/kept").read_text() == "own\n"
    assert not any((workspace.build / name).exists() for name in ("probe.c", "deep/up", "chained"))
    (workspace.build / "probe.c").write_text("ours")
    assert (tmp_path / "secret").read_text() == "the host's"
