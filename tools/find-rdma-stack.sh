#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Print the folder with the headers and Module.symvers of the RDMA stack that the kernel of KDIR
# will load, or nothing if that is the kernel's own.  On failure, print why.
#
# usage: find-rdma-stack.sh KDIR [ROOT]
set -eu
PATH=$PATH:/usr/sbin:/sbin

release=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$1/include/generated/utsrelease.h")
root=${2-}
modules=$root/lib/modules/$release
trees=$root/usr/src/ofa_kernel

offer() {
	if [ -f "$1/Module.symvers" ] && [ -f "$1/include/rdma/ib_verbs.h" ]; then
		echo "$1"
		exit 0
	fi
}

# The layouts of DOCA-OFED and MLNX_OFED, newest first.
offer_for_release() {
	offer "$trees-dkms/$(uname -m)/$1"
	offer "$trees/$(uname -m)/$1"
	offer "$trees/$1"
}

# Not modinfo: DKMS may have only just installed it, and not yet run depmod.
core=$(find "$modules/updates" "$modules/extra" "$modules/weak-updates" -name 'ib_core.ko*' \
	2>/dev/null | head -n 1)

if [ -z "$core" ]; then
	# Headers outlive their stack.  They count only on a machine that just builds for the kernel.
	[ -d "$modules/kernel" ] || offer_for_release "$release"
	exit 0
fi

offer_for_release "$release"
# RHEL and SLES link a module that was built for one kernel into others.
built_for=$(modinfo --field vermagic "$core" 2>/dev/null | cut -d ' ' -f 1)
[ -z "$built_for" ] || offer_for_release "$built_for"
# As a link, this is the tree of whichever kernel came last.
[ -L "$trees/default" ] || offer "$trees/default"

echo "$core replaces the kernel's RDMA stack, but $trees has no headers for it." \
	"Install them, or set RDMA_DIR to their folder, or to 'none' for the kernel's own"
exit 1
