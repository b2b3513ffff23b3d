# SPDX-License-Identifier: GPL-2.0
"""A newer Debian's compiler, made to run from the cache with its own libraries."""

import shlex
from pathlib import Path

from . import apt
from .host import run

_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_LOADER = "ld-linux-x86-64.so.2"


def unpack(archive: apt.Archive, packages: list[str], root: Path) -> None:
    """Unpack the packages with all that they depend on."""
    root.mkdir()
    (root / "status").touch()
    for deb in archive.download(*archive.missing_from(root / "status", packages)):
        run("dpkg-deb", "-x", deb, root)
    adopt(root, root / "usr/bin", root / "usr/libexec")


def _uses_loader(file: Path) -> bool:
    with file.open("rb") as content:
        start = content.read(4096)
    return start.startswith(b"\x7fELF") and _LOADER.encode() in start and ".so" not in file.name


def adopt(root: Path, *folders: Path) -> None:
    """Replace each program in the folders by a script that runs it on root's libraries."""
    files = [file for folder in folders for file in folder.rglob("*")]
    for file in files:
        if file.is_file() and not file.is_symlink() and _uses_loader(file):
            program = file.rename(f"{file}.real")
            command = (root / _LIBRARIES / _LOADER, "--library-path", root / _LIBRARIES,
                       "--argv0", file, program)
            file.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
            file.chmod(0o755)
