# SPDX-License-Identifier: GPL-2.0
"""One QEMU process.  Guests wake from a cached snapshot instead of booting."""

import json
import os
import re
import shlex
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import cache, initramfs, rootfs
from .channel import Channel, Opener, refuse
from .host import LabError, run
from .kernels import Kernel

DISK_BYTES = 8 << 30
BOOT_SECONDS = 600
MONITOR_SECONDS = 120
COPY_SECONDS = 300

# With norandmaps the emulator can reuse its translations of libc: programs start 3 times faster.
_KERNEL_ARGUMENTS = ("loglevel=5 printk.devkmsg=on printk.time=1 log_buf_len=4M "
                     "panic=-1 oops=panic sysrq_always_enabled mitigations=off nokaslr norandmaps "
                     "tsc=reliable no_timer_check cryptomgr.notests audit=0 random.trust_cpu=on")

# Brings the programs that every run starts into the snapshot's page cache.
_WARM_UP = ("cd /usr/sbin; cat rpc.* rpcbind exportfs nfsdcld mount.nfs >/dev/null; "
            "ip link; rdma link; modprobe -V; mount -V; cp --version; perl -e 1; awk ''")


@dataclass(frozen=True)
class Hardware:
    """Whatever, beside the kernel, a snapshot depends on."""

    cpus: int = 2
    memory_mib: int = 1536
    icount: bool = False
    kernel_arguments: str = ""
    # With a thread for each CPU, QEMU 7.2 can run a stale translation of code that the
    # kernel has just patched, and now and then the guest dies of "int3".
    parallel: bool = False
    rails: int = 1
    # NUMA nodes, which have equal shares of the processors and of the memory.
    nodes: int = 1


@dataclass(frozen=True)
class Wiring:
    """What one run plugs into a guest."""

    name: str
    disk: Path
    folder: Path
    # One for each rail.  None is plugged into nothing.
    links: tuple[socket.socket | None, ...] = (None,)
    terminal: bool = False


def _kvm_works() -> bool:
    # A nested /dev/kvm can exist and still kill every guest.
    flags = Path("/proc/cpuinfo").read_text()
    return os.access("/dev/kvm", os.R_OK | os.W_OK) and bool(re.search(r"\b(vmx|svm)\b", flags))


def _quote(path: Path) -> str:
    return str(path).replace(",", ",,")


def link_name(rail: int) -> str:
    return f"link{rail or ''}"


def _topology(hardware: Hardware) -> str:
    if hardware.nodes == 1:
        return f"-smp {hardware.cpus}"
    cores, memory = hardware.cpus // hardware.nodes, hardware.memory_mib // hardware.nodes
    return " ".join([f"-smp {hardware.cpus},sockets={hardware.nodes},cores={cores}", *(
        f"-object memory-backend-ram,id=node{node},size={memory}M "
        f"-numa node,memdev=node{node},cpus={node * cores}-{node * cores + cores - 1}"
        for node in range(hardware.nodes))])


def _machine_options(kernel: Kernel, hardware: Hardware) -> list[str]:
    architecture = kernel.architecture
    if hardware.icount:
        processor = f"-accel tcg -cpu {architecture.icount_cpu} -icount shift=0,sleep=off"
    elif not architecture.foreign and _kvm_works():
        processor = "-accel kvm -cpu host"
    else:
        processor = (f"-accel tcg,thread={'multi' if hardware.parallel else 'single'} "
                     f"-cpu {architecture.cpu}")
    root = rootfs.image(architecture)
    adapters = " ".join(f"-device virtio-net-pci,netdev={link_name(rail)},romfile=,"
                        "rx_queue_size=1024" for rail in range(hardware.rails))
    return [
        *f"""{processor} {_topology(hardware)} -m {hardware.memory_mib}
        -machine {architecture.machine}
        -nodefaults -no-user-config -display none -no-reboot -serial chardev:console
        -device virtio-serial-pci,max_ports=2 -device virtconsole,chardev=terminal,nr=0
        -device virtserialport,chardev=channel,nr=1
        -device virtio-blk-pci,drive=root -device virtio-blk-pci,drive=run
        {adapters}""".split(),
        "-drive", f"id=root,if=none,format=raw,readonly=on,file={_quote(root)}",
        "-kernel", str(kernel.image), "-initrd", str(initramfs.image(kernel)),
        "-append",
        f"console={architecture.console} {_KERNEL_ARGUMENTS} {hardware.kernel_arguments}"]


