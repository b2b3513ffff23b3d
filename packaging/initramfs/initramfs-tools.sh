#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154 # mkinitramfs sets the variables
#
# A hook of initramfs-tools.  An image that loads the transport gets our modules, and the kernel's
# own module for when ours cannot load.  mkinitramfs copies the rules for modprobe by itself.
set -e

[ "$1" != prereqs ] || exit 0
grep -Eqs '^(rpc|xprt|svc)rdma' "$DESTDIR/conf/modules" || exit 0
# shellcheck disable=SC1091
. /usr/share/initramfs-tools/hook-functions

# The core is named because its install rule hides it from the list of what the roles need.
manual_add_modules sunrpc rdma_cm nfsrdma_core xprtrdma svcrdma nfsrdma-name
for file in $(/usr/lib/nfsrdma/initramfs stock-files "$version"); do
	# The status is 1 if the image has that file already.
	copy_file module "$file" || [ $? = 1 ]
done
copy_exec /sbin/insmod
copy_file script /usr/lib/nfsrdma/insert-stock
copy_file script /usr/lib/nfsrdma/load-stock-early /usr/lib/nfsrdma/load-stock
