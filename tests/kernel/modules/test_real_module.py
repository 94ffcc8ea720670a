from pathlib import Path

import pytest

from testwright.config import Settings
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.change.analysis import analyse
from testwright.kernel.execute.instrument import Instrumented
from testwright.kernel.execute.machine import Userland
from testwright.kernel.judge.module_findings import drafts
from testwright.kernel.modules import cycle_modules
from testwright.kernel.setups import set_up
from testwright.kernel.source import read_submission
from testwright.kernel.survey.survey import survey
from testwright.store.home import Home
from testwright.tool import Context

PATCH = Path(__file__).parents[3] / "samples" / "module-exit.patch"


@pytest.mark.kernel
def test_a_use_after_free_in_a_modules_exit_is_found(kernel_home, linux_tree):
    home = Home(kernel_home)
    settings = Settings(home=kernel_home, accel="tcg")
    context = Context("modules", settings, home.artifacts, home.cache, print)
    with Builder(context, BuildOptions()) as builder:
        submission = read_submission(linux_tree, home.cache, patches=[PATCH], base=None, head=None)
        change = analyse(builder, submission.whole)
        surveyed = survey(builder, change, set_up(builder, change))
        built = Instrumented(setups=surveyed.setups)
        modules = cycle_modules(builder, change, surveyed, built, Userland(), [], False)
    [draft] = drafts(modules)
    assert (draft.finding.kind, draft.finding.function) == ("crash", "tty_unregister_driver")
    assert b"CONFIG_TTY_PRINTK=m" in home.artifacts.get(draft.recipes["head"].config)
    assert modules.executable["base"]["drivers/char/ttyprintk.c"]
