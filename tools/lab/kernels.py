# SPDX-License-Identifier: GPL-2.0
"""The guests' kernels, unpacked into the cache and never installed."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from . import apt, cache, own_kernel, toolchain
from .architectures import ARM64, X86_64, Architecture
from .host import LAB, LabError, read_list, run

SOURCE_PACKAGE = "linux-source-6.12"
DEBUG_CONFIG = LAB / "debug-kernel.config"
DEBUG_SCRIPT = LAB / "build-debug-kernel.sh"
BOOT_MODULES = LAB / "guest/boot-modules.txt"
OTHER_MODULES = LAB / "guest/modules.txt"
_SIW = "drivers/infiniband/sw/siw"
_DECOMPRESSORS = {".xz": ("unxz",), ".gz": ("gunzip",), ".zst": ("unzstd", "--rm")}


@dataclass(frozen=True)
class Kernel:
    """A folder with vmlinuz or vmlinux, lib/modules/RELEASE and build."""

    folder: Path
    make_options: tuple[str, ...] = ()
    architecture: Architecture = X86_64

    @property
    def image(self) -> Path:
        return next(self.folder.glob("vmlinu[xz]"))

    @property
    def release(self) -> str:
        return next((self.folder / "lib/modules").iterdir()).name

    @property
    def make_arguments(self) -> tuple[str, ...]:
        """What the project's Makefile needs in order to build for it."""
        return (f"KDIR={self.folder / 'build'}", "RDMA_DIR=none", *self.make_options)

    def module_files(self, names: list[str]) -> list[Path]:
        """Those modules that it has, each after the ones it depends on."""
        lines = run("sh", "-c", 'modprobe "$@" || true', "modprobe", "-C/dev/null",
                    "-d", self.folder, "-S", self.release, "-qaD", *names)
        return [Path(p) for p in dict.fromkeys(re.findall(r"insmod (.*\.ko\S*)", lines))]

    def guest_modules(self) -> Path:
        """A /lib/modules cut down to what guests use, so that it copies quickly."""
        names = read_list(BOOT_MODULES) + read_list(OTHER_MODULES)
        source = self.folder / "lib/modules"

        def fill(folder: Path) -> None:
            indexes = (source / self.release).glob("modules.[bo]*")
            for file in [*self.module_files(names), *indexes]:
                copy_module(file, folder / "modules" / file.relative_to(source))

        return cache.entry(f"modules/{self.release}-{cache.digest(self.folder.name, *names)}",
                           f"choosing the modules of {self.release}", fill) / "modules"


