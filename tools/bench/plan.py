# SPDX-License-Identifier: GPL-2.0
"""Who is compared, under which loads, and what we aim for."""

from dataclasses import dataclass

BASELINE = "stock"
OURS = "ours"

# In instructions per I/O at an adapter's costs: on one CPU, the same without init_on_alloc, and
# on six CPUs.  The last is on one CPU over Soft-RoCE.
INSTRUCTIONS = ("instructions", "unzeroed", "lone", "soft-roce")
# These run in one guest with six CPUs in two NUMA nodes.
BIG_HOST = ("lone", "clock", "saturation")
COUNTED = (*INSTRUCTIONS, *BIG_HOST, "serial", "locks", "crowd", "commands", "profile")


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
        if measure in ("crowd", "commands"):
            return self.client == "ours"
        if measure == "memory":
            return self.client == self.server and self.proto == "rdma"
        return self.proto != "verbs" or measure in ("soft-roce", "speed")

    def runs(self, load: str) -> bool:
        """Raw verbs know no metadata, NFS version or second connection."""
        return self.proto != "verbs" or load.count("-") == 2 and load.partition("-")[2][0].isdigit()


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

# The least that the baseline's cost may be, as a multiple of ours, by measure and load.
_NO_LOSS = ["readdir", "randread-8k-q32", "randwrite-8k-q32", "read-1m-q4-unspliced",
            *(f"{load}-{flavour}" for flavour in ("krb5", "krb5i", "krb5p")
              for load in ("randread-4k-q32", "write-64k-q4"))]
BASICS = ["randread-4k-q1", "randwrite-4k-q1", "randread-4k-q32", "randwrite-4k-q32",
          "read-1m-q4", "write-1m-q4"]
TARGETS = {
    "lone": {"stat": 1.8, "create": 1.5, "randread-4k-q1": 1.6},
    "instructions": dict.fromkeys([*BASICS, *_NO_LOSS], 1.0),
    "unzeroed": dict.fromkeys([*BASICS[2:], *_NO_LOSS], 1.0),
    "clock": {"tree-10us-v3": 1.5, "tree-10us": 1.5, "cat-20us": 1.6, "cat-1000us": 4.0,
              "stream-20us": 1.6, "stream-1000us": 4.0, "mmap-20us": 1.0,
              "busy-10us": 1.0, "paused-10us": 1.0},
    "saturation": {"threads": 1.0},
}
_LARGE_FOLIOS = ["read-1m-q4-huge", "write-1m-q4-huge",
                 "read-1m-q1-buffered", "write-1m-q1-buffered"]
_SERIAL = ["randread-4k-q32", "randread-8k-q32", "randwrite-4k-q32", "read-64k-q32"]
# What an expert might try: the KiB of readahead, and nconnect.
_TUNED = ["mmap-20us-ra128", "stream-20us-ra1024", "stream-1000us-ra1024", "stream-1000us-ra4096",
          *(f"{job}-20us-{tuning}" for job in ("cat", "cp", "readers")
            for tuning in ("ra128", "ra4096-c4"))]
CROWD = [f"randread-4k-q32-c{count}" for count in (16, 512, 2048)]

_SIZES = [f"{pattern}-{size}-q{depth}"
          for size, patterns in (("4k", "randread randwrite"), ("8k", "randread randwrite"),
                                 ("64k", "read write"), ("1m", "read write"))
          for pattern in patterns.split() for depth in (1, 32)] + ["stat"]
_CONNECTIONS = [f"{pattern}-4k-q32-c{count}"
                for pattern in ("randread", "randwrite") for count in (16, 256)]

LOAD_SETS = {
    "basics": BASICS,
    "no-loss": _NO_LOSS,
    # Each size, direction, depth, version and number of connections, but not in all combinations.
    "standard": [*BASICS, "randread-8k-q1", "randwrite-8k-q32", "read-64k-q32", "write-64k-q1",
                 "stat", "randread-4k-q32-v4.2", "randwrite-4k-q1-v4.2", "read-1m-q1-v4.2",
                 "randread-4k-q32-c16", "randread-4k-q32-c256"],
    "large-folios": _LARGE_FOLIOS,
    "v3": _SIZES,
    "v4.2": [f"{load}-v4.2" for load in _SIZES],
    "connections": _CONNECTIONS,
    # Sizes and kinds of I/O that nothing was tuned to.
    "odd": [*(f"{pattern}-{size}-q{depth}" for pattern in ("randread", "randwrite")
              for size, depth in (("512b", 1), ("3000b", 7), ("9k", 7), ("12k", 24), ("24k", 3),
                                  ("100k", 7), ("700k", 2))),
            *(f"{load}-v{version}" for version in ("4.0", "4.1", "4.2")
              for load in ("stat", "create", "readdir", "randread-6k-q5", "write-200k-q5")),
            "read-20k-q1-buffered", "write-20k-q1-buffered",
            "read-4k-q1-mapped", "write-4k-q1-mapped"],
}
LOAD_SETS["all"] = list(dict.fromkeys(load for each in LOAD_SETS.values() for load in each))

MEASURES = (*dict.fromkeys(each for each in COUNTED if each != "profile"),
            "memory", "speed", "counts")
# These have loads of their own, which in_lab.sh and lib_big_host.sh describe.
OWN_LOADS = ("clock", "saturation", "commands")

_BOTH = [OURS, BASELINE]
# What "make bench" runs, the longest first: each measure's contenders and loads.
DEFAULTS: dict[str, tuple[list[str], list[str]]] = {
    "crowd": ([OURS], CROWD),
    "clock": (_BOTH, [*TARGETS["clock"], *["busy-10us", "paused-10us"] * 4, "cp-20us",
                      "readers-20us", *_TUNED]),
    "instructions": (_BOTH, list(TARGETS["instructions"])),
    "unzeroed": (_BOTH, list(TARGETS["unzeroed"])),
    "memory": ([OURS, "shared", BASELINE], []),
    "lone": (_BOTH, [*TARGETS["lone"], "stat-v4.2"]),
    "saturation": (_BOTH, ["threads", "threads-c1", "srq-c4", "srq-c16", "srq-c64"]),
    "serial": (_BOTH, _SERIAL),
    "locks": (_BOTH, ["randread-4k-q32", "randwrite-4k-q32", "read-64k-q32", "write-64k-q32"]),
    "soft-roce": (_BOTH, ["stat"]),
}
