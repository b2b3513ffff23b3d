# SPDX-License-Identifier: GPL-2.0
"""A guest's disk for one run: what the checkout installs, mounted on /lab."""

import shutil
from pathlib import Path

from . import cache, kernels
from .host import BUILD, LAB, make, run
from .qemu import DISK_BYTES

KSELFTEST = "/lab/kselftest"
COLLECTION = "nfsrdma"


def stage(tree: Path, kernel: kernels.Kernel, ours: bool, make_flags: tuple[str, ...]) -> None:
    """Build, and install into tree as a user would install into /."""
    root = tree / "root"
    (root / "usr/lib").mkdir(parents=True)
    (root / "lib").symlink_to("usr/lib")
    (tree / "tmp").mkdir()
    (tree / "tmp").chmod(0o1777)
    shutil.copytree(kernel.guest_modules(), root / "lib/modules")
    shutil.copy(LAB / "guest/setup.sh", tree)
    shutil.copy(LAB / "guest/bashrc.sh", tree / "bashrc")
    source_tools = kernels.source_tools()
    # Several runs may be building in this checkout.
    with cache.locked(BUILD / "lab/make"):
        make(*make_flags, *kernel.make_arguments, f"DESTDIR={root}",
             f"KSRC={source_tools}", f"INSTALL_PATH={tree / 'kselftest'}",
             "install" if ours else "install-command", "install-selftests",
             "install-test-modules")
    run("depmod", "-b", root, kernel.release)
    (root / "lib/modules").rename(tree / "modules")
    (root / "lib").unlink()


def add(tree: Path, source: Path) -> None:
    """Put a file or a folder beside the tests."""
    run("cp", "-RL", source, tree / "kselftest" / COLLECTION)


def pack(tree: Path, disk: Path) -> None:
    run("mke2fs", "-q", "-t", "ext4", "-b", "4096", "-N", "65536", "-J", "size=16",
        "-O", "^metadata_csum,uninit_bg", "-E", "lazy_itable_init,lazy_journal_init,nodiscard",
        "-d", tree, disk, f"{DISK_BYTES >> 20}M")
