# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# jobs.sh, shim.sh and realm.sh, for a host whose software device passes for one real adapter
# after another.  support/modules/profiles.c has the facts.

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

# add_on PROFILE,... NAME COMMAND...: a case for each of those profiles that suits the device.
add_on() {
	local profile

	for profile in ${1//,/ }; do
		if grep -qx -- "$profile" <<<"$PROFILES"; then
			add_case "$profile: $2" as_adapter "$profile" "${@:3}"
		fi
	done
}

counter() {
	shim_value counters "$1"
}

# counter_exceeds NAME COUNT: suits wait_until.
counter_exceeds() {
	(($(counter "$1") > $2))
}
