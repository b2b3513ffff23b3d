# SPDX-License-Identifier: GPL-2.0
"""Who is compared, under which loads, and what we aim for."""

from dataclasses import dataclass

BASELINE = "stock"
OURS = "ours"

# In instructions per I/O: at an adapter's costs, the same on the newest kernel, and over rxe.
INSTRUCTIONS = ("instructions", "newest", "soft-roce")
COUNTED = (*INSTRUCTIONS, "serial", "crowd", "profile")


@dataclass(frozen=True)
class Contender:
    name: str
    client: str
    server: str
    proto: str = "rdma"
    sysctls: tuple[str, ...] = ()

    def takes(self, measure: str) -> bool:
        # Ours and stock cannot share a kernel, and instructions are counted in one guest.
        if measure in COUNTED and self.client != self.server:
            return False
        if measure in ("serial", "crowd"):
            return self.client == "ours"
        if measure == "memory":
            return self.client == self.server and self.proto == "rdma"
        return self.proto != "verbs" or measure in ("soft-roce", "speed")

    def runs(self, load: str) -> bool:
        """Raw verbs know no metadata, NFS version or second connection."""
        return self.proto != "verbs" or load.count("-") == 2 and "stat" not in load


_INLINE_SYSCTLS = ("rdma_max_inline_read", "rdma_max_inline_write", "svc_rdma.max_req_size")

CONTENDERS = {each.name: each for each in (
    Contender(OURS, "ours", "ours"),
    Contender("shared", "ours", "ours", sysctls=("svc_rdma.shared_receives=2",)),
    Contender(BASELINE, "stock", "stock"),
    Contender("raised", "stock", "stock", sysctls=tuple(f"{s}=16384" for s in _INLINE_SYSCTLS)),
    Contender("tcp", "stock", "stock", "tcp"),
    Contender("our-client", "ours", "stock"),
    Contender("our-server", "stock", "ours"),
    Contender("verbs", "stock", "stock", "verbs"),
)}

# The baseline's instructions per I/O, divided by ours.
TARGETS = {
    "randread-4k-q1": 1.3, "randwrite-4k-q1": 1.6,
    "randread-4k-q32": 1.2, "randwrite-4k-q32": 1.3,
    "read-1m-q4": 1.5, "write-1m-q4": 1.35,
}
_LARGE_FOLIOS = ["read-1m-q4-huge", "write-1m-q4-huge",
                 "read-1m-q1-buffered", "write-1m-q1-buffered"]
CROWD = [f"randread-4k-q32-c{count}" for count in (16, 512, 2048)]

_SIZES = [f"{pattern}-{size}-q{depth}"
          for size, patterns in (("4k", "randread randwrite"), ("8k", "randread randwrite"),
                                 ("64k", "read write"), ("1m", "read write"))
          for pattern in patterns.split() for depth in (1, 32)] + ["stat"]
_CONNECTIONS = [f"{pattern}-4k-q32-c{count}"
                for pattern in ("randread", "randwrite") for count in (16, 256)]

LOAD_SETS = {
    "targets": list(TARGETS),
    # Each size, direction, depth, version and number of connections, but not in all combinations.
    "standard": [*TARGETS, "randread-8k-q1", "randwrite-8k-q32", "read-64k-q32", "write-64k-q1",
                 "stat", "randread-4k-q32-v4.2", "randwrite-4k-q1-v4.2", "read-1m-q1-v4.2",
                 "randread-4k-q32-c16", "randread-4k-q32-c256"],
    "large-folios": _LARGE_FOLIOS,
    "v3": _SIZES,
    "v4.2": [f"{load}-v4.2" for load in _SIZES],
    "connections": _CONNECTIONS,
}
LOAD_SETS["all"] = list(dict.fromkeys(load for each in LOAD_SETS.values() for load in each))

MEASURES = (*INSTRUCTIONS, "serial", "crowd", "memory", "speed", "counts")

# What "make bench" runs, the longest first: each measure's contenders and loads.
DEFAULTS: dict[str, tuple[list[str], list[str]]] = {
    "crowd": ([OURS], CROWD),
    "instructions": ([OURS, BASELINE], [*TARGETS, *_LARGE_FOLIOS]),
    "memory": ([OURS, "shared", BASELINE], []),
    "newest": ([OURS, BASELINE], list(TARGETS)),
    "soft-roce": ([OURS, BASELINE], list(TARGETS)),
    "serial": ([OURS], ["randread-4k-q32", "randwrite-4k-q32", "read-1m-q4", "write-1m-q4"]),
}
