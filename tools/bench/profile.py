# SPDX-License-Identifier: GPL-2.0
"""Turns a profiling turn's samples and event counts into tables."""

from collections import Counter
from pathlib import Path

from lab.host import LabError

from .tables import table

_LEAST_PER_RPC = 0.05
_EVENTS = {"sched_wakeup": "Wake-up of", "workqueue_execute_start": "Work item",
           "kmalloc": "Allocation by", "kmem_cache_alloc": "Allocation by", "pages": "Pages"}


def _samples(file: Path, functions: int) -> str:
    binaries: Counter[str] = Counter()
    symbols: Counter[tuple[str, str]] = Counter()
    for line in file.read_text().splitlines():
        if line.count("\t") >= 2:
            count, binary, symbol = (field.strip() for field in line.split("\t")[:3])
            binaries[binary] += int(count)
            symbols[binary, symbol.partition("] ")[2]] += int(count)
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
    return _samples(folder / "samples.txt", functions) + _events(folder / "events.txt")
