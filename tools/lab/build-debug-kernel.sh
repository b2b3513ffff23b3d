#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Build the lab's debug kernel from Debian's source package, and leave in DEST
# what every cached kernel has: vmlinux, lib/modules/RELEASE and build (a KDIR).
set -euo pipefail

if (($# != 3)); then
	echo "usage: $0 LINUX_SOURCE_DEB CONFIG_FRAGMENT DEST" >&2
	exit 2
fi
deb=$1 fragment=$(realpath "$2") dest=$(realpath -m "$3")
source=$dest/source

mkdir -p "$source"
dpkg-deb --fsys-tarfile "$deb" |
	tar -xO --wildcards './usr/src/linux-source-*.tar.xz' |
	xz -dT0 | tar -x -C "$source" --strip-components=1
cd "$source"

# siw's socket callbacks take this lock with softirqs on.  lockdep reports that if a
# TCP listener closes on a waiting connection, and then checks nothing any more.
sed -Ei 's/\b(read_(un)?lock)(\(&sk->sk_callback_lock\))/\1_bh\3/' drivers/infiniband/sw/siw/*.c

make KCONFIG_ALLCONFIG="$fragment" allnoconfig
# Kconfig drops an option with an unmet dependency without a word.
if grep '^CONFIG_' "$fragment" | grep -vxFf .config >&2; then
	echo "$0: the options above did not take effect" >&2
	exit 1
fi

make -j"$(nproc)" vmlinux modules
make INSTALL_MOD_PATH="$dest" modules_install
cp vmlinux "$dest/vmlinux"
make run-command KBUILD_RUN_COMMAND="scripts/package/install-extmod-build $dest/build"
cp .config "$dest/build/"
rm -f "$dest"/lib/modules/*/build
cd "$dest"
rm -rf "$source"