class Machine:
    """A running guest.  Its console goes to NAME.log in the wiring's folder."""

    def __init__(self, qemu: list[str], wiring: Wiring, opener: Opener = refuse) -> None:
        self.name = wiring.name
        self.console = wiring.folder / f"{wiring.name}.log"
        port, their_port = socket.socketpair()
        monitor, their_monitor = socket.socketpair()
        inherited = [their_port.fileno(), their_monitor.fileno()]
        netdevs = []
        for rail, link in enumerate(wiring.links):
            if link:
                inherited.append(link.fileno())
                backend = f"dgram,local.type=fd,local.str={link.fileno()}"
            else:
                # A hub with no second port would never take the guest's packets.
                backend = f"hubport,hubid={rail},id=sink{rail or ''} -netdev hubport,hubid={rail}"
            netdevs += f"-netdev {backend},id={link_name(rail)}".split()
        # setpriv ends the guest with the lab, however the lab ends.
        command = [
            "setpriv", "--pdeathsig", "KILL", *qemu,
            "-chardev", f"file,id=console,append=on,path={_quote(self.console)}",
            "-chardev", f"socket,id=channel,fd={their_port.fileno()}",
            "-chardev", f"socket,id=monitor,fd={their_monitor.fileno()}",
            "-chardev", "stdio,id=terminal,signal=off" if wiring.terminal else "null,id=terminal",
            "-mon", "monitor,mode=control", *netdevs,
            "-drive", f"id=run,if=none,format=raw,cache=unsafe,file={_quote(wiring.disk)}"]
        self._errors = wiring.folder / f"{wiring.name}-qemu.log"
        with their_port, their_monitor, self._errors.open("a") as errors:
            self._process = subprocess.Popen(
                command, pass_fds=inherited, stderr=errors,
                stdin=None if wiring.terminal else subprocess.DEVNULL)
        self.channel = Channel(wiring.name, port, opener)
        monitor.settimeout(MONITOR_SECONDS)
        with monitor:
            self._monitor = monitor.makefile("rwb")
        self._greeted = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def monitor(self, command: str, **arguments: object) -> Any:
        """Run a QMP command."""
        if not self._greeted:
            self._greeted = True
            self.monitor("qmp_capabilities")
        try:
            self._monitor.write(json.dumps({"execute": command, "arguments": arguments}).encode())
            self._monitor.flush()
            for reply in map(json.loads, self._monitor):
                if "error" in reply:
                    raise LabError(f"QEMU refused {command}: {reply['error']['desc']}")
                if "return" in reply:
                    return reply["return"]
        except OSError as error:
            raise LabError(f"QEMU did not answer {command}: {error}") from error
        raise LabError(f"QEMU ended: {self._errors.read_text()}")

    def check(self, command: str, seconds: float = BOOT_SECONDS) -> str:
        """Return the output of a shell command that has to succeed."""
        output = bytearray()
        try:
            status = self.channel.run(command, seconds, output.extend)
        except LabError as error:
            raise LabError(f"{error}; see {self.console}\n{self._errors.read_text()}") from error
        text = output.decode(errors="replace")
        if status:
            raise LabError(f"on the {self.name} guest, {command} failed:\n{text}")
        return text

    def copy_out(self, folder: Path) -> None:
        """Copy what the guest has in /out.  Not every kernel has 9p or virtiofs to share it."""
        with tempfile.NamedTemporaryFile() as archive:
            if self.channel.run("tar -cC /out . 2>/dev/null", COPY_SECONDS, archive.write) > 1:
                raise LabError(f"the {self.name} guest could not pack /out")
            archive.flush()
            run("tar", "-xf", archive.name, "-C", folder, "--no-same-owner", "--no-overwrite-dir")

    def stop(self) -> None:
        """Cut the power.  QEMU gets a moment to give the terminal back."""
        self._process.terminate()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _take_snapshot(qemu: list[str], rails: int, folder: Path) -> None:
    disk = folder / "disk"
    with disk.open("wb") as blank:
        blank.truncate(DISK_BYTES)
    # Saved as it runs, an emulated guest can lose a late write.  The pause is not saved.
    machine = Machine([*qemu, "-global", "migration.store-global-state=off"],
                      Wiring("first", disk, folder, (None,) * rails))
    try:
        machine.check(_WARM_UP)
        # The last command's end may be saved unsent, and must not pass for a run's first.
        machine.check("true")
        machine.monitor("stop")
        machine.monitor("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        machine.monitor("migrate", uri=f"exec:cat >{shlex.quote(str(folder / 'state'))}")
        deadline = time.monotonic() + MONITOR_SECONDS
        while (status := machine.monitor("query-migrate").get("status")) != "completed":
            if status == "failed" or time.monotonic() > deadline:
                raise LabError(f"QEMU could not save the guest; see {folder}")
            time.sleep(0.1)
    finally:
        machine.stop()
    disk.unlink()


def wake_command(kernel: Kernel, hardware: Hardware) -> list[str]:
    """QEMU's command for a guest that has booted and has yet to read its disk."""
    program, options = kernel.architecture.qemu, _machine_options(kernel, hardware)
    qemu = [program, *options]
    # A real processor's state may not suit the next machine that uses the cache.
    if "kvm" in options:
        return qemu
    key = cache.digest(run(program, "--version"), _WARM_UP, *options)
    folder = cache.entry(f"snapshots/{kernel.release}-{key}",
                         f"booting {kernel.release} once, for a snapshot",
                         lambda folder: _take_snapshot(qemu, hardware.rails, folder))
    return [*qemu, "-incoming", f"exec:cat {shlex.quote(str(folder / 'state'))}"]
