#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# build-debs.sh FOLDER: builds the two Debian packages there, from a copy of the
# sources, as dpkg wants debian/ at the top and writes all around it.
set -euo pipefail

out=$(realpath -m "${1:?usage: build-debs.sh FOLDER}")
tree=$out/source
cd "$(dirname "$(realpath "$0")")/.."

if ! command -v dpkg-checkbuilddeps >/dev/null || ! dpkg-checkbuilddeps packaging/debian/control; then
	echo "As root, run: apt-get install build-essential debhelper dh-dkms" \
		"libdw-dev libibverbs-dev libkmod-dev libmnl-dev libmount-dev librdmacm-dev" \
		"libtirpc-dev" >&2
	exit 1
fi

rm -rf "$out"/nfsrdma[-_]*
packaging/copy-sources.sh "$tree"
cd "$tree"
mv packaging/debian .
env -u MAKEFLAGS -u MAKELEVEL -u KDIR -u DESTDIR dpkg-buildpackage --build=binary --no-sign
ls "$out"/*.deb
