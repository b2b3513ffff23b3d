# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# jobs.sh, shim.sh and realm.sh, for a host whose software device passes for one real adapter
# after another.  support/modules/shim/profiles.c has the facts.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"
# shellcheck source=selftests/lib/shim.sh
source "$HERE/lib/shim.sh"
# shellcheck source=selftests/lib/realm.sh
source "$HERE/lib/realm.sh"

need_soft_device
if two_hosts; then skip "needs a host that serves itself"; fi

# Soft-iWARP would send a bounce buffer by reference, and after its Send has completed.
if [[ $NFSRDMA_PROVIDER == siw ]]; then
	modprobe rdma_shim device=siw0
else
	host_load_shim "$NFSRDMA_CLIENT_MODULES"
fi
defer host_unload_shim
PROFILES=$(<"$SHIM/profile")

# as_adapter PROFILE COMMAND...: with nfsd running.  Any violation fails it, up to the teardown.
as_adapter() {
	shim_set profile "$1"
	defer shim_set profile
	shrink_devices "" ""
	start_nfsd
	CLIENT_DIR=$MNT/$KTAP_TESTNO
	SERVER_DIR=$EXPORT/$KTAP_TESTNO
	mkdir "$SERVER_DIR"
	defer rm -rf "$SERVER_DIR"
	"${@:2}"
}

# as_sharing_adapter PROFILE COMMAND...: with rdma_offload beneath, for shared receive queues.
as_sharing_adapter() {
	host_unload_shim
	defer host_load_shim "$NFSRDMA_CLIENT_MODULES"
	modprobe rdma_offload device=rxe0
	defer wait_until 30 quietly_remove rdma_offload
	modprobe rdma_shim device=rxe0 bounce=1 srq=1
	defer host_unload_shim
	as_adapter "$@"
}

# add_as RUNNER PROFILE,... NAME COMMAND...: a case for each profile that suits the device.
add_as() {
	local profile

	for profile in ${2//,/ }; do
		if grep -qx -- "$profile" <<<"$PROFILES"; then
			add_case "$profile: $3" "$1" "$profile" "${@:4}"
		fi
	done
}

add_on() { add_as as_adapter "$@"; }
add_sharing_on() { add_as as_sharing_adapter "$@"; }

# server_shares 0|1: whether all its connections share their Receives.
server_shares() {
	assert_eq "shared_receives" "$(status_field shared_receives conn role=server | sort -u)" "$1"
}

counter() {
	shim_value counters "$1"
}

# counter_exceeds NAME COUNT: suits wait_until.
counter_exceeds() {
	(($(counter "$1") > $2))
}
