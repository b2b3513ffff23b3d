# SPDX-License-Identifier: GPL-2.0
"""Compilers: for a guest's architecture, and a newer Debian's that runs from the cache."""

import shlex
from pathlib import Path

from . import apt, cache
from .architectures import Architecture
from .host import BUILD, LAB, read_list, run

_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_LOADER = "ld-linux-x86-64.so.2"


def _sysroot(foreign: str) -> Path:
    packages = sorted(read_list(LAB / "packages/guest-sysroot.txt"))

    def fill(folder: Path) -> None:
        for deb in apt.Archive(architecture=foreign).download_with_dependencies(packages):
            run("dpkg-deb", "-x", deb, folder)

    return cache.entry(f"roots/sysroot-{foreign}-{cache.digest(*packages)}",
                       f"fetching the libraries for {foreign}", fill)


def compiler(architecture: Architecture) -> list[str]:
    """The command that compiles a guest's programs."""
    if not architecture.foreign:
        return [architecture.compiler]
    return [architecture.compiler, f"--sysroot={_sysroot(architecture.foreign)}"]


def make_arguments(architecture: Architecture) -> list[str]:
    """What makes the project's Makefile use that compiler, in a folder of its own."""
    if not architecture.foreign:
        return []
    return [f"CC={shlex.join(compiler(architecture))}", f"BUILD={BUILD / architecture.foreign}"]


def unpack(archive: apt.Archive, packages: list[str], root: Path) -> None:
    """Unpack the packages with all that they depend on, to run with their own libraries."""
    for deb in archive.download_with_dependencies(packages):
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
