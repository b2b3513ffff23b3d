#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# initramfs refresh|has-only-stock|stock-files RELEASE: looks after that kernel's images in /boot.
#
#   refresh         rebuilds each image that holds a transport module, after ours have changed
#   has-only-stock  prints each image that holds the kernel's own module and not ours
#   stock-files     prints the files of the kernel's own module, for the hooks that make an image
set -eu

release=${2:?usage: initramfs refresh|has-only-stock|stock-files RELEASE}
PATH=/usr/sbin:/usr/bin:/sbin:/bin

# Prints a line of "MAKER IMAGE" for each image.  Debian's dracut uses the name of initramfs-tools.
images() {
	for image in "/boot/initrd.img-$release" "/boot/initramfs-$release.img" "/boot/initrd-$release"; do
		[ -f "$image" ] || continue
		case $image:$(command -v mkinitramfs || true) in
		*/initrd.img-*:/*) echo "initramfs-tools $image" ;;
		*) echo "dracut $image" ;;
		esac
	done
}

# contents MAKER IMAGE
contents() {
	if [ "$1" = dracut ]; then lsinitrd "$2"; else lsinitramfs "$2"; fi
}

# rebuild MAKER IMAGE
rebuild() {
	depmod "$release" || return
	if [ "$1" = dracut ]; then
		dracut --force --quiet "$2" "$release"
	else
		update-initramfs -u -k "$release"
	fi
}

case $1 in
refresh)
	images | while read -r maker image; do
		contents "$maker" "$image" | grep -Eq '(rpc|xprt|svc)rdma\.ko' || continue
		rebuild "$maker" "$image" </dev/null ||
			echo "$image still has the old modules for NFS over RDMA: rebuild it." >&2
	done
	;;
has-only-stock)
	images | while read -r maker image; do
		contents "$maker" "$image" | awk -v image="$image" '
			/\/rpcrdma\.ko/ { stock = 1 }
			/\/nfsrdma_core\.ko/ { ours = 1 }
			END { if (stock && !ours) print image }'
	done
	;;
stock-files)
	find "/lib/modules/$release/" -name 'rpcrdma.ko*' \
		! -path '*/updates/rpcrdma.ko*' ! -path '*/updates/nfsrdma/*'
	;;
*)
	echo "usage: initramfs refresh|has-only-stock|stock-files RELEASE" >&2
	exit 2
	;;
esac
