import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

# Kernel source and builds are kept between test runs, outside the checkout.
DEV_CACHE = Path(os.environ.get("DEV_CACHE") or Path.home() / ".cache" / "testwright-dev")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees the developer's settings or runs."""
    for name in [name for name in os.environ if name.startswith("TESTWRIGHT_")]:
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TESTWRIGHT_HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("TESTWRIGHT_ACCEL", "tcg")
    return home


@pytest.fixture(scope="session")
def linux_tree():
    """Debian's kernel source. Tests only read it."""
    tree = (DEV_CACHE / "linux").resolve()
    assert (tree / "Kbuild").exists(), f"{tree} is missing; run `make setup`"
    return tree


@pytest.fixture(scope="session")
def guest_kernel():
    """A vmlinux that boots in QEMU."""
    return Path(os.environ["GUEST_KERNEL"])
