# SPDX-License-Identifier: GPL-2.0
"""The results as Markdown that also lines up in a terminal."""

from collections.abc import Callable, Mapping

from .plan import BASELINE, CONTENDERS, INSTRUCTIONS, OURS, TARGETS
from .results import STAGES, Figure, Results

_COUNTS = {
    "work_requests": "Work requests", "doorbells": "Doorbells", "completions": "Completions",
    "registrations": "Registrations", "wakeups": "Wake-ups", "nfsd_wakeups": "Of nfsd",
    "work_items": "Work items", "allocations": "Allocations",
    "transport_allocations": "By transport", "pages": "Pages",
}
_DEVICES = dict(zip(INSTRUCTIONS, ("on one CPU", "on one CPU without init_on_alloc",
                                   "one at a time on six CPUs", "over Soft-RoCE")))
_EVENTS = {"doorbells": "Doorbells", "interrupts": "Interrupts", "switches": "Task switches",
           "requests": "Work requests", "sges": "SGEs", "registrations": "Registrations"}
_LONE = {"wakeups": ("Wake-ups", 1), "interrupts": ("Interrupts", 1),
         "polling_ns": ("Microseconds of polling", 1e3)}
_LOCKS = {"client_locks": ("Locks", 1), "client_global_locks": ("Global ones", 1)}
_SATURATION = {"iops": ("I/Os per second", 1), "least_pool": ("% in the idlest pool", 0.01),
               "rnr_waits": ("% that found no Receive", 0.01)}
_COMMANDS = ("mount", "status", "json", "top", "metrics", "path", "doctor")
_NONE = "-"


def table(title: str, head: list[str], rows: list[list[str]], labels: int = 1) -> str:
    """The first columns hold labels, and the rest numbers."""
    if not rows:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(head, *rows)]
    rule = ["-" * (width - 1) + ("-" if i < labels else ":") for i, width in enumerate(widths)]
    lines = [" | ".join(cell.ljust(width) if i < labels else cell.rjust(width)
                        for i, (cell, width) in enumerate(zip(row, widths)))
             for row in (head, rule, *rows)]
    return "".join([f"### {title}\n\n", *(f"| {line} |\n" for line in lines), "\n"])


def _by_contender(results: Results, measure: str, title: str,
                  cell: Callable[[str, str], str]) -> str:
    names = results.contenders(measure)
    rows = [[load, *(cell(load, name) for name in names)] for load in results.loads(measure)]
    return table(title, ["Load", *names], rows)


def _times_baseline(results: Results, measure: str, load: str, name: str) -> str:
    ratio = results.ratio(measure, load, name, BASELINE)
    return f" ({ratio:.2f})" if ratio and name != BASELINE else ""


def _noise(figure: Figure) -> str:
    return f" ±{figure.noise:.0%}" if len(figure.runs) > 1 else ""


def _instructions(results: Results, measure: str) -> str:
    def cell(load: str, name: str) -> str:
        figure = results.get(measure, load, name, "instructions")
        if not figure:
            return _NONE
        return (f"{figure.median / 1e3:,.1f}{_noise(figure)}"
                + _times_baseline(results, measure, load, name))

    return _by_contender(results, measure, "Thousands of instructions per I/O, "
                         f"{_DEVICES[measure]} ({BASELINE} takes that many times as many)", cell)


def _targets(results: Results) -> str:
    rows = [[measure, load, f"{ratio:.3f}", f"{least}", "yes" if ratio >= least else "NO"]
            for measure, targets in TARGETS.items() for load, least in targets.items()
            if (ratio := results.ratio(measure, load, OURS, BASELINE))]
    return table("Targets", ["Measure", "Load", f"Ours / {BASELINE}", "At least", "Met"], rows,
                 labels=2)


def _side_by_side(results: Results, measure: str, title: str,
                  columns: Mapping[str, tuple[str, float]], digits: int = 2) -> str:
    """Each column has its heading and its unit, and each cell has all the contenders."""
    def cell(load: str, key: str, unit: float) -> str:
        figures = [results.get(measure, load, name, key) for name in names]
        return " / ".join(f"{each.median / unit:,.{digits}f}" if each else _NONE
                          for each in figures)

    names = results.contenders(measure)
    rows = [[load, *(cell(load, key, unit) for key, (_, unit) in columns.items())]
            for load in results.loads(measure)]
    return table(f"{title}: {' / '.join(names)}",
                 ["Load", *(heading for heading, _ in columns.values())], rows)


def _clock(results: Results) -> str:
    def cell(load: str, name: str) -> str:
        figure = results.get("clock", load, name, "iops")
        if not figure:
            return _NONE
        return (f"{1e6 / figure.median:,.1f}{_noise(figure)}"
                + _times_baseline(results, "clock", load, name))

    return _by_contender(results, "clock", "Microseconds by the guest's clock for each file, MiB "
                         f"or operation ({BASELINE} takes that many times as long)", cell)


