# SPDX-License-Identifier: GPL-2.0
"""The guests' user space: a Debian root in a read-only disk image."""

import tempfile
from pathlib import Path

from . import apt, cache
from .architectures import Architecture
from .host import LAB, read_list, run

_CONFIGURE = LAB / "configure-root.sh"

# fakeroot keeps the files' owners for a user who is not root.
_MAKE_IMAGE = """
tarball=$1 configure=$2 tree=$3 image=$4
shift 4
tar -xf "$tarball" -C "$tree" --numeric-owner --exclude='./dev/*'
for deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$tree" --keep-directory-symlink
done
"$configure" "$tree"
mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -d "$tree" "$image" 4G
"""


def _pack(folder: Path, tarball: Path, debs: list[Path], configure: Path | str = "true") -> None:
    with tempfile.TemporaryDirectory(dir=folder) as tree:
        run("fakeroot", "bash", "-eo", "pipefail", "-c", _MAKE_IMAGE, "make-image",
            tarball, configure, tree, folder / "root.img", *debs)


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
    _pack(folder, tarball, debs)


def _bootstrapped() -> Path:
    packages = sorted(read_list(LAB / "packages/guest.txt"))
    extras = sorted(read_list(LAB / "packages/guest-extra.txt"))
    base = cache.entry(f"roots/base-{cache.digest(*packages)}",
                       "bootstrapping the guests' Debian root",
                       lambda folder: _bootstrap(folder, packages))
    return cache.entry(f"roots/image-{cache.digest(base.name, *extras)}",
                       "making the guests' disk image",
                       lambda folder: _make_image(folder, base / "root.tar", extras))


def _merged_usr(tarball: Path) -> Path:
    """The links that a root has before its first package."""
    with tempfile.TemporaryDirectory(dir=tarball.parent) as tree:
        for name in ("bin", "sbin", "lib", "lib64"):
            Path(tree, "usr", name).mkdir(parents=True)
            Path(tree, name).symlink_to(f"usr/{name}")
        run("tar", "-cf", tarball, "-C", tree, "--owner=0", "--group=0", ".")
    return tarball


def _unpacked(foreign: str) -> Path:
    """Maintainer scripts would need an emulator registered with this machine's kernel."""
    packages = sorted(read_list(LAB / "packages/guest-foreign.txt"))

    def fill(folder: Path) -> None:
        debs = apt.Archive(architecture=foreign).download_with_dependencies(packages)
        _pack(folder, _merged_usr(folder / "root.tar"), debs, _CONFIGURE)

    return cache.entry(f"roots/image-{foreign}-{cache.digest(_CONFIGURE, *packages)}",
                       f"making the disk image for {foreign}", fill)


def image(architecture: Architecture) -> Path:
    folder = _unpacked(architecture.foreign) if architecture.foreign else _bootstrapped()
    return folder / "root.img"