def copy_module(source: Path, target: Path) -> None:
    """Uncompress on the way: that is slow in an emulated guest."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    if source.suffix in _DECOMPRESSORS:
        run(*_DECOMPRESSORS[source.suffix], target)


def _relocate_headers(folder: Path, package: str) -> None:
    build = folder / "usr/src" / package
    makefile = build / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{folder}/usr/src/"))
    # With this file at hand, kbuild would want pahole to give our modules BTF.
    (build / "vmlinux").unlink(missing_ok=True)
    (folder / "build").symlink_to(build.relative_to(folder))


def _flavour_packages(archive: apt.Archive, flavour: str) -> tuple[str, str]:
    """What linux-image-FLAVOUR and linux-headers-FLAVOUR stand for."""
    return (archive.dependencies(f"linux-image-{flavour}", "linux-image-")[0],
            archive.dependencies(f"linux-headers-{flavour}", "linux-headers-")[0])


def _series_packages(archive: apt.Archive, series: str) -> tuple[str, str]:
    """The same for a series that the metapackages have left behind."""
    prefix = f"linux-headers-{series}."
    pattern = re.compile(rf"{re.escape(prefix)}(\d+)\+deb\d+-amd64")
    found = {int(match[1]): name for name in archive.names(prefix)
             if (match := pattern.fullmatch(name))}
    if not found:
        raise LabError(f"{apt.NEXT_SUITE}-backports no longer has the headers of Linux {series}; "
                       "take its pass out of tools/lab/passes.txt")
    headers = found[max(found)]
    return headers.replace("-headers-", "-image-"), headers


def _unpack_debian_kernel(archive: apt.Archive, native: apt.Archive, packages: tuple[str, str],
                          folder: Path) -> None:
    """Unpack a kernel's image and headers.

    kbuild's own programs run on this machine, so they come from the native archive.
    """
    image, headers = packages
    parts = [*archive.dependencies(image, ("linux-base-", "linux-binary-", "linux-modules-")),
             *archive.dependencies(headers, "linux-headers-")]
    for deb in (*archive.download(image, headers, *parts),
                *native.download(*archive.dependencies(headers, "linux-kbuild-"))):
        run("dpkg-deb", "-x", deb, folder)
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("usr/lib")
    next(chain(folder.glob("boot/vmlinuz-*"), folder.glob("lib/modules/*/vmlinuz"))
         ).rename(folder / "vmlinuz")
    _relocate_headers(folder, headers)
    run("depmod", "-b", folder, Kernel(folder).release)


def _debian(name: str, flavour: str, architecture: Architecture = X86_64) -> Kernel:
    apt.install_host_tools(architecture.host_tools)
    folder = cache.newest(f"kernels/{name}-*")
    if not folder:
        archive = apt.Archive(architecture=architecture.foreign)
        version = archive.field(f"linux-image-{flavour}", "Version")
        folder = cache.entry(f"kernels/{name}-{version}", f"fetching Debian's Linux {version}",
                             partial(_unpack_debian_kernel, archive, apt.Archive(),
                                     _flavour_packages(archive, flavour)))
    return Kernel(folder, architecture=architecture)


def _backport(name: str, series: str = "") -> Kernel:
    """A kernel of the next Debian release's backports, with its compiler.

    It is the newest there, or the newest of a series such as "7.2".
    """
    def fill(folder: Path) -> None:
        archive = apt.Archive(apt.next_release_sources())
        if series:
            packages = _series_packages(archive, series)
        else:
            packages = _flavour_packages(archive, f"amd64/{apt.NEXT_SUITE}-backports")
        _unpack_debian_kernel(archive, archive, packages, folder)
        root = folder / "toolchain"
        toolchain.unpack(archive, read_list(LAB / "packages/next-toolchain.txt"), root)
        toolchain.adopt(root, *folder.glob("usr/lib/linux-kbuild-*"))
        with (folder / "build/.kernelvariables").open("a") as variables:
            variables.write(f"override CROSS_COMPILE = {root}/usr/bin/x86_64-linux-gnu-\n")

    return Kernel(cache.entry(f"kernels/{name}-{apt.NEXT_SUITE}",
                              f"fetching Linux {name} from {apt.NEXT_SUITE}-backports", fill))


def _debug() -> Kernel:
    options = re.findall(r"^(?:# )?CONFIG_.*\n", DEBUG_CONFIG.read_text(), re.MULTILINE)
    recipe = cache.digest("".join(options), DEBUG_SCRIPT)
    folder = cache.newest(f"kernels/debug-*-{recipe}")
    if not folder:
        apt.install_host_tools("debug-kernel")
        archive = apt.Archive()

        def fill(folder: Path) -> None:
            run("nice", DEBUG_SCRIPT, *archive.download(SOURCE_PACKAGE), DEBUG_CONFIG, folder)

        version = archive.field(SOURCE_PACKAGE, "Version")
        folder = cache.entry(f"kernels/debug-{version}-{recipe}",
                             "building the debug kernel, once: about 30 CPU-minutes", fill)
    return Kernel(folder, ("DEBUG=1",))


KERNELS: dict[str, Callable[[], Kernel]] = {
    "6.1": partial(_debian, "6.1", "amd64"),
    "6.12": partial(_debian, "6.12", "6.12-amd64"),
    "7.2": partial(_backport, "7.2", "7.2"),
    "next": partial(_backport, "next"),
    "debug": _debug,
    "arm64": partial(_debian, "arm64", "6.12-arm64-16k", ARM64),
}


def checked_name(name: str) -> str:
    """One of KERNELS, or the absolute path of a kernel's folder."""
    if name in KERNELS:
        return name
    if not Path(name).is_dir():
        raise LabError(f"'{name}' is no kernel's folder, and none of {', '.join(KERNELS)}")
    return str(Path(name).resolve())


def get(name: str) -> Kernel:
    name = checked_name(name)
    apt.install_host_tools("lab")
    return KERNELS[name]() if name in KERNELS else Kernel(own_kernel.adopt(Path(name)))


def source_tools() -> Path:
    """The kselftest framework, checkpatch and siw, from the kernel's source package."""
    members = [f"*/tools/testing/selftests/{name}" for name in
               ("lib.mk", "run_kselftest.sh", "kselftest", "kselftest*.h")]
    members += [f"*/scripts/{name}" for name in
                ("checkpatch.pl", "spelling.txt", "const_structs.checkpatch")]
    members.append(f"*/{_SIW}")
    script = """dpkg-deb --fsys-tarfile "$0" | tar -xO --wildcards '*/linux-source-*.tar.xz' |
        xz -dT0 | tar -x --strip-components=1 --wildcards --no-wildcards-match-slash "$@" """

    def fill(folder: Path) -> None:
        run("bash", "-o", "pipefail", "-c", script, *apt.Archive().download(SOURCE_PACKAGE),
            *members, cwd=folder)

    return cache.entry(f"source-tools/{cache.digest(SOURCE_PACKAGE, *members)}",
                       "fetching the kselftest framework", fill)


def _siw_module() -> Path:
    """Soft-iWARP for Debian's 6.12, which comes without it."""
    kernel, source = get("6.12"), source_tools()

    def fill(folder: Path) -> None:
        shutil.copytree(source / _SIW, folder, dirs_exist_ok=True)
        run("make", "-C", kernel.folder / "build", f"M={folder}", "CONFIG_RDMA_SIW=m",
            "KCFLAGS=-g0", "modules")

    return cache.entry(f"modules/siw-{cache.digest(kernel.folder.name, source.name)}",
                       "compiling soft-iWARP", fill) / "siw.ko"


def extra_drivers(name: str, provider: str) -> list[Path]:
    """The modules that a kernel lacks for that provider."""
    if provider != "siw":
        return []
    if name == "6.12":
        return [_siw_module()]
    if not get(name).module_files(["siw"]):
        raise LabError(f"the kernel {name} has no module siw")
    return []
