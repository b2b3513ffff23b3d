#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# nfsd restarts under checked I/O, and the modules unload and load again.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

has_grown() {
	(($(wc -l <"$1") > $2))
}

# restart_under_io VERSION
restart_under_io() {
	local log=$TMP/$1.log restarts load i

	restarts=$(by_effort 2 5)
	serve tmpfs
	mount_nfs "vers=$1"
	quietly on_server iocheck fill --size 2M "$EXPORT/file"
	iocheck random --seconds 600 --depth 16 --filled --log "$log" --map "$TMP/map" \
		"$MNT/file" >/dev/null &
	load=$!
	defer eval "kill -9 $load 2>/dev/null || true"
	wait_until 30 test -s "$log"
	for ((i = 0; i < restarts; i++)); do
		restart_nfsd
		wait_until 120 has_grown "$log" $(($(wc -l <"$log") + 1))
	done
	kill "$load"
	wait "$load"
	quietly pipe_to_server iocheck verify --map /dev/stdin "$EXPORT/file" <"$TMP/map"
	assert_number "the count of connects" "$(xprt_stat connects)" -gt "$restarts"
}

# host_assert_gone: nothing that the modules registered outlives them.
host_assert_gone() {
	assert_eq "what the modules left" "$(shopt -s nullglob
		echo /sys/module/{xprtrdm[a],svcrdm[a],nfsrdma_cor[e]} /proc/net/nfsrdm[a] \
			/proc/sys/sunrpc/{rdma_*,svc_rdma/*})" ""
}

# In a scope of its own, so that nothing holds the modules afterwards.
serve_one_file() (
	begin_scope
	serve tmpfs
	mount_nfs vers=4.2
	quietly iocheck fill --size 1M --direct "$MNT/file"
	quietly iocheck verify --size 1M --direct "$MNT/file"
	if client_is_ours; then assert_fails rmmod xprtrdma 2>/dev/null; fi
	if server_is_ours; then on_server assert_fails rmmod svcrdma 2>/dev/null; fi
)

reload() {
	local i

	for ((i = 0; i < $(by_effort 1 5); i++)); do
		on_both host_unload_modules
		on_both host_assert_gone
		serve_one_file
	done
}

# host_loads_alone MODULE OTHER
host_loads_alone() {
	host_unload_modules
	modprobe "$1"
	[[ -d /sys/module/nfsrdma_core && ! -d /sys/module/$2 ]] ||
		fail "$1 should bring nfsrdma_core and not $2"
}

for version in $(by_effort "3 4.2" "3 4.0 4.1 4.2"); do
	add_case "NFS $version loses nothing when nfsd restarts" restart_under_io "$version"
done
add_case "the modules unload, load again and are held while in use" reload
if client_is_ours; then
	add_case "the client's module loads alone" host_loads_alone xprtrdma svcrdma
fi
if server_is_ours; then
	add_case "the server's module loads alone" on_server host_loads_alone svcrdma xprtrdma
fi
run_cases
