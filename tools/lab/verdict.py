# SPDX-License-Identifier: GPL-2.0
"""Judges a run by its TAP and its consoles.  Only a positive verdict passes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .host import CHECKOUT

KERNEL_WARNINGS = CHECKOUT / "selftests/lib/kernel_warnings.txt"
KNOWN_WARNINGS = CHECKOUT / "selftests/lib/known_warnings.txt"

_RESULT = re.compile(r"(not )?ok \d+ *(?:- )?(.*?)(?: +# *(SKIP)\b.*)?", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d+)( .*)?")


@dataclass
class Tally:
    passed: int = 0
    skipped: int = 0
    failures: list[str] = field(default_factory=list)

    def add(self, other: "Tally", context: str) -> None:
        self.passed += other.passed
        self.skipped += other.skipped
        self.failures += [f"{context}: {failure}" for failure in other.failures]

    def __str__(self) -> str:
        return f"{self.passed} passed, {len(self.failures)} failed, {self.skipped} skipped"


def judge_cases(lines: Iterable[str], expected_skips: Iterable[str] = ()) -> Tally:
    """Count one program's TAP.  A skip must match one of the expected patterns."""
    tally = Tally()
    plan = None
    results = 0
    for line in lines:
        if planned := _PLAN.fullmatch(line):
            plan = int(planned[1])
        elif line.startswith("Bail out!"):
            tally.failures.append(line)
        elif result := _RESULT.fullmatch(line):
            results += 1
            failed, name, skipped = result.groups()
            if failed:
                tally.failures.append(name)
            elif not skipped:
                tally.passed += 1
            elif any(re.search(pattern, name) for pattern in expected_skips):
                tally.skipped += 1
            else:
                tally.failures.append(f"unexpected skip: {name}")
    if plan is None:
        tally.failures.append("no verdict: the output has no plan")
    elif plan != results:
        tally.failures.append(f"no verdict: {results} results for a plan of {plan}")
    elif not plan:
        tally.failures.append("unexpected skip of every case")
    return tally


def judge_kselftest(output: str, expected_skips: Iterable[str] = ()) -> Tally:
    """Judge run_kselftest.sh's output for one test, whose own TAP it nests."""
    lines = output.splitlines()
    tally = judge_cases((line[2:] for line in lines if line.startswith("# ")), expected_skips)
    # The exit status speaks for what follows the last case, such as clean-up.
    if not tally.failures:
        tally.failures = judge_cases(lines).failures
    return tally


def _patterns(file: Path) -> list[re.Pattern[str]]:
    """An empty pattern would match every line."""
    return [re.compile(line) for line in file.read_text().splitlines()
            if line.strip() and line[0] != "#"]


def kernel_warnings(console: str) -> list[str]:
    warnings, known = _patterns(KERNEL_WARNINGS), _patterns(KNOWN_WARNINGS)
    return [line.strip() for line in console.splitlines()
            if any(each.search(line) for each in warnings)
            and not any(each.search(line) for each in known)]


def consoles(folder: Path) -> dict[str, Path]:
    files = {name: folder / f"{name}.log" for name in ("client", "server")}
    return {name: file for name, file in files.items() if file.exists()}


def judge_consoles(folder: Path) -> Tally:
    """The consoles hold what dmesg cannot: a crash, or a boot before a power cut."""
    tally = Tally()
    for console in consoles(folder).values():
        if found := kernel_warnings(console.read_text(errors="replace")):
            tally.failures.append(f"kernel warning in {console}: {found[0]}")
    return tally
