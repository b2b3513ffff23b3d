# SPDX-License-Identifier: GPL-2.0
"""Passes that run side by side build for the same kernel in one checkout."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from ..host import CHECKOUT, environment

ROUNDS = 5
BUILDS = 4


def _idle_kernel(folder: Path) -> Path:
    """A KDIR whose kbuild does nothing."""
    (folder / "include/generated").mkdir(parents=True)
    (folder / "include/generated/utsrelease.h").write_text('#define UTS_RELEASE "idle"\n')
    (folder / "Makefile").write_text("modules:\n")
    return folder


class SharedCheckout(unittest.TestCase):
    def test_first_builds_at_once_all_succeed(self) -> None:
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as scratch:
                command = ["make", "-s", f"KDIR={_idle_kernel(Path(scratch, 'kernel'))}",
                           f"BUILD={scratch}", "modules", "test-modules"]
                builds = [subprocess.Popen(command, cwd=CHECKOUT, env=environment())
                          for _ in range(BUILDS)]
                self.assertEqual([build.wait(60) for build in builds], [0] * BUILDS)
                for source in ("server/conn.c", "selftests/support/modules/shim/main.c"):
                    self.assertTrue(Path(scratch, "idle", source).samefile(CHECKOUT / source))
