# SPDX-License-Identifier: GPL-2.0
"""One run: a client guest, usually a server guest, and the rails between them."""

import os
import select
import shlex
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from . import apt, cache, kernels, payload, qemu, turns
from .channel import Frame, Stream, Timeout
from .host import BUILD, LabError, run, say, step

PROVIDERS = ("rxe", "siw", "none")
_NUMBERS = {"server": 1, "client": 2}
_LINK_BUFFER_BYTES = 4 << 20
# A subnet for each rail: the first from RFC 5737, and the rest from RFC 2544's for benchmarks.
_SUBNETS = ("192.0.2", *(f"198.18.{rail}" for rail in range(1, 8)))


@dataclass(frozen=True)
class End:
    """A guest's kernel, and whether it has our modules or stock."""

    kernel: str = "6.12"
    modules: str = "ours"

    @staticmethod
    def parse(text: str) -> "End":
        kernel, _, modules = text.rpartition(":")
        if modules not in ("ours", "stock"):
            kernel, modules = text, "ours"
        return End(kernels.checked_name(kernel), modules)

    def __str__(self) -> str:
        return f"{self.kernel}:{self.modules}"


@dataclass(frozen=True)
class Setup:
    """With no server, the client guest serves itself."""

    client: End = End()
    server: End | None = End()
    provider: str = "rxe"
    hardware: qemu.Hardware = qemu.Hardware()
    effort: str = "quick"
    kmemleak: bool = False
    capture: bool = False
    terminal: bool = False
    files: tuple[Path, ...] = ()
    variables: tuple[str, ...] = ()
    with_tests: bool = True
    tolerant: bool = False

    def __post_init__(self) -> None:
        if self.provider not in PROVIDERS:
            raise LabError(f"no provider '{self.provider}'; choose from {', '.join(PROVIDERS)}")
        if self.hardware.cpus % self.hardware.nodes or (
                self.hardware.memory_mib % self.hardware.nodes):
            raise LabError("the nodes must divide the CPUs and the memory evenly")
        if self.hardware.rails > len(_SUBNETS):
            raise LabError(f"the lab has at most {len(_SUBNETS)} rails")

    @property
    def subnets(self) -> tuple[str, ...]:
        return _SUBNETS[:self.hardware.rails]

    @property
    def ends(self) -> dict[str, End]:
        return {"client": self.client} | ({"server": self.server} if self.server else {})

    def __str__(self) -> str:
        return f"{self.client} to {self.server or 'itself'} over {self.provider}"

    def with_kernel(self, old: str, new: str) -> "Setup":
        """The same guests, with another kernel in each that has the old one."""
        def changed(end: End) -> End:
            return replace(end, kernel=new) if end.kernel == old else end

        return replace(self, client=changed(self.client),
                       server=self.server and changed(self.server))

    def hardware_of(self, end: End) -> qemu.Hardware:
        """kmemleak more than doubles the debug kernel's cost, so quick runs go without."""
        if end.kernel != "debug" or not (self.kmemleak or self.effort == "full"):
            return self.hardware
        return replace(self.hardware,
                       kernel_arguments=f"kmemleak=on {self.hardware.kernel_arguments}")

    def environment(self) -> list[str]:
        """What selftests/lib/base.sh needs to know."""
        server = _NUMBERS["server" if self.server else "client"]
        rails = (f"eth{rail},{subnet}.{server},{subnet}.{_NUMBERS['client']}"
                 for rail, subnet in enumerate(self.subnets))
        return [
            f"NFSRDMA_RAILS={' '.join(rails)}",
            f"NFSRDMA_SERVER=192.0.2.{server}", f"NFSRDMA_SERVER6=2001:db8::{server}",
            f"NFSRDMA_CLIENT=192.0.2.{_NUMBERS['client']}", "NFSRDMA_NETDEV=eth0",
            f"NFSRDMA_REMOTE={'lab-channel server' if self.server else ''}",
            "NFSRDMA_LAB=lab-channel host", f"NFSRDMA_PROVIDER={self.provider}",
            f"NFSRDMA_CLIENT_MODULES={self.client.modules}",
            f"NFSRDMA_SERVER_MODULES={(self.server or self.client).modules}",
            f"NFSRDMA_EFFORT={self.effort}", *self.variables]


