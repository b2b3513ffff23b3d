# SPDX-License-Identifier: GPL-2.0
"""Debian packages: installed for host tools, only downloaded for the rest."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from . import cache
from .host import LAB, LabError, read_list, run, say, step

SUITE = "bookworm"
NEXT_SUITE = "trixie"


def install_host_tools(purpose: str) -> None:
    """Install what packages/PURPOSE.txt names and this machine lacks."""
    wanted = read_list(LAB / "packages" / f"{purpose}.txt")
    if not shutil.which("dpkg-query"):
        raise LabError(f"the lab needs Debian 12 with: {' '.join(wanted)}")
    states = run("dpkg-query", "-Wf", "${Package} ${db:Status-Status}\n").splitlines()
    missing = [name for name in wanted if f"{name} installed" not in states]
    if not missing:
        return
    advice = f"as root, run: apt-get install {' '.join(missing)}"
    sudo = ["sudo"] if os.geteuid() else []
    say(f"installing on this machine: {' '.join(missing)}")
    if sudo and not (shutil.which("sudo") and subprocess.call(["sudo", "true"]) == 0):
        raise LabError(f"cannot install packages; {advice}")
    apt_get = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive",
               "apt-get", "-o", "DPkg::Lock::Timeout=300"]
    try:
        # "apt-get update" fails, rather than waits, while another one runs.
        with cache.locked(cache.CACHE / "host-apt"), step("running apt-get"):
            run(*apt_get, "update")
            run(*apt_get, "install", "-y", "--no-install-recommends", *missing)
    except LabError as error:
        raise LabError(f"{error}\n{advice}") from error


def host_sources() -> list[str]:
    """This machine's Debian mirrors, as sources.list lines."""
    lines = run("apt-get", "indextargets", "--no-release-info", "--format",
                "deb $(REPO_URI) $(RELEASE) $(COMPONENT)", "Created-By: Packages")
    ours = re.compile(rf"deb \S+ {SUITE}(-updates|-security)? main")
    sources = sorted(set(filter(ours.fullmatch, lines.splitlines())))
    if not sources:
        raise LabError(f"apt has no source for Debian {SUITE} main")
    return sources


def next_release_sources() -> list[str]:
    """The next Debian release and its backports, from this machine's mirror."""
    for _, mirror, suite, _ in map(str.split, host_sources()):
        if suite == SUITE:
            return [f"deb {mirror} {NEXT_SUITE}{part} main" for part in ("", "-backports")]
    raise LabError(f"apt has only updates for Debian {SUITE}, and no mirror of the release")


def host_settings() -> str:
    """This machine's proxies and other download settings, in apt.conf form."""
    return run("apt-config", "dump", "--no-empty", "Acquire::http", "Acquire::https",
               "Acquire::Check-Valid-Until", "Acquire::Check-Date")


class Archive:
    """A fresh package index of our own, which needs no root to update."""

    def __init__(self, sources: list[str] | None = None, architecture: str = "") -> None:
        text = "\n".join(sources or host_sources()) + "\n"
        state = cache.CACHE / "apt" / cache.digest(text + architecture)
        self._options = [
            f"-oDir::Etc::SourceList={state}/sources.list", "-oDir::Etc::SourceParts=-",
            f"-oDir::State::Lists={state}/lists", f"-oDir::Cache={state}",
            "-oDir::Cache::pkgcache=pkgcache.bin", "-oDebug::NoLocking=1"]
        if architecture:
            self._options += [f"-oAPT::Architecture={architecture}",
                              f"-oAPT::Architectures={architecture}",
                              "-oDir::State::status=/dev/null"]
        with cache.locked(state):
            (state / "lists/partial").mkdir(parents=True, exist_ok=True)
            (state / "sources.list").write_text(text)
            run("apt-get", *self._options, "update")

    def names(self, prefix: str) -> list[str]:
        return run("apt-cache", *self._options, "pkgnames", prefix).split()

    def field(self, package: str, name: str) -> str:
        record = run("apt-cache", *self._options, "show", "--no-all-versions", package)
        found = re.search(rf"^{name}: (.*)", record, re.MULTILINE)
        return found[1] if found else ""

    def dependencies(self, package: str, prefix: str | tuple[str, ...]) -> list[str]:
        """The direct dependencies of a package whose names start with prefix."""
        names = (d.split()[0] for d in self.field(package, "Depends").split(",") if d)
        return [name for name in names if name.startswith(prefix)]

    def missing_from(self, dpkg_status: Path, packages: list[str]) -> list[str]:
        """What a system in that state needs in order to have the packages."""
        plan = run("apt-get", *self._options, f"-oDir::State::status={dpkg_status}",
                   "install", "--simulate", "--no-install-recommends", *packages)
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def download(self, *packages: str) -> list[Path]:
        folder = cache.CACHE / "debs"
        with cache.locked(folder):
            folder.mkdir(exist_ok=True)
            # In a folder that already holds a file, apt would not name it.
            listing = run("apt-get", *self._options, "download", "--print-uris",
                          *packages, cwd=LAB)
            run("apt-get", *self._options, "download", *packages, cwd=folder)
        return [folder / line.split()[1] for line in listing.splitlines()]

    def download_with_dependencies(self, packages: list[str]) -> list[Path]:
        return self.download(*self.missing_from(Path(os.devnull), packages))
