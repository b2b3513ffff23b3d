# SPDX-License-Identifier: GPL-2.0
"""Runs kselftests in guests, and the tests that need no guest on this machine."""

import multiprocessing
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping

from . import guests, payload, turns, verdict
from .host import CHECKOUT, LabError, environment, make, say, step
from .passes import Pass
from .verdict import Tally

SELFTESTS = CHECKOUT / "selftests"
FINAL_TEST = "left_clean.sh"
_HOST_SUITE_SECONDS = 1800
_CONSOLE_LINES = 40
# For jobs that only compute, and would otherwise starve guests that keep deadlines.
_NICENESS = 5


def echo(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def all_tests() -> list[str]:
    return sorted(path.name for path in SELFTESTS.glob("*/*.sh")
                  if path.parent.name != "lib" and path.name != FINAL_TEST)


def host_suites() -> list[str]:
    return [f"check-{folder}" for folder in make("list-host-suites").split()]


def _report(name: str, tally: Tally, start: float, details: str) -> None:
    if tally.failures:
        print(details, end="")
    print(f"{'FAIL' if tally.failures else 'ok':4} {name}: {tally} "
          f"({time.monotonic() - start:.0f} s)", flush=True)


def run_target(target: str) -> Tally:
    """Run a make target.  One named check-* prints TAP, and any other is a single case."""
    start = time.monotonic()
    with step(f"making {target}", announce=False):
        result = subprocess.run(
            ["nice", f"-{_NICENESS}", "timeout", str(_HOST_SUITE_SECONDS), "make", "-s", target],
            cwd=CHECKOUT, env=environment(), capture_output=True, text=True, errors="replace")
    tally = (verdict.judge_cases(result.stdout.splitlines()) if target.startswith("check-")
             else Tally(passed=int(not result.returncode)))
    if result.returncode and not tally.failures:
        tally.failures.append(f"exit status {result.returncode}")
    _report(target, tally, start, result.stdout + result.stderr)
    return tally


def _console_endings(lab: guests.Guests) -> str:
    """For a failure on a machine whose log files nobody can fetch."""
    return "".join(
        f"{name} console: {line}\n" for name, console in verdict.consoles(lab.folder).items()
        for line in console.read_text(errors="replace").splitlines()[-_CONSOLE_LINES:])


def _run_test(lab: guests.Guests, test: str, title: str, seconds: float, verbose: bool,
              expected_skips: Iterable[str], tags: str | None, itemize: bool) -> Tally:
    start = time.monotonic()
    log = lab.folder / f"{test.removesuffix('.sh')}.tap"
    command = shlex.join([f"{payload.KSELFTEST}/run_kselftest.sh", "-o", "0",
                          "-t", f"{payload.COLLECTION}:{test}"])
    if tags:
        command = f"NFSRDMA_TAGS={shlex.quote(tags)} {command}"
    with log.open("wb", buffering=0) as file:
        def output(data: bytes) -> None:
            file.write(data)
            if verbose:
                echo(data)

        try:
            with step(f"running {title}", announce=False):
                lab.run(command, seconds, output)
        except LabError as error:
            print(_console_endings(lab), end="")
            raise LabError(f"{error}, in {test}; see {log}") from error
    text = log.read_text(errors="replace")
    tally = verdict.judge_kselftest(text, expected_skips)
    if itemize and not tally.failures:
        print(*(f"     {case}\n" for case in re.findall(r"^# ok \d+ (.*)", text, re.MULTILINE)),
              sep="", end="")
    _report(title, tally, start, ("" if verbose else text) + _console_endings(lab))
    return tally


def run_pass(name: str, setup: guests.Setup, tests: list[str], seconds: float,
             verbose: bool = False, expected_skips: Iterable[str] = (),
             case_tags: Mapping[str, str] | None = None, itemize: bool = False) -> Tally:
    """Run the tests in one set of guests, with that many seconds for each."""
    total = Tally()
    with guests.running(setup, name) as lab:
        for done, test in enumerate(tests):
            try:
                title = test if verbose else f"{name}: {test}"
                total.add(_run_test(lab, test, title, seconds, verbose, expected_skips,
                                    (case_tags or {}).get(test), itemize), test)
                if dead := [m.name for m in lab.machines.values() if not m.alive]:
                    raise LabError(f"the {dead[0]} guest died, in {test}")
            except LabError as error:
                say(str(error))
                total.failures.append(str(error))
                total.failures += [f"{rest}: no verdict: not run" for rest in tests[done + 1:]]
                break
    total.failures += verdict.judge_consoles(lab.folder).failures
    return total


def run_listed_pass(name: str, listed: Pass, seconds: float) -> Tally:
    start = time.monotonic()
    if not listed.setup.server:
        os.nice(_NICENESS)
    try:
        total = run_pass(name, listed.setup, [*listed.tests, FINAL_TEST], seconds,
                         expected_skips=listed.expected_skips, case_tags=listed.case_tags,
                         itemize=listed.itemize)
    except LabError as error:
        say(str(error))
        total = Tally(failures=["no verdict: the pass did not start"])
    _report(name, total, start, "")
    return total


def _leave_interrupts_to_parent() -> None:
    """It passes one on as SIGTERM, and a second would cut the clean-up short."""
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))


def _call(job: Callable[[], Tally]) -> Tally:
    return job()


def run_jobs(jobs: Mapping[str, Callable[[], Tally]], at_once: int) -> Tally:
    """Start the jobs in order, each in a process of its own."""
    total = Tally()
    # Not threads, as only a main thread hears the signal that makes it stop its guests.
    forking = multiprocessing.get_context("fork")
    with (turns.turn(", ".join(jobs)),
          forking.Pool(at_once, _leave_interrupts_to_parent, maxtasksperchild=1) as pool):
        for name, tally in zip(jobs, pool.map(_call, jobs.values(), chunksize=1)):
            total.add(tally, name)
        pool.close()
        pool.join()
    return total


def conclude(total: Tally) -> int:
    for failure in total.failures:
        print(f"FAILED {failure}")
    print(total)
    return 0 if total.passed and not total.failures else 1
