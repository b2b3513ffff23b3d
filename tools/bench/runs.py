# SPDX-License-Identifier: GPL-2.0
"""Gives each contender its turn in the lab."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab import apt, guests, qemu, verdict
from lab.host import BUILD, LabError, make

from .plan import BIG_HOST, COUNTED, Contender

_HERE = Path(__file__).resolve().parent
_SCRIPTS = tuple(_HERE / name for name in ("in_lab.sh", "load.sh", "lib_load.sh",
                                           "lib_big_host.sh"))
_SECONDS_PER_LOAD = 600
# Room for 256 of the largest connections, both ends in one guest.
_MEMORY_MIB = 2048
_MEMORY_MIB_FOR_MANY = 6144
_MEMORY_MIB_FOR_BIG_HOST = 3072


@dataclass(frozen=True)
class Method:
    kernel: str
    rounds: int
    # How long each load is measured.  A counting guest runs a million instructions in 1 ms.
    counted_ms: int
    wall_ms: int
    # A profile is taken on six CPUs, where a lone RPC is polled for.
    big_host: bool = False


def check_loads(loads: list[str]) -> None:
    """Let the load script judge the names, before a guest is started."""
    script = 'source "$1"; shift; for load; do parse_load "$load"; done'
    result = subprocess.run(["bash", "-c", script, "load", _HERE / "lib_load.sh", *loads],
                            capture_output=True, text=True)
    if result.returncode:
        raise LabError(result.stderr.strip())


def _hardware(measure: str, loads: list[str], big_host: bool) -> qemu.Hardware:
    many = any(int(count) > 32 for load in loads
               for count in re.findall(r"(?:-c|mounts-)(\d+)$", load))
    memory = _MEMORY_MIB_FOR_MANY if many else _MEMORY_MIB
    if measure in BIG_HOST or big_host:
        return qemu.Hardware(cpus=6, nodes=2, memory_mib=_MEMORY_MIB_FOR_BIG_HOST, icount=True)
    if measure in COUNTED:
        return qemu.Hardware(cpus=1, memory_mib=memory, icount=True,
                             kernel_arguments="init_on_alloc=0" if measure == "unzeroed" else "")
    # Guests that share processors would measure the host's scheduler.
    cpus = min(max(len(os.sched_getaffinity(0)) // 2, 1), 4)
    return qemu.Hardware(cpus=cpus, memory_mib=memory, parallel=cpus > 1)


def _files(contender: Contender) -> tuple[Path, ...]:
    if contender.proto != "verbs":
        return _SCRIPTS
    apt.install_host_tools("lab")
    make("-C", str(_HERE), "all")
    return (*_SCRIPTS, BUILD / "tools/bench/rawverbs")


def _show(output: bytes) -> None:
    sys.stderr.buffer.write(output)
    sys.stderr.buffer.flush()


def take_turn(measure: str, contender: Contender, loads: list[str], method: Method) -> Path:
    """Return the folder that holds what the guests wrote."""
    hardware = _hardware(measure, loads, method.big_host)
    device = "adapter" if hardware.icount and measure != "soft-roce" else "rxe"
    setup = guests.Setup(
        client=guests.End(method.kernel, contender.client),
        server=None if hardware.icount else guests.End(method.kernel, contender.server),
        provider="none" if hardware.icount else "rxe", hardware=hardware, files=_files(contender),
        variables=(f"BENCH_CONTENDER={contender.name}", f"BENCH_PROTO={contender.proto}",
                   f"BENCH_DEVICE={device}", f"BENCH_SYSCTLS={' '.join(contender.sysctls)}",
                   f"BENCH_MS={method.counted_ms if hardware.icount else method.wall_ms}"))
    with guests.running(setup, f"bench-{measure}-{contender.name}") as lab:
        status = lab.run(shlex.join(["bash", "./in_lab.sh", measure, *loads]),
                         _SECONDS_PER_LOAD * (len(loads) + 1), _show)
    faults = verdict.judge_consoles(lab.folder).failures
    if status or faults:
        raise LabError("; ".join([f"measuring {measure} of {contender.name} failed", *faults]))
    return lab.folder


def turns(measure: str, contenders: list[Contender], loads: list[str],
          method: Method) -> Iterator[tuple[Contender, list[str]]]:
    """Wall-clock runs alternate, each round from another start, so drift favours nobody."""
    taking = [each for each in contenders if each.takes(measure)]
    for done in range(method.rounds if measure == "speed" and taking else 1):
        start = done * len(taking) // method.rounds
        for contender in taking[start:] + taking[:start]:
            if measure == "memory":
                yield contender, []
            elif own := [load for load in loads if contender.runs(load)]:
                yield contender, own
