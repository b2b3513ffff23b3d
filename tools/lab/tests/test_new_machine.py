# SPDX-License-Identifier: GPL-2.0
"""On a new machine, each command installs the host tools before it needs one."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock

from .. import __main__ as lab
from .. import apt, cache, kernels

COMMANDS = [["demo"], ["shell"], ["run", __file__], ["test", "io_sizes"], ["test-all"],
            *(["path", name] for name in (*kernels.KERNELS, "source-tools"))]


class Installing(Exception):
    pass


class NewMachine(unittest.TestCase):
    def test_the_tools_come_first(self) -> None:
        with (tempfile.TemporaryDirectory() as empty,
              mock.patch.object(cache, "CACHE", Path(empty)),
              mock.patch.object(apt, "install_host_tools", side_effect=Installing) as install,
              mock.patch("subprocess.Popen", side_effect=AssertionError("a program ran first")),
              mock.patch("sys.stdin")):
            for command in COMMANDS:
                with self.subTest(command), self.assertRaises(Installing):
                    args = lab._parser().parse_args(command)
                    args.action(args)
                install.assert_called_with("lab")
