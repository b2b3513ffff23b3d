# SPDX-License-Identifier: GPL-2.0
"""What is slow to make lives outside the checkout, named for its inputs."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .host import say, step

_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("NFSRDMA_CACHE") or _HOME / "nfsrdma").absolute()


def digest(*inputs: str | Path) -> str:
    """A short hash of some strings and of the contents of some files."""
    data = (i.read_bytes() if isinstance(i, Path) else i.encode() for i in inputs)
    return hashlib.sha256(b"\0".join(data)).hexdigest()[:12]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other lab processes away from path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another process to finish with {path}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def newest(pattern: str) -> Path | None:
    """The latest complete entry whose name matches a glob."""
    stamps = list(CACHE.glob(f"{pattern}/.complete"))
    return max(stamps, key=os.path.getmtime).parent if stamps else None


def entry(name: str, what: str, fill: Callable[[Path], None]) -> Path:
    """The folder of that name, which fill() makes the first time."""
    folder = CACHE / name
    stamp = folder / ".complete"
    if not stamp.exists():
        with locked(folder):
            if not stamp.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                with step(what):
                    fill(folder)
                stamp.touch()
    return folder