def _crowd(results: Results) -> str:
    columns = {"instructions": ("Thousands per I/O", 1e3), "kib": ("MiB, both ends", 1024),
               **{key: (f"Millions for {key}", 1e6) for key in ("status", "top", "metrics")},
               "restart_s": ("Seconds until all are back", 1)}
    rows = []
    for load in results.loads("crowd"):
        for name in results.contenders("crowd"):
            rows.append([load, name, *(
                f"{figure.median / unit:,.1f}"
                if (figure := results.get("crowd", load, name, key)) else _NONE
                for key, (_, unit) in columns.items())])
    return table("Instructions and kernel memory with many connections",
                 ["Load", "Contender", *(title for title, _ in columns.values())], rows, labels=2)


def _throughput(results: Results) -> str:
    def cell(load: str, name: str) -> str:
        figure = results.get("speed", load, name, "iops")
        if not figure:
            return _NONE
        digits = 0 if figure.median >= 100 else 1
        return (f"{figure.median:,.{digits}f}{_noise(figure)}"
                + _times_baseline(results, "speed", load, name))

    return _by_contender(results, "speed", "I/Os per second by the wall clock, ± half the range "
                         f"of the runs (multiple of {BASELINE})", cell)


def _microseconds(results: Results, title: str, *keys: str) -> str:
    def cell(load: str, name: str) -> str:
        figures = [results.get("speed", load, name, key) for key in keys]
        return " / ".join(f"{each.median / 1e3:,.1f}" for each in figures if each) or _NONE

    return _by_contender(results, "speed", title, cell)


def _losses(results: Results) -> str:
    names = [name for name in results.contenders("speed") if name in CONTENDERS
             and "ours" in (CONTENDERS[name].client, CONTENDERS[name].server)]
    rows = []
    for load in results.loads("speed"):
        for name in names:
            ours, theirs = (results.get("speed", load, n, "iops") for n in (name, BASELINE))
            if ours and theirs and min(len(ours.runs), len(theirs.runs)) > 1:
                loss, noise = 1 - ours.median / theirs.median, max(ours.noise, theirs.noise)
                if loss > noise:
                    rows.append([load, name, f"{loss:.1%}", f"{noise:.1%}"])
    return table(f"Slower than {BASELINE} by more than the noise",
                 ["Load", "Contender", "Slower by", "Noise"], rows, labels=2)


def _counts(results: Results, end: str) -> str:
    keys = [key for key in _COUNTS if (end, key) not in
            (("client", "nfsd_wakeups"), ("server", "registrations"))]
    rows = []
    for load in results.loads("counts"):
        for name in results.contenders("counts"):
            figures = [results.get("counts", load, name, f"{end}_{key}") for key in keys]
            if any(figures):
                rows.append([load, name, *(f"{f.median:.2f}" if f else _NONE for f in figures)])
    return table(f"The {end}'s counts per RPC",
                 ["Load", "Contender", *(_COUNTS[key] for key in keys)], rows, labels=2)


def _memory(results: Results) -> str:
    def cell(state: str, name: str) -> str:
        ends = [results.get("memory", state, name, f"{end}_kib") for end in ("client", "server")]
        return " / ".join(f"{end.median:,.0f}" for end in ends if end) or _NONE

    return _by_contender(results, "memory", "KiB of kernel memory per connection, client / server",
                         cell)


def report(results: Results) -> str:
    return "".join([
        *(_instructions(results, measure) for measure in INSTRUCTIONS), _targets(results),
        _side_by_side(results, "lone", "For each lone RPC", _LONE),
        _side_by_side(results, "instructions", "For each I/O, both ends together",
                      {key: (heading, 1) for key, heading in _EVENTS.items()}),
        _side_by_side(results, "serial", "Instructions per I/O that are serial for a connection",
                      {key: (heading, 1) for key, heading in STAGES.items()}, 0),
        _side_by_side(results, "locks", "What sunrpc and the transport take for each I/O", _LOCKS),
        _side_by_side(results, "saturation", "A saturated server", _SATURATION),
        _side_by_side(results, "commands", "Milliseconds by the guest's clock",
                      {key: (key, 1e6) for key in _COMMANDS}, 0),
        _clock(results), _crowd(results), _throughput(results), _losses(results),
        _microseconds(results, "Latency in µs, median / 99th percentile", "p50_ns", "p99_ns"),
        _microseconds(results, "The client's processor time per I/O, in µs", "client_cpu_ns"),
        _counts(results, "client"), _counts(results, "server"), _memory(results),
        *(f"Doubtful: {doubt}\n" for doubt in results.doubts)])
