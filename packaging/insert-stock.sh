#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Loads the kernel's own rpcrdma, or a vendor's.  modprobe cannot do that, since our rules redirect
# the name, and our own rpcrdma.ko takes its place in modules.dep.
set -eu

# These are what it needs, and they get their options from modprobe.d.
/sbin/modprobe --all sunrpc rdma_cm
cd "/lib/modules/$(uname -r)"
# A vendor's module comes first, since the kernel's does not load on a vendor's RDMA stack.
for file in updates/dkms/rpcrdma.ko* extra/rpcrdma.ko* extra/*/rpcrdma.ko* \
	weak-updates/*/rpcrdma.ko* kernel/net/sunrpc/xprtrdma/rpcrdma.ko*; do
	if [ -f "$file" ] && /sbin/insmod "$file"; then exit 0; fi
done
exit 1
