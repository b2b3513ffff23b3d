# SPDX-License-Identifier: GPL-2.0
"""What differs between the guests' architectures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    # Debian's name for it, or nothing for the one whose programs this machine runs.
    foreign: str
    # The list in packages/ that has its compiler and its QEMU.
    host_tools: str
    compiler: str
    qemu: str
    machine: str
    console: str
    # QEMU's processor under emulation, and the one for counting instructions.
    cpu: str
    icount_cpu: str


X86_64 = Architecture(
    foreign="", host_tools="lab", compiler="gcc", qemu="qemu-system-x86_64",
    # The default machine computes its interrupt routes in a loop that takes KASAN minutes.
    machine="q35", console="ttyS0",
    # Fast string moves, wide vectors and SMAP are all slow to emulate.  QEMU 7.2's
    # cmpxchg16b can leave a pointer in the flags, and an interrupt then is a double fault.
    cpu="qemu64,+aes,+popcnt,+rdrand,+sse4.1,+sse4.2,+ssse3,+arat,-svm,-cx16",
    # With fast string moves, each byte of a copy would count as an instruction.
    icount_cpu="max,la57=off,erms=off,fsrm=off")

ARM64 = Architecture(
    foreign="arm64", host_tools="arm64", compiler="aarch64-linux-gnu-gcc",
    qemu="qemu-system-aarch64", machine="virt", console="ttyAMA0",
    # It has 16 KiB pages, and no pointer authentication, which is slow to emulate.
    cpu="neoverse-n1", icount_cpu="neoverse-n1")