class Guests:
    """The machines of a run, and the services that its tests can ask for."""

    def __init__(self, setup: Setup, folder: Path, scratch: Path) -> None:
        self.setup = setup
        self.folder = folder
        self.machines: dict[str, qemu.Machine] = {}
        self._scratch = scratch
        self._commands: dict[str, list[str]] = {}
        # We hold both ends of each link, so that it outlives a power cut.
        pairs = [socket.socketpair(type=socket.SOCK_DGRAM) for _ in setup.subnets]
        self._links = dict(zip(_NUMBERS, zip(*pairs)))
        for end in chain(*pairs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _LINK_BUFFER_BYTES)
        self._server_on = threading.Event()
        self._server_died = False
        self._capturing = False
        # A guest dies with the thread that started it, and these threads stay.
        self._workers = ThreadPoolExecutor(max_workers=4)

    def prepare(self) -> None:
        trees: dict[End, Path] = {}
        for name, end in self.setup.ends.items():
            kernel = kernels.get(end.kernel)
            self._commands[name] = qemu.wake_command(kernel, self.setup.hardware_of(end))
            if end not in trees:
                tree = trees[end] = self._scratch / name
                with step(f"building for {end}"):
                    drivers = kernels.extra_drivers(end.kernel, self.setup.provider)
                    payload.stage(tree, kernel, end.modules == "ours", self.setup.with_tests,
                                  self.setup.tolerant, drivers)
                for file in self.setup.files:
                    payload.add(tree, file)
            payload.pack(trees[end], self._scratch / f"{name}.img")

    def start(self) -> None:
        for started in [self._workers.submit(self._power_on, n) for n in self.setup.ends]:
            started.result()
        if self.setup.capture:
            self._record("whole-run", "link.pcap")

    def copy_out(self) -> None:
        for machine in list(self.machines.values()):
            if machine.alive:
                machine.copy_out(self.folder)

    def stop(self) -> None:
        self._workers.shutdown(wait=False, cancel_futures=True)
        while self.machines:
            self.machines.popitem()[1].stop()
        self._server_on.set()
        for end in chain(*self._links.values()):
            end.close()

    def run(self, command: str, seconds: float, output: Callable[[bytes], object]) -> int:
        """Run a shell command on the client, among the tests and with their settings."""
        tests = f"{payload.KSELFTEST}/{payload.COLLECTION}"
        script = (f"export {shlex.join(self.setup.environment())} PATH={tests}:$PATH; "
                  f"cd {tests}; {command}")
        try:
            return self.machines["client"].channel.run(script, seconds, output)
        except Timeout:
            self._show_stuck_tasks()
            raise
        except LabError as error:
            if self._server_died:
                raise LabError("the server guest died") from error
            raise

    def _watch_server(self, server: qemu.Machine) -> None:
        """A client whose server has crashed would wait on its hard mounts until the timeout."""
        server.channel.closed.wait()
        if self.machines.get("server") is server:
            self._server_died = True
            if client := self.machines.get("client"):
                client.stop()

    def _show_stuck_tasks(self) -> None:
        command = ("for key in w l; do echo $key >/proc/sysrq-trigger; done; "
                   "{ ps axfo pid,stat,wchan:24,args; cat /proc/net/nfsrdma; } >/dev/console")
        for machine in self.machines.values():
            with suppress(LabError):
                machine.check(command, 20)

    def _power_on(self, name: str) -> None:
        if name == "server":
            self._server_on.set()
        wiring = qemu.Wiring(name, self._scratch / f"{name}.img", self.folder,
                             tuple(link if self.setup.server else None
                                   for link in self._links[name]),
                             self.setup.terminal and name == "client")
        machine = self.machines[name] = qemu.Machine(self._commands[name], wiring, self._opened)
        machine.check("")
        machine.check(f"lab-channel resume {time.time()} && "
                      "mount -t ext4 -o noinit_itable,noatime /dev/vdb /lab && "
                      f"exec /lab/setup.sh {name} {_NUMBERS[name]} {self.setup.provider} "
                      + " ".join(self.setup.subnets))
        if name == "server":
            threading.Thread(target=self._watch_server, args=(machine,), daemon=True).start()

    def _power_off_server(self) -> None:
        self.machines.pop("server").stop()
        self._server_on.clear()
        threading.Thread(target=self._swallow_packets, daemon=True).start()

    def _swallow_packets(self) -> None:
        with suppress(OSError, ValueError):
            while not self._server_on.is_set():
                for link in select.select(self._links["server"], [], [], 0.01)[0]:
                    with suppress(BlockingIOError):
                        link.recv(1, socket.MSG_DONTWAIT)

    def _record(self, name: str, file: str) -> None:
        self.machines["client"].monitor(
            "object-add", **{"qom-type": "filter-dump"}, id=name, netdev=qemu.link_name(0),
            file=str(self.folder / file))

    def _serve(self, request: list[str]) -> str:
        """The requests of selftests/lib/link.sh."""
        server_is_on = "server" in self.machines
        match request:
            case ["power-off"] if server_is_on:
                self._power_off_server()
            case ["power-on"] if self.setup.server and not server_is_on:
                self._power_on("server")
            case ["capture-start"]:
                self._record("capture", "capture.pcap")
                self._capturing = True
            case ["capture-stop"]:
                if self._capturing:
                    self.machines["client"].monitor("object-del", id="capture")
                self._capturing = False
            case ["capture-fields", display_filter, *fields]:
                apt.install_host_tools("test")
                # Or it would decode by the client's reserved port, which is random.
                return run("tshark", "-2n", "-o", "tcp.try_heuristic_first:TRUE",
                           "-r", self.folder / "capture.pcap", "-Tfields",
                           "-Y", display_filter, *(f"-e{field}" for field in fields))
            case _:
                raise LabError(f"the lab cannot do '{shlex.join(request)}' now")
        return ""

    def _answer(self, stream: Stream, request: bytes) -> None:
        try:
            stream.answer(0, self._serve(shlex.split(request.decode())).encode())
        except (LabError, ValueError) as error:
            stream.answer(1, f"{error}\n".encode())

    def _opened(self, stream: Stream, kind: Frame, data: bytes) -> None:
        if kind == Frame.ASK_HOST:
            self._workers.submit(self._answer, stream, data)
        elif server := self.machines.get("server"):
            server.channel.start(data, stream)
        else:
            stream.send(Frame.CLOSE)


@contextmanager
def running(setup: Setup, name: str) -> Iterator[Guests]:
    """Build, wait for our turn, and start the guests.  Logs go to build/lab/."""
    apt.install_host_tools("lab")
    folder = BUILD / "lab" / f"{time.strftime('%m%d-%H%M%S')}-{name}-{os.getpid()}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    cache.CACHE.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=cache.CACHE))
        guests = Guests(setup, folder, Path(scratch))
        guests.prepare()
        stack.enter_context(turns.turn(name))
        stack.callback(guests.stop)
        say(f"starting {setup}; logs in {os.path.relpath(folder)}")
        guests.start()
        yield guests
        guests.copy_out()
