# SPDX-License-Identifier: GPL-2.0
"""The table of passes leaves no test out, and its mistakes are named."""

import unittest

from .. import passes, suite
from ..host import LabError

TESTS = ["a.sh", "b.sh"]
TABLE = """
pass one 6.12 6.12:stock rxe full
pass two debug none siw apart  # a comment
skip two over IPv6
cases one a.sh reads+3 writes
full-cases one b.sh locks
a.sh one | two
b.sh | one
"""


class Table(unittest.TestCase):
    def contents(self, whole: bool) -> dict[str, list[str]]:
        return {name: each.tests for name, each in passes.parse(TABLE, whole, TESTS).items()}

    def test_make_test_stops_at_the_bar(self) -> None:
        self.assertEqual(self.contents(False), {"one": ["a.sh"]})

    def test_the_whole_matrix_takes_both_sides(self) -> None:
        self.assertEqual(self.contents(True), {"one": TESTS, "two": ["a.sh"]})

    def test_a_chosen_test_runs_in_all_its_passes(self) -> None:
        table = passes.parse(TABLE, False, [*TESTS, "c.sh"], ["a.sh"])
        self.assertEqual([each.tests for each in table.values()], [["a.sh"], ["a.sh"]])

    def test_each_matrix_has_its_own_choice_of_cases(self) -> None:
        self.assertEqual(passes.parse(TABLE, False, TESTS)["one"].case_tags,
                         {"a.sh": "reads+3 writes"})
        self.assertEqual(passes.parse(TABLE, True, TESTS)["one"].case_tags,
                         {"b.sh": "locks"})

    def test_a_pass_has_its_guests_and_its_skips(self) -> None:
        one, two = passes.parse(TABLE, True, TESTS).values()
        self.assertEqual(str(one.setup), "6.12:ours to 6.12:stock over rxe")
        self.assertEqual(str(two.setup), "debug:ours to itself over siw")
        self.assertEqual((one.expected_skips, two.expected_skips), ([], ["over IPv6"]))

    def test_full_effort_is_for_the_whole_matrix(self) -> None:
        table = passes.parse(TABLE, True, TESTS)
        self.assertEqual([each.setup.effort for each in table.values()], ["full", "quick"])
        self.assertEqual(passes.parse(TABLE, False, TESTS)["one"].setup.effort, "quick")

    def test_a_pass_can_be_apart_and_look_for_leaks(self) -> None:
        one, two = passes.parse(TABLE, True, TESTS).values()
        self.assertEqual((one.apart, two.apart), (False, True))
        self.assertIn("kmemleak=on", two.setup.hardware_of(two.setup.client).kernel_arguments)

    def test_make_test_builds_no_kernel(self) -> None:
        table = passes.parse(passes.TABLE.read_text(), False, suite.all_tests())
        self.assertEqual({end.kernel for name in passes.by_default(table, also_apart=False)
                          for end in table[name].setup.ends.values()}, {"6.1", "6.12"})

    def test_the_whole_matrix_leaves_out_a_pass_on_request(self) -> None:
        table = passes.parse(TABLE + "pass three arm64 6.12 rxe on-request\nc.sh three", True,
                             [*TESTS, "c.sh"])
        self.assertIn("three", table)
        self.assertEqual(passes.by_default(table, also_apart=True), ["one", "two"])

    def test_an_unlisted_test_is_an_error(self) -> None:
        with self.assertRaisesRegex(LabError, "no line for c.sh"):
            passes.parse(TABLE, False, [*TESTS, "c.sh"])

    def test_a_bad_line_is_named_by_its_number(self) -> None:
        for line in ("c.sh", "c.sh |", "c.sh | three", "a.sh one", "d.sh one", "skip three x",
                     "skip one (", "cases one d.sh x", "cases three a.sh x",
                     "pass one 6.1 6.1 rxe", "pass x 5.4 none rxe", "pass x 6.1 6.1 rxe fast",
                     "pass x 6.1 none ib", "pass x 6.12:theirs none rxe"):
            with self.subTest(line), self.assertRaisesRegex(LabError, "passes.txt:9: "):
                passes.parse(TABLE + line, False, [*TESTS, "c.sh"])
