#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# build-rpms.sh FOLDER: builds the two RPM packages and their source package there.
set -euo pipefail

out=$(realpath -m "${1:?usage: build-rpms.sh FOLDER}")
top=$out/rpmbuild
cd "$(dirname "$(realpath "$0")")/.."
name=nfsrdma-$(sed -n 's/^PACKAGE_VERSION=//p' dkms.conf)
options=()

if ! command -v rpmbuild >/dev/null; then
	echo "As root, run: dnf install rpm-build gcc make rdma-core-devel libmnl-devel" \
		"libmount-devel kmod-devel elfutils-devel libtirpc-devel" >&2
	exit 1
fi
# Where dpkg keeps the packages, rpm would find none of those that the build needs.
[[ ! -e /etc/debian_version ]] || options+=(--nodeps)

rm -rf "$top" "$out"/*.rpm
packaging/copy-sources.sh "$top/SOURCES/$name"
tar -czf "$top/SOURCES/$name.tar.gz" -C "$top/SOURCES" --owner=0 --group=0 "$name"
env -u MAKEFLAGS -u MAKELEVEL -u KDIR -u DESTDIR rpmbuild -ba "${options[@]}" \
	--define "_topdir $top" packaging/rpm/nfsrdma.spec
mv "$top"/RPMS/*/*.rpm "$top"/SRPMS/*.rpm "$out"
ls "$out"/*.rpm
