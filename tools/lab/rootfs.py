# SPDX-License-Identifier: GPL-2.0
"""The guests' user space: a Debian root in a read-only disk image."""

import tempfile
from pathlib import Path

from . import apt, cache
from .host import LAB, read_list, run

# fakeroot keeps the files' owners for a user who is not root.
_MAKE_IMAGE = """
tarball=$1 tree=$2 image=$3
shift 3
tar -xf "$tarball" -C "$tree" --numeric-owner --exclude='./dev/*'
for deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$tree" --keep-directory-symlink
done
mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -d "$tree" "$image" 4G
"""


def _bootstrap(folder: Path, packages: list[str]) -> None:
    settings = folder / "apt.conf"
    settings.write_text(apt.host_settings())
    run("mmdebstrap", "--variant=apt", f"--include={','.join(packages)}",
        f"--aptopt={settings}", "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        apt.SUITE, folder / "root.tar", *apt.host_sources())
    settings.unlink()


def _make_image(folder: Path, tarball: Path, extras: list[str]) -> None:
    debs = []
    if extras:
        archive = apt.Archive()
        status = folder / "status"
        status.write_text(run("tar", "-xOf", tarball, "./var/lib/dpkg/status"))
        needed = archive.missing_from(status, extras)
        debs = archive.download(*needed) if needed else []
    with tempfile.TemporaryDirectory(dir=folder) as tree:
        run("fakeroot", "bash", "-eo", "pipefail", "-c", _MAKE_IMAGE, "make-image",
            tarball, tree, folder / "root.img", *debs)


def image() -> Path:
    packages = sorted(read_list(LAB / "packages/guest.txt"))
    extras = sorted(read_list(LAB / "packages/guest-extra.txt"))
    base = cache.entry(f"roots/base-{cache.digest(*packages)}",
                       "bootstrapping the guests' Debian root",
                       lambda folder: _bootstrap(folder, packages))
    return cache.entry(f"roots/image-{cache.digest(base.name, *extras)}",
                       "making the guests' disk image",
                       lambda folder: _make_image(folder, base / "root.tar", extras)
                       ) / "root.img"
