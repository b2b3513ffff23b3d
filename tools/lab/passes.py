# SPDX-License-Identifier: GPL-2.0
"""Reads passes.txt, the table of which test runs in which guests."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from .guests import End, Setup
from .host import LAB, LabError
from .qemu import Hardware

TABLE = LAB / "passes.txt"
# Finds overruns, double frees and writes after free on Debian's kernels.  Those zero fresh
# memory, which would hide a field that nobody set.  Poisoned packets would double the time.
_POISON = "init_on_alloc=0 page_poison=1 slub_debug=FZP;-,kmalloc-8k,skbuff*"
# The bounce pool has 8 MiB.
_BOOT_OPTIONS = {"poison": _POISON, "swiotlb": "swiotlb=4096,force"}


@dataclass
class Pass:
    setup: Setup
    tests: list[str] = field(default_factory=list)
    expected_skips: list[str] = field(default_factory=list)
    case_tags: dict[str, str] = field(default_factory=dict)
    apart: bool = False
    on_request: bool = False
    itemize: bool = False


def _setup(client: str, server: str, provider: str, options: list[str], whole: bool) -> Setup:
    if unknown := set(options) - {"full", "poison", "apart", "one-cpu", "icount", "swiotlb",
                                  "itemize", "on-request", "two-rails", "small", "two-nodes"}:
        raise LabError(f"a pass has no option '{min(unknown)}'")
    nodes = 2 if "two-nodes" in options else 1
    cpus = 1 if "one-cpu" in options else 6 if nodes == 2 else Hardware.cpus
    return Setup(End.parse(client), None if server == "none" else End.parse(server), provider,
                 Hardware(cpus=cpus, nodes=nodes,
                          memory_mib=256 if "small" in options else Hardware.memory_mib,
                          icount="icount" in options, rails=2 if "two-rails" in options else 1,
                          kernel_arguments=" ".join(
                              words for name, words in _BOOT_OPTIONS.items() if name in options)),
                 effort="full" if whole and "full" in options else "quick",
                 kmemleak=True)


def parse(text: str, whole: bool, known_tests: list[str],
          only: Collection[str] = ()) -> dict[str, Pass]:
    """The passes of "make test" or of the whole matrix, or else all that have one of only.

    Every test that could run must be in the table.
    """
    passes: dict[str, Pass] = {}
    unlisted = set(known_tests)
    for number, line in enumerate(text.splitlines(), 1):
        try:
            match line.partition("#")[0].split():
                case []:
                    pass
                case ["pass", name, client, server, provider, *options] if name not in passes:
                    passes[name] = Pass(_setup(client, server, provider, options, whole),
                                        apart="apart" in options, itemize="itemize" in options,
                                        on_request="on-request" in options)
                case ["skip", name, *pattern] if pattern:
                    passes[name].expected_skips.append(re.compile(" ".join(pattern)).pattern)
                case [("cases" | "full-cases") as kind, name, test, *tags] \
                        if tags and test in known_tests:
                    if passes[name] and whole == (kind == "full-cases"):
                        passes[name].case_tags[test] = " ".join(tags)
                case [test, *names] if test in unlisted and set(names) - {"|"}:
                    unlisted.remove(test)
                    wanted = True
                    for name in names:
                        if name == "|":
                            wanted = whole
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


def by_default(table: dict[str, Pass], also_apart: bool) -> list[str]:
    """The passes that run when none is named."""
    return [name for name, each in table.items()
            if not each.on_request and (also_apart or not each.apart)]
