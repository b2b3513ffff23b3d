# SPDX-License-Identifier: GPL-2.0
"""A kernel that the user has built or installed, laid out in the cache as the lab's own are."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import cache
from .host import LabError, run

# A guest cannot boot or run any test without these, built in or as modules.
_NEEDED = ("X86_64 MODULES MODULE_UNLOAD BLK_DEV_INITRD DEVTMPFS TMPFS DEBUG_FS TRACING VIRTIO_PCI "
           "VIRTIO_BLK VIRTIO_CONSOLE VIRTIO_NET EXT4_FS OVERLAY_FS IPV6 NFSD NFS_V3 NFS_V4 "
           "INFINIBAND_USER_ACCESS").split()


@dataclass(frozen=True)
class Parts:
    image: Path
    kdir: Path
    # This is None for a build folder, whose modules have yet to be installed.
    modules: Path | None


def find_parts(folder: Path) -> Parts:
    """Take the folder in which a kernel was built, or an installed one's /lib/modules/RELEASE."""
    if (folder / "modules.order").exists() and (folder / ".config").exists():
        images, kdir, modules = [folder / "arch/x86/boot/bzImage"], folder, None
    elif (folder / "kernel").is_dir() and (folder / "modules.order").exists():
        images = [folder / "vmlinuz", *(root / f"boot/vmlinuz-{folder.name}"
                                        for root in folder.parents)]
        kdir, modules = folder / "build", folder
    else:
        raise LabError(f"{folder} is neither a folder in which a kernel and its modules were "
                       "built, nor the /lib/modules/RELEASE of one that is installed")
    if not (kdir / "Module.symvers").exists():
        raise LabError(f"{kdir} has no Module.symvers; install that kernel's headers, or build it")
    image = next((image for image in images if image.exists()), None)
    if not image:
        raise LabError(f"the kernel's image {images[0]} is missing")
    options = re.findall(r"^CONFIG_(\w+)=[ym]$", (kdir / ".config").read_text(), re.MULTILINE)
    if missing := [f"CONFIG_{name}" for name in _NEEDED if name not in options]:
        raise LabError(f"the kernel in {folder} lacks {', '.join(missing)}, which the guests need")
    return Parts(image, kdir, modules)


def adopt(source: Path) -> Path:
    """The cache's folder for that kernel.  A new build of the kernel gets a new one."""
    parts = find_parts(source)

    def fill(folder: Path) -> None:
        shutil.copyfile(parts.image, folder / "vmlinuz")
        (folder / "build").symlink_to(parts.kdir)
        if parts.modules:
            (folder / "lib/modules").mkdir(parents=True)
            (folder / "lib/modules" / source.name).symlink_to(parts.modules)
        else:
            run("make", "-C", source, f"INSTALL_MOD_PATH={folder}", "INSTALL_MOD_STRIP=1",
                "modules_install")

    newest = max((module.lstat().st_mtime for module in source.rglob("*.ko*")), default=0)
    key = cache.digest(str(source), parts.image, str(newest))
    return cache.entry(f"kernels/own-{key}", f"taking the kernel in {source}", fill)
