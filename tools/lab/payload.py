# SPDX-License-Identifier: GPL-2.0
"""A guest's disk for one run: what the checkout installs, mounted on /lab."""

import shutil
from pathlib import Path

from . import kernels, toolchain
from .host import LAB, LabError, make, run, say
from .qemu import DISK_BYTES

KSELFTEST = "/lab/kselftest"
COLLECTION = "nfsrdma"


def _install_accessories(settings: list[str], with_tests: bool, tolerant: bool) -> None:
    targets = ["install-command", "install-selftest-library"]
    if with_tests:
        targets += ["install-selftests", "install-test-modules"]
    try:
        make(*settings, *targets)
    except LabError as error:
        if not tolerant:
            raise
        say(f"{error}\nWARNING: going on with what was last built of that")
        make("--ignore-errors", *settings, *targets)


def stage(tree: Path, kernel: kernels.Kernel, ours: bool, with_tests: bool, tolerant: bool,
          drivers: list[Path]) -> None:
    """Build, and install into tree as a user would install into /.

    A tolerant run survives a test program that does not build, which it may not need.
    """
    root = tree / "root"
    (root / "usr/lib").mkdir(parents=True)
    (root / "lib").symlink_to("usr/lib")
    (tree / "tmp").mkdir()
    (tree / "tmp").chmod(0o1777)
    shutil.copytree(kernel.guest_modules(), root / "lib/modules")
    for driver in drivers:
        shutil.copy(driver, root / "lib/modules" / kernel.release / "kernel")
    shutil.copy(LAB / "guest/setup.sh", tree)
    shutil.copy(LAB / "guest/bashrc.sh", tree / "bashrc")
    # Debug information would slow both the build and each modprobe in the guest.
    settings = [*kernel.make_arguments, *toolchain.make_arguments(kernel.architecture),
                "KCFLAGS=-g0", f"DESTDIR={root}",
                f"KSRC={kernels.source_tools()}", f"INSTALL_PATH={tree / 'kselftest'}"]
    if ours:
        make(*settings, "install-modules", "install-rules")
    _install_accessories(settings, with_tests, tolerant)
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
