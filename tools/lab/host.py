# SPDX-License-Identifier: GPL-2.0
"""Paths, commands and progress messages on the developer's machine."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LAB = Path(__file__).resolve().parent
CHECKOUT = LAB.parent.parent
BUILD = CHECKOUT / "build"

PROGRESS_SECONDS = 20
COMMAND_SECONDS = 3 * 3600
ERROR_LINES = 40


class LabError(Exception):
    """A failure that its message explains without a traceback."""


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


@contextmanager
def step(what: str, announce: bool = True) -> Iterator[None]:
    """Announce a long step, and show that it is alive while it lasts."""
    done = threading.Event()
    start = time.monotonic()

    def tick() -> None:
        while not done.wait(PROGRESS_SECONDS):
            say(f"{what} ({time.monotonic() - start:.0f} s)")

    if announce:
        say(what)
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def environment() -> dict[str, str]:
    """Our environment with sbin in reach, less a calling make's settings."""
    inherited = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "KDIR", "DEBUG", "DESTDIR")
    env = {k: v for k, v in os.environ.items() if k not in inherited}
    env["PATH"] = env.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    env["LC_ALL"] = "C"
    return env


def run(*command: str | Path, cwd: Path | None = None, stdin: str = "") -> str:
    """Return a command's output, which is shown only if the command fails."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(
            words, cwd=cwd, input=stdin, env=environment(), text=True,
            errors="replace", capture_output=True, timeout=COMMAND_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LabError(f"{words[0]}: {error}") from error
    if result.returncode:
        lines = (result.stdout + result.stderr).splitlines()[-ERROR_LINES:]
        raise LabError("\n".join([f"{shlex.join(words)} failed:", *lines]))
    return result.stdout


def make(*arguments: str) -> str:
    return run("nice", "-5", "make", "-s", f"-j{os.cpu_count()}", *arguments, cwd=CHECKOUT)


def read_list(path: Path) -> list[str]:
    """The words of a file, less its comments."""
    lines = path.read_text().splitlines()
    return [word for line in lines for word in line.partition("#")[0].split()]
