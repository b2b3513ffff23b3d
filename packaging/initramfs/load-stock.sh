#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# load-stock client|server, in an initramfs: the modprobe rules run this when nfsrdma cannot load.
#
# The exports are not known yet, and stock would ignore their option "secure".  So stock is loaded
# only for an NFS root, which shows in the NFS client being there.  Any other host decides once its
# root is mounted.
set -eu
exec </dev/null >/dev/null 2>/dev/kmsg

[ "$1" = client ] && [ -d /sys/module/nfs ] && [ ! -d /sys/module/rpcrdma ] || exit 0
/usr/lib/nfsrdma/insert-stock
echo "<4>nfsrdma: the modules are not in this initramfs, or cannot load;" \
	"the kernel's own rpcrdma is loaded instead" >&2
