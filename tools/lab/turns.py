# SPDX-License-Identifier: GPL-2.0
"""One run of guests at a time on a machine, in order of arrival.

Guests that compete for processors miss their deadlines.  Each run locks a ticket
named for when it came, and waits for the locks of the earlier tickets.  The
kernel drops the lock of a run that dies.  A process that has the turn shares it
with those that it starts.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .host import step

QUEUE = Path("/tmp/nfsrdma-lab-queue")
_HELD = "NFSRDMA_LAB_TURN"


@contextmanager
def _queue_locked() -> Iterator[None]:
    with suppress(FileExistsError):
        QUEUE.mkdir()
        QUEUE.chmod(0o1777)
    folder = os.open(QUEUE, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _wait_for(ticket: Path, ahead: int) -> None:
    with suppress(FileNotFoundError, PermissionError), ticket.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            with step(f"waiting for {ahead} earlier run(s), first {file.read(200)!r}"):
                fcntl.flock(file, fcntl.LOCK_SH)
        ticket.unlink()


@contextmanager
def turn(description: str) -> Iterator[None]:
    if _HELD in os.environ:
        yield
        return
    with _queue_locked():
        earlier = sorted(QUEUE.iterdir())
        ticket = QUEUE / f"{time.time_ns():020}-{os.getpid()}"
        file = ticket.open("x")
        fcntl.flock(file, fcntl.LOCK_EX)
    try:
        file.write(description)
        file.flush()
        for passed, other in enumerate(earlier):
            _wait_for(other, len(earlier) - passed)
        os.environ[_HELD] = ticket.name
        yield
    finally:
        os.environ.pop(_HELD, None)
        ticket.unlink(missing_ok=True)
        file.close()
