# SPDX-License-Identifier: GPL-2.0
"""The results as Markdown that also lines up in a terminal."""

from collections.abc import Callable

from .plan import BASELINE, CONTENDERS, INSTRUCTIONS, OURS, TARGETS
from .results import Figure, Results

_COUNTS = {
    "work_requests": "Work requests", "doorbells": "Doorbells", "completions": "Completions",
    "registrations": "Registrations", "wakeups": "Wake-ups", "nfsd_wakeups": "Of nfsd",
    "work_items": "Work items", "allocations": "Allocations",
    "transport_allocations": "By transport", "pages": "Pages",
}
_DEVICES = dict(zip(INSTRUCTIONS, ("at an adapter's costs", "on the newest kernel",
                                   "over Soft-RoCE")))
_EVENTS = {"doorbells": "Doorbells", "interrupts": "Interrupts", "switches": "Task switches",
           "requests": "Work requests", "sges": "SGEs", "registrations": "Registrations"}
_SERIAL = {"send_lock": "Client's send lock", "client_completions": "Client's completions",
           "server_completions": "Server's completions"}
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
    rows = [[load, f"{ratio:.3f}", f"{least}", "yes" if ratio >= least else "NO"]
            for load, least in TARGETS.items()
            if (ratio := results.ratio("instructions", load, OURS, BASELINE))]
    return table("Targets, in instructions", ["Load", f"{BASELINE} / ours", "At least", "Met"],
                 rows)


def _events(results: Results) -> str:
    def cell(load: str, key: str) -> str:
        figures = [results.get("instructions", load, name, key) for name in names]
        return " / ".join(f"{each.median:.2f}" if each else _NONE for each in figures)

    names = results.contenders("instructions")
    rows = [[load, *(cell(load, key) for key in _EVENTS)] for load in results.loads("instructions")]
    return table(f"For each I/O, both ends together: {' / '.join(names)}",
                 ["Load", *_EVENTS.values()], rows)


def _serial(results: Results) -> str:
    """The profile gives shares, and the count of the same load the whole."""
    rows = []
    for load in results.loads("serial"):
        for name in results.contenders("serial"):
            shares = [results.get("serial", load, name, key) for key in _SERIAL]
            if whole := results.get("instructions", load, name, "instructions"):
                rows.append([load, name, *(f"{share.median * whole.median / 1e3:.1f}"
                                           if share else _NONE for share in shares)])
    return table("Thousands of instructions per I/O that are serial for a connection",
                 ["Load", "Contender", *_SERIAL.values()], rows, labels=2)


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
        _events(results), _serial(results), _crowd(results), _throughput(results), _losses(results),
        _microseconds(results, "Latency in µs, median / 99th percentile", "p50_ns", "p99_ns"),
        _microseconds(results, "The client's processor time per I/O, in µs", "client_cpu_ns"),
        _counts(results, "client"), _counts(results, "server"), _memory(results),
        *(f"Doubtful: {doubt}\n" for doubt in results.doubts)])
