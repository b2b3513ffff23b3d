# SPDX-License-Identifier: GPL-2.0
"""Turns a profiling turn's samples and event counts into tables."""

from bisect import bisect
from collections import Counter
from operator import itemgetter
from pathlib import Path

from lab.host import LabError

from .tables import table

_LEAST_PER_RPC = 0.05
_EVENTS = {"sched_wakeup": "Wake-up of", "workqueue_execute_start": "Work item",
           "kmalloc": "Allocation by", "kmem_cache_alloc": "Allocation by", "pages": "Pages"}


def _read_symbols(file: Path) -> list[tuple[int, str, str]]:
    """Each function's address, module and name, in the order of the addresses."""
    lines = (line.split() for line in file.read_text().splitlines())
    return sorted([(0, "user space", "-"), *(
        (int(address, 16), "".join(module) or "kernel", name)
        for address, kind, name, *module in lines if kind in "tTwW")])


def _samples(folder: Path, functions: int) -> str:
    file = folder / "samples.txt"
    known = _read_symbols(folder / "kallsyms.txt")
    binaries: Counter[str] = Counter()
    symbols: Counter[tuple[str, str]] = Counter()
    for word in file.read_text().split():
        _, binary, name = known[bisect(known, int(word, 16), key=itemgetter(0)) - 1]
        binaries[binary] += 1
        symbols[binary, name] += 1
    if not (total := binaries.total()):
        raise LabError(f"perf took no samples; see {file}")
    return (table(f"Instructions by binary, from {total} samples", ["Binary", "Share"],
                  [[name, f"{count / total:.1%}"] for name, count in binaries.most_common()])
            + table("Instructions by function", ["Binary", "Function", "Share"],
                    [[*names, f"{count / total:.2%}"]
                     for names, count in symbols.most_common(functions)], labels=2))


def _events(file: Path) -> str:
    counts: Counter[tuple[str, str]] = Counter()
    for line in file.read_text().splitlines():
        count, kind, name = line.split(maxsplit=2)
        counts[_EVENTS.get(kind, kind), name] += int(count)
    rpcs = counts.pop(("rpcs", "all"))
    return table("Events per RPC, both ends together", ["Event", "Name", "Count"],
                 sorted([*names, f"{count / rpcs:.2f}"] for names, count in counts.items()
                        if count / rpcs >= _LEAST_PER_RPC), labels=2)


def report(folder: Path, functions: int) -> str:
    return _samples(folder, functions) + _events(folder / "events.txt")
