# SPDX-License-Identifier: GPL-2.0
"""Which loads exist, and who runs them when."""

import unittest

from bench import runs
from bench.plan import CONTENDERS, LOAD_SETS
from lab.host import LabError


class Plan(unittest.TestCase):
    def test_the_load_script_knows_every_planned_load(self) -> None:
        runs.check_loads(LOAD_SETS["all"])

    def test_bad_loads_are_refused(self) -> None:
        for load in ("", "read-4k", "read-0k-q1", "read-4k-q0", "stat-v2", "stat-c17",
                     "read-4k-q1-v4.2-c32", "stat; true", "read-4k-q1\n"):
            with self.subTest(load), self.assertRaises(LabError):
                runs.check_loads([load])

    def test_each_round_starts_with_another_contender(self) -> None:
        three = [CONTENDERS[name] for name in ("ours", "stock", "tcp")]
        turns = runs.turns("speed", three, ["stat"], runs.Method("6.12", 3, 1, 1))
        self.assertEqual([contender.name for contender, _ in turns],
                         "ours stock tcp stock tcp ours tcp ours stock".split())

    def test_raw_verbs_run_only_plain_transfers(self) -> None:
        loads = ["stat", "stat-v3-c2", "read-1m-q4", "read-1m-q4-v4.2", "read-4k-q1-c16"]
        self.assertEqual(list(filter(CONTENDERS["verbs"].runs, loads)), ["read-1m-q4"])
