#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# After "make install", the usual commands load our modules instead of stock,
# with no modprobe by hand, and sysctl.d's settings follow them in.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

# host_has_ours MODULE
host_has_ours() {
	[[ -d /sys/module/nfsrdma_core/holders/$1 ]] || fail "our $1 is not loaded"
	! stock_is_loaded || fail "stock is loaded"
}

host_listen_by_portlist() {
	host_start_nfsd_without_rdma
	echo rdma 20049 >/proc/fs/nfsd/portlist
}

# The daemons stay: some kernels serve NFSv4 only with nfsdcld.
host_listen_by_rpc_nfsd() {
	host_start_nfsd_without_rdma
	rpc.nfsd 0
	rpc.nfsd -G "$NFSD_LEASE" -L "$NFSD_LEASE" --rdma=20049 2
}

# plain_commands LISTEN MOUNT_OPTIONS HOST
plain_commands() {
	[[ $3 != '[]' ]] || skip "needs NFSRDMA_SERVER6"
	on_both host_unload_modules
	defer stop_nfsd
	on_server "$1"
	on_server host_end_grace
	if server_is_ours; then on_server host_has_ours svcrdma; fi

	mkdir -p "$MNT"
	mount -t nfs -o "$2" "$3:$EXPORT" "$MNT"
	defer unmount_nfs
	if client_is_ours; then host_has_ours xprtrdma; fi
	assert_eq "the file's content" "$(<"$MNT/file")" installed
	assert_number "RPCs sent over RDMA" "$(xprt_stat sends)" -gt 0
}

has_value() {
	[[ $(<"/proc/sys/sunrpc/$1") == "$2" ]]
}

sysctl_d_applies() {
	local settings=/run/sysctl.d/99-nfsrdma-selftest.conf

	start_udev
	host_unload_modules
	defer host_unload_modules
	defer udevadm settle
	mkdir -p "${settings%/*}"
	defer rm "$settings"
	printf '%s\n' "sunrpc.rdma_slot_table_entries = 37" "sunrpc/svc_rdma/max_requests = 41" \
		>"$settings"
	# By this name, scripts and nfs-utils load both roles.
	modprobe rpcrdma
	host_has_ours xprtrdma
	host_has_ours svcrdma
	wait_until 60 has_value rdma_slot_table_entries 37
	wait_until 60 has_value svc_rdma/max_requests 41
}

loaded_names() {
	lsmod | awk '$1 ~ /^((rpc|xprt|svc)rdma|nfsrdma_core)$/ { print $1 }' | sort | xargs
}

name_is_unused() {
	[[ $(</sys/module/rpcrdma/refcnt) == 0 ]]
}

# name_is_held: rmmod refuses it, and changes nothing.
name_is_held() {
	local before

	before=$(loaded_names)
	assert_fails name_is_unused
	assert_fails rmmod rpcrdma 2>/dev/null
	assert_eq "what is loaded" "$(loaded_names)" "$before"
}

# These are the commands of health checks, and of scripts that restart a driver.
the_name_works_as_stocks() {
	host_unload_modules
	assert_match "the file" "$(modinfo -F filename rpcrdma)" /updates/
	defer stop_nfsd
	on_server host_start_fresh_nfsd
	two_hosts || name_is_held
	mount_nfs vers=3,nolock
	lsmod | grep -q ^rpcrdma
	stop_nfsd
	name_is_held
	resume_nfsd
	unmount_nfs "$MNT"
	stop_nfsd
	wait_until "$NFSRDMA_UNLOAD_SECONDS" name_is_unused
	rmmod rpcrdma
	assert_eq "what is loaded" "$(loaded_names)" ""
}

# unloads_with COMMAND...
unloads_with() {
	host_unload_modules
	modprobe rpcrdma
	assert_eq "what is loaded" "$(loaded_names)" "nfsrdma_core rpcrdma svcrdma xprtrdma"
	"$@"
	assert_eq "what is left" "$(loaded_names)" ""
}

client_is_ours || server_is_ours || skip "neither end has our modules"
export_fs tmpfs
on_server write_to "$EXPORT/file" installed
add_case "a portlist write and mount -o rdma load our modules" \
	plain_commands host_listen_by_portlist rdma,port=20049 "$NFSRDMA_SERVER"
add_case "rpc.nfsd --rdma and proto=rdma6 load our modules" \
	plain_commands host_listen_by_rpc_nfsd proto=rdma6,port=20049 "[$NFSRDMA_SERVER6]"
if client_is_ours; then
	add_case "modprobe rpcrdma loads both roles, and sysctl.d applies" sysctl_d_applies
	add_case "lsmod, modinfo, refcnt and rmmod know the name rpcrdma" the_name_works_as_stocks
	add_case "modprobe -r rpcrdma unloads all" unloads_with modprobe -r rpcrdma
	add_case "rmmod of the other three unloads all" unloads_with rmmod xprtrdma svcrdma nfsrdma_core
fi
run_cases
