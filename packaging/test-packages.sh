#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# test-packages.sh FOLDER: builds the packages from a fresh clone of HEAD and lints
# them, then runs test-in-guest.sh in a guest that has only the kernel's own module.
#
# An emulated guest would take most of an hour to compile, so DKMS there is handed
# what this machine compiled from the same files, unless COMPILE=guest is set.
set -euo pipefail

KERNEL=6.12
GUEST_SECONDS=7200

out=$(realpath -m "${1:?usage: test-packages.sh FOLDER}")
parcel=$out/parcel
cd "$(dirname "$(realpath "$0")")/.."
unset MAKEFLAGS MAKELEVEL
export KCFLAGS=-g0
tools/lab/lab tools deb
headers=$(realpath "$(tools/lab/lab path $KERNEL)")

rm -rf "$out/clone" "$out/unpacked" "$parcel"
git clone --quiet . "$out/clone"
mkdir -p "$parcel"/{clone,headers}
git -C "$out/clone" archive HEAD | tar -x -C "$parcel/clone"

make -s -C "$out/clone" deb
lintian --fail-on error,warning,info --display-info "$out"/clone/build/deb/*.changes
cp "$out"/clone/build/deb/nfsrdma-{dkms,tools}_*.deb "$parcel"

make -s -C "$out/clone" -j"$(nproc)" install KDIR="$headers" DESTDIR="$parcel/make-install"
if [[ ${COMPILE-} != guest ]]; then
	dpkg-deb --extract "$parcel"/nfsrdma-dkms_*.deb "$out/unpacked"
	source=$(echo "$out"/unpacked/usr/src/nfsrdma-*)
	make -s -C "$headers" -j"$(nproc)" M="$source"
	mkdir -p "$parcel"/compiled/{package,clone}
	(cd "$source" && cp --parents ./*/*.ko "$parcel/compiled/package")
	(cd "$out/clone/build/${headers##*/linux-headers-}" &&
		cp --parents ./*/*.ko "$parcel/compiled/clone")
fi
ln -s "$headers" "${headers%-*}-common" "$parcel/headers"

tools/lab/lab run --client $KERNEL:stock --server none --provider none \
	--timeout $GUEST_SECONDS --copy "$parcel" packaging/test-in-guest.sh
