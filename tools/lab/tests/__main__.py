# SPDX-License-Identifier: GPL-2.0
"""Runs the unit tests of this package, or of the folder named, and prints TAP."""

import sys
import unittest
from collections.abc import Iterator
from pathlib import Path


def _cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from _cases(test)
        else:
            yield test


def main() -> int:
    here = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent).resolve()
    cases = list(_cases(unittest.TestLoader().discover(str(here), "test_*.py",
                                                       str(here.parents[1]))))
    print(f"TAP version 13\n1..{len(cases)}")
    status = 0
    for number, case in enumerate(cases, 1):
        result = unittest.TestResult()
        case.run(result)
        for _, trace in result.errors + result.failures:
            print("".join(f"# {line}\n" for line in trace.splitlines()), end="")
            status = 1
        print(f"{'ok' if result.wasSuccessful() else 'not ok'} {number} {case.id()}"
              + (" # SKIP" if result.skipped else ""))
    return status


if __name__ == "__main__":
    sys.exit(main())
