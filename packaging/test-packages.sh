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

# Of a list of paths, the files that both kinds of package must have, under the same names.
shipped() {
	sed -E 's|^\.?(/usr)?||; s/\.gz$//' |
		grep -Ev '/$|^/share/(doc|licenses|lintian)/|/\.build-id/' | sort
}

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

make -s -C "$out/clone" rpm
rpmlint --strict --config packaging/rpm/rpmlint.toml "$out"/clone/build/rpm/*.rpm
for name in dkms tools; do
	diff -u <(dpkg-deb --fsys-tarfile "$parcel/nfsrdma-$name"_*.deb | tar -t | shipped) \
		<(rpm -qp --qf '[%{FILEMODES:perms} %{FILENAMES}\n]' \
			"$out/clone/build/rpm/nfsrdma-$name"-[0-9]*.rpm | sed -n 's/^[-l][^ ]* //p' | shipped)
done
# The guest has no rpm, so it gets the DKMS package's files and scripts.
rpm=$(echo "$out"/clone/build/rpm/nfsrdma-dkms-*.rpm)
rpm2archive --nocompression - <"$rpm" >"$parcel/rpm.tar"
for script in posttrans preun; do
	rpm -qp --qf "%{$script}" "$rpm" >"$parcel/rpm-$script.sh"
done

make -s -C "$out/clone" check-selftests/kbuild EFFORT=full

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
