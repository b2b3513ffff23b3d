# SPDX-License-Identifier: GPL-2.0
"""Reads passes.txt, the table of which test runs in which guests."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from .guests import End, Setup
from .host import LAB, LabError

TABLE = LAB / "passes.txt"


@dataclass
class Pass:
    setup: Setup
    tests: list[str] = field(default_factory=list)
    expected_skips: list[str] = field(default_factory=list)
    case_patterns: dict[str, str] = field(default_factory=dict)


def parse(text: str, effort: str, known_tests: list[str],
          only: Collection[str] = ()) -> dict[str, Pass]:
    """The passes that have tests at that effort, or that have one of only at any effort.

    Every test that could run must be in the table.
    """
    passes: dict[str, Pass] = {}
    unlisted = set(known_tests)
    for number, line in enumerate(text.splitlines(), 1):
        try:
            match line.partition("#")[0].split():
                case []:
                    pass
                case ["pass", name, client, server, provider] if name not in passes:
                    far_end = None if server == "none" else End.parse(server)
                    passes[name] = Pass(Setup(End.parse(client), far_end, provider, effort=effort))
                case ["skip", name, *pattern] if pattern:
                    passes[name].expected_skips.append(re.compile(" ".join(pattern)).pattern)
                case ["cases", name, test, *pattern] if pattern and test in known_tests:
                    if passes[name] and effort == "quick":
                        passes[name].case_patterns[test] = " ".join(pattern)
                case [test, *names] if test in unlisted and set(names) - {"|"}:
                    unlisted.remove(test)
                    wanted = True
                    for name in names:
                        if name == "|":
                            wanted = effort == "full"
                        elif passes[name] and (test in only if only else wanted):
                            passes[name].tests.append(test)
                case _:
                    raise LabError("not a new pass, skip or cases, nor the one line of a selftest")
        except KeyError as error:
            raise LabError(f"{TABLE}:{number}: no pass named {error}") from error
        except (LabError, re.error) as error:
            raise LabError(f"{TABLE}:{number}: {error}") from error
    if only:
        unlisted &= set(only)
    if unlisted:
        raise LabError(f"{TABLE} has no line for {', '.join(sorted(unlisted))}")
    return {name: each for name, each in passes.items() if each.tests}
