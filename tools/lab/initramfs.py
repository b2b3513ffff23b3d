# SPDX-License-Identifier: GPL-2.0
"""The initramfs, which mounts the root image and starts the control channel."""

import shutil
from pathlib import Path

from . import apt, cache, toolchain
from .architectures import Architecture
from .host import LAB, read_list, run
from .kernels import BOOT_MODULES, Kernel, copy_module

_INIT = LAB / "guest/init.sh"
_CHANNEL = LAB / "guest/channel.c"


def _busybox(architecture: Architecture) -> Path:
    def fill(folder: Path) -> None:
        archive = apt.Archive(architecture=architecture.foreign)
        run("dpkg-deb", "-x", *archive.download("busybox-static"), folder)

    name = f"busybox-{architecture.foreign}".removesuffix("-")
    return cache.entry(name, "fetching busybox", fill) / "bin/busybox"


def _pack(kernel: Kernel, folder: Path) -> None:
    tree = folder / "tree"
    (tree / "bin").mkdir(parents=True)
    shutil.copy(_busybox(kernel.architecture), tree / "bin")
    (tree / "bin/sh").symlink_to("busybox")
    shutil.copy(_INIT, tree / "init")
    run(*toolchain.compiler(kernel.architecture), "-O2", "-Wall", "-Wextra", "-Werror", "-static",
        _CHANNEL, "-o", tree / "bin/lab-channel")
    for order, file in enumerate(kernel.module_files(read_list(BOOT_MODULES))):
        copy_module(file, tree / f"modules/{order:03}-{file.name}")
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    run("cpio", "-o", "-Hnewc", "-R0:0", "-O", folder / "initramfs", cwd=tree, stdin=names)
    shutil.rmtree(tree)


def image(kernel: Kernel) -> Path:
    key = cache.digest(kernel.folder.name, _INIT, _CHANNEL, *read_list(BOOT_MODULES))
    return cache.entry(f"initramfs/{kernel.release}-{key}",
                       f"packing the initramfs for {kernel.release}",
                       lambda folder: _pack(kernel, folder)) / "initramfs"
