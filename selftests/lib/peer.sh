# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs the conformance peer.  It reads the kernel log and the status file of the
# modules that it tests, and needs nfsd, so in both roles it runs on the server.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "${BASH_SOURCE[0]}")/traffic.sh"

BYSTANDER=/mnt/nfsrdma-bystander
SHARED_VARIABLES+=(BYSTANDER XPRT_FIELDS)

# host_bystand: checked I/O on a mount of its own, until $BYSTANDER.run is removed.
host_bystand() {
	local rounds=0 running=1 connects status=0

	try_mount vers=3,nolock "$BYSTANDER"
	: >"$BYSTANDER.run"
	while ((!status && running && rounds++ < 3600)); do
		# The last round follows the last case.
		[[ -e $BYSTANDER.run ]] || running=0
		iocheck random --count 20 --depth 4 --size 128K --seed "$rounds" \
			"$BYSTANDER/bystander" >/dev/null || status=$?
		sleep $((2 * running))
	done
	connects=$(xprt_stat connects "$BYSTANDER")
	umount "$BYSTANDER"
	assert_eq "the status of the bystander's I/O" "$status" 0
	assert_eq "the bystander's count of connects" "$connects" 1
}

# run_suite SUITE PORT|MOUNTPOINT CASE...: sets PEER_OUTPUT.
run_suite() {
	PEER_OUTPUT=$(on_server conformance-peer "$1" "$NFSRDMA_SERVER" "$EXPORT" "${@:2}" 2>&1) || :
	note "$PEER_OUTPUT"
}

# report_peer_case "SUITE CASE"
report_peer_case() {
	if [[ $'\n'$PEER_OUTPUT == *$'\n'"ok ${1#* } "* ]]; then
		ktap_test_pass "$1"
	else
		ktap_test_fail "$1"
	fi
}

# add_suite SUITE PORT|MOUNTPOINT [CASE]: one run of the peer, and a case for each of its own,
# except the one named.
add_suite() {
	local suite name known='' cases=()

	while read -r suite name; do
		[[ $suite == "$1" && $name != "${3:-}" ]] || continue
		known=yes
		if is_chosen "$suite $name" "$suite" "$name"; then cases+=("$name"); fi
	done <<<"$(conformance-peer list)"
	[[ $known ]] || fail "the peer has no suite named $1"
	((!${#cases[@]})) || add_step run_suite "$1" "$2" "${cases[@]}"
	for name in "${cases[@]}"; do
		add_result report_peer_case "$1 $name"
	done
}

start_bystander() {
	defer "on_$1" rm -f "$BYSTANDER.run"
	"on_$1" host_bystand &
	BYSTANDER_PID=$!
	wait_until 120 "on_$1" test -e "$BYSTANDER.run"
}

stop_bystander() {
	"on_$1" rm "$BYSTANDER.run"
	BYSTANDER_STATUS=0
	wait "$BYSTANDER_PID" || BYSTANDER_STATUS=$?
}

bystander_saw_no_error() {
	assert_eq "its status" "$BYSTANDER_STATUS" 0
}

# add_suite_beside_bystander client|server SUITE PORT|MOUNTPOINT: add_suite, while
# that host has a well-behaved mount.
add_suite_beside_bystander() {
	add_step start_bystander "$1"
	add_suite "${@:2}"
	add_step stop_bystander "$1"
	add_case "a mount beside the $2 sees no error" bystander_saw_no_error
}

server_is_ours || skip "needs our modules on the server"
serve tmpfs
