# SPDX-License-Identifier: GPL-2.0
"""The lab's end of the control channel.  guest/channel.c describes the streams."""

import itertools
import queue
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum

from .host import LabError

_HEADER = struct.Struct("<III")
_MAX_DATA = 31 * 1024


class Frame(IntEnum):
    STDIN = 0
    STDOUT = 1
    STDERR = 2
    ACK = 3
    EXIT = 4
    CLOSE = 5
    RUN = 6
    ASK_HOST = 7


class Timeout(LabError):
    pass


class Stream:
    """One command's frames.  They go to receive(), or else wait in a queue."""

    def __init__(self, channel: "Channel", number: int) -> None:
        self._channel = channel
        self._number = number
        self.incoming: queue.SimpleQueue[tuple[Frame, bytes]] = queue.SimpleQueue()
        self.receive: Callable[[Frame, bytes], None] = self._enqueue

    def _enqueue(self, kind: Frame, data: bytes) -> None:
        self.incoming.put((kind, data))

    def send(self, kind: Frame, data: bytes = b"") -> None:
        self._channel.send(self._number, kind, data)

    def answer(self, status: int, output: bytes) -> None:
        """Play the runner: errors go to the caller's standard error."""
        for start in range(0, len(output), _MAX_DATA):
            self.send(Frame.STDERR if status else Frame.STDOUT, output[start:][:_MAX_DATA])
            while (kind := self.incoming.get()[0]) != Frame.ACK:
                if kind == Frame.CLOSE:
                    return
        self.send(Frame.EXIT, bytes([status]))


# Told of each stream that a guest opens, with its first frame.  Must not block.
Opener = Callable[[Stream, Frame, bytes], None]


def refuse(stream: Stream, _kind: Frame, _data: bytes) -> None:
    stream.send(Frame.CLOSE)


class Channel:
    """All the streams to one guest.  Sending never blocks."""

    def __init__(self, name: str, port: socket.socket, opener: Opener) -> None:
        self.closed = threading.Event()
        self._name = name
        self._port = port
        self._opener = opener
        self._numbers = itertools.count(2, 2)
        self._streams: dict[int, Stream] = {}
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, number: int, kind: Frame, data: bytes) -> None:
        if kind == Frame.CLOSE:
            self._streams.pop(number, None)
        self._outgoing.put(_HEADER.pack(number, kind, len(data)) + data)

    def start(self, command: bytes, caller: Stream | None = None) -> Stream:
        """Run a shell command, for another guest's stream if one is given."""
        number = next(self._numbers)
        stream = Stream(self, number)
        if caller:
            stream.receive, caller.receive = caller.send, stream.send
        self._streams[number] = stream
        stream.send(Frame.RUN, command)
        if self.closed.is_set():
            stream.receive(Frame.CLOSE, b"")
        return stream

    def run(self, command: str, seconds: float, output: Callable[[bytes], object]) -> int:
        """Run a shell command with no input, and return its exit status."""
        stream = self.start(command.encode())
        stream.send(Frame.STDIN)
        deadline = threading.Timer(seconds, stream.receive, (Frame.RUN, b""))
        deadline.daemon = True
        deadline.start()
        try:
            while True:
                kind, data = stream.incoming.get()
                if kind == Frame.EXIT:
                    return data[0]
                if kind == Frame.CLOSE:
                    raise LabError(f"the {self._name} guest died")
                if kind == Frame.RUN:
                    raise Timeout(f"the {self._name} guest did not finish in {seconds:.0f} s")
                output(data)
                stream.send(Frame.ACK)
        finally:
            deadline.cancel()

    def _write(self) -> None:
        with suppress(OSError):
            while frame := self._outgoing.get():
                self._port.sendall(frame)

    def _read(self) -> None:
        with suppress(OSError), self._port, self._port.makefile("rb") as port:
            while len(header := port.read(_HEADER.size)) == _HEADER.size:
                number, kind, length = _HEADER.unpack(header)
                self._deliver(number, Frame(kind), port.read(length))
        self.closed.set()
        self._outgoing.put(b"")
        for number in list(self._streams):
            self._deliver(number, Frame.CLOSE, b"")

    def _deliver(self, number: int, kind: Frame, data: bytes) -> None:
        if kind in (Frame.RUN, Frame.ASK_HOST):
            opened = self._streams[number] = Stream(self, number)
            self._opener(opened, kind, data)
        elif stream := self._streams.get(number):
            if kind == Frame.CLOSE:
                self._streams.pop(number, None)
            stream.receive(kind, data)
