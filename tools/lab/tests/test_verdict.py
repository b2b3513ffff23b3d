# SPDX-License-Identifier: GPL-2.0
"""A pass succeeds only on a positive verdict.  The guests here play back canned output."""

import io
import tempfile
import unittest
from collections.abc import Callable
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from .. import guests, suite, verdict
from ..channel import Timeout

CLEAN = ("ok 1 client: the modules unload", "ok 2 client: no RDMA resource is left", "1..2")
PASSING = ("ok 1 reads", "ok 2 writes", "1..2")
WARNINGS = (
    "WARNING: CPU: 1 PID: 7 at kernel/softirq.c:362 __local_bh_enable_ip+0x4c/0x70",
    "WARNING: CPU: 0 PID: 9 at drivers/infiniband/sw/rxe/rxe_qp.c:1 rxe_qp_cleanup+0x1/0x9",
    "WARNING: possible circular locking dependency detected",
    "BUG: KASAN: slab-use-after-free in put_page+0x1c/0x90",
    "BUG kmalloc-64 (Not tainted): Poison overwritten",
    "kernel BUG at include/linux/mm.h:1135!",
    "watchdog: BUG: soft lockup - CPU#0 stuck for 26s! [nfsd:212]",
    "UBSAN: shift-out-of-bounds in lib/example.c:10:3",
    "INFO: task mount.nfs:310 blocked for more than 120 seconds.",
    "rcu: INFO: rcu_preempt self-detected stall on CPU",
    "refcount_t: underflow; use-after-free.",
    "Kernel panic - not syncing: Fatal exception",
)


def from_runner(lines: tuple[str, ...], result: str = "ok 1 selftests: nfsrdma: test") -> str:
    """A test's TAP, as run_kselftest.sh wraps it."""
    nested = [f"# {line}" for line in ("TAP version 13", *lines)]
    return "\n".join(["TAP version 13", "1..1", *nested, result, ""])


class Verdict(unittest.TestCase):
    def judge(self, test: str | Exception = from_runner(PASSING), final: str = from_runner(CLEAN),
              console: str = "", server_lives: bool = True,
              expected_skips: tuple[str, ...] = ()) -> tuple[int, str]:
        """The exit status and the output of a pass of one test and the final one."""
        outputs = [test, final]

        def run(_command: str, _seconds: float, output: Callable[[bytes], object]) -> int:
            text = outputs.pop(0)
            if isinstance(text, Exception):
                raise text
            output(text.encode())
            # As run_kselftest.sh does, whatever happened.
            return 0

        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "server.log").write_text(f"[    1.000000] NFSD: starting\n{console}\n")
            lab = SimpleNamespace(folder=Path(folder), run=run, machines={
                "server": SimpleNamespace(name="server", alive=server_lives)})
            with (mock.patch.object(guests, "running", return_value=nullcontext(lab)),
                  redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO())):
                status = suite.conclude(suite.run_pass(
                    "pass", guests.Setup(), ["test.sh", suite.FINAL_TEST], 1,
                    expected_skips=expected_skips))
        return status, printed.getvalue()

    def assert_fails(self, verdict: tuple[int, str], reason: str) -> None:
        self.assertEqual(verdict[0], 1)
        self.assertRegex(verdict[1], f"(?m)^FAILED .*{reason}")
        self.assertRegex(verdict[1], r"\n\d+ passed, [1-9]\d* failed, \d+ skipped\n$")

    def test_a_clean_run_passes(self) -> None:
        status, printed = self.judge()
        self.assertEqual(status, 0)
        self.assertEqual(printed.splitlines()[-1], "4 passed, 0 failed, 0 skipped")

    def test_a_failed_case_fails_though_its_script_exits_0(self) -> None:
        self.assert_fails(self.judge(from_runner(("not ok 1 reads", "1..1"))), "reads")

    def test_a_failed_clean_up_fails_though_every_case_passed(self) -> None:
        self.assert_fails(self.judge(from_runner(PASSING, "not ok 1 test # exit=1")), "exit=1")

    def test_a_kernel_warning_fails(self) -> None:
        for warning in WARNINGS:
            with self.subTest(warning):
                self.assert_fails(self.judge(console=f"[   12.5] {warning}"), "kernel warning")

    def test_a_known_warning_passes_but_hides_no_other(self) -> None:
        known = ("WARNING: CPU: 1 PID: 221 at drivers/infiniband/sw/rxe/rxe_comp.c:827 "
                 "rxe_completer+0xbd7/0xe30 [rdma_rxe]\n")
        self.assertEqual(self.judge(console=known)[0], 0)
        self.assert_fails(self.judge(console=known + WARNINGS[0]), "kernel warning")

    def test_no_known_warning_excuses_nothing(self) -> None:
        for text in ("", "# none\n", "other\n\n", " \n"):
            file = SimpleNamespace(read_text=lambda: text)
            with self.subTest(text), mock.patch.object(verdict, "KNOWN_WARNINGS", file):
                self.assert_fails(self.judge(console=WARNINGS[0]), "kernel warning")

    def test_a_module_that_will_not_unload_fails(self) -> None:
        final = from_runner((f"not {CLEAN[0]}", *CLEAN[1:]))
        self.assert_fails(self.judge(final=final), "the modules unload")

    def test_a_leaked_rdma_resource_fails(self) -> None:
        final = from_runner((CLEAN[0], f"not {CLEAN[1]}", CLEAN[2]))
        self.assert_fails(self.judge(final=final), "no RDMA resource is left")

    def test_output_cut_short_anywhere_fails(self) -> None:
        lines = from_runner(PASSING).splitlines(keepends=True)
        for count in range(len(lines)):
            with self.subTest(count):
                self.assert_fails(self.judge("".join(lines[:count])), "no verdict")

    def test_fewer_results_than_planned_fail(self) -> None:
        self.assert_fails(self.judge(from_runner(("1..2", "ok 1 reads"))), "no verdict")

    def test_bailing_out_fails(self) -> None:
        self.assert_fails(self.judge(from_runner((*PASSING, "Bail out! no disk"))), "no disk")

    def test_a_timeout_fails_the_tests_that_follow_too(self) -> None:
        self.assert_fails(self.judge(Timeout("too slow")), "left_clean.sh: no verdict")

    def test_a_failure_shows_the_end_of_the_console(self) -> None:
        line = "nfsrdma: lost the connection"
        _, printed = self.judge(from_runner(("not ok 1 reads", "1..1")), console=line)
        self.assertIn(f"console: {line}", printed)
        self.assertNotIn(line, self.judge(console=line)[1])

    def test_a_dead_server_fails(self) -> None:
        self.assert_fails(self.judge(server_lives=False), "the server guest died")

    def test_an_unexpected_skip_fails(self) -> None:
        output = from_runner(("ok 1 reads", "ok 2 writes # SKIP", "1..2"))
        self.assert_fails(self.judge(output, expected_skips=("reads",)), "unexpected skip: writes")

    def test_skipping_a_whole_test_fails(self) -> None:
        output = from_runner(("1..0 # SKIP needs root",), "ok 1 test # SKIP")
        self.assert_fails(self.judge(output), "unexpected skip")

    def test_an_expected_skip_is_not_counted_as_a_pass(self) -> None:
        output = from_runner(("ok 1 reads", "ok 2 writes # SKIP", "1..2"))
        status, printed = self.judge(output, expected_skips=("^writes$",))
        self.assertEqual(status, 0)
        self.assertEqual(printed.splitlines()[-1], "3 passed, 0 failed, 1 skipped")
