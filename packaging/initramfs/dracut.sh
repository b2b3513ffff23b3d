#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154 # dracut sets the variables
#
# dracut's module-setup.sh.  An image that may load the transport gets our modules and their rules,
# and the kernel's own module for when ours cannot load.

has_transport() {
	dracut_module_included rdma || dracut_module_included nfs ||
		[[ "$drivers $add_drivers $force_drivers" =~ (rpc|xprt|svc)rdma ]]
}

installkernel() {
	local file

	has_transport || return 0
	hostonly='' instmods sunrpc rdma_cm nfsrdma_core xprtrdma svcrdma nfsrdma-name
	for file in $(/usr/lib/nfsrdma/initramfs stock-files "$kernel"); do
		inst_simple "$file"
	done
}

install() {
	has_transport || return 0
	inst_multiple uname /sbin/insmod /usr/lib/nfsrdma/insert-stock
	inst_script /usr/lib/nfsrdma/load-stock-early /usr/lib/nfsrdma/load-stock
	# DKMS puts the rules there, and only an image for this host alone gets that folder.
	inst_multiple -o /etc/modprobe.d/nfsrdma.conf
}
