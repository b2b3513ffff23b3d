# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs the conformance peer.  It reads the kernel log and the status file of the
# modules that it tests, and needs nfsd, so in both roles it runs on the server.

# shellcheck source=selftests/lib_traffic.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib_traffic.sh"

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
		sleep "$running"
	done
	connects=$(xprt_stat connects "$BYSTANDER")
	umount "$BYSTANDER"
	assert_eq "the status of the bystander's I/O" "$status" 0
	assert_eq "the bystander's count of connects" "$connects" 1
}

# chosen_cases SUITE
chosen_cases() {
	local suite name

	while read -r suite name; do
		if [[ $suite == "$1" && "$suite $name" =~ $NFSRDMA_CASES ]]; then
			echo "$name"
		fi
	done <<<"$(conformance-peer list)"
}

# report_cases SUITE PORT|MOUNTPOINT CASE...: one result for each.
report_cases() {
	local output name

	output=$(on_server conformance-peer "$1" "$NFSRDMA_SERVER" "$EXPORT" "${@:2}" 2>&1) || :
	note "$output"
	for name in "${@:3}"; do
		if [[ $'\n'$output == *$'\n'"ok $name "* ]]; then
			ktap_test_pass "$1 $name"
		else
			ktap_test_fail "$1 $name"
		fi
	done
}

# report_suite SUITE PORT|MOUNTPOINT
report_suite() {
	local cases

	mapfile -t cases < <(chosen_cases "$1")
	((!${#cases[@]})) || report_cases "$1" "$2" "${cases[@]}"
}

# report_beside_bystander client|server SUITE PORT|MOUNTPOINT: report_suite, while
# that host has a well-behaved mount.
report_beside_bystander() {
	local pid status=0

	defer "on_$1" rm -f "$BYSTANDER.run"
	"on_$1" host_bystand &
	pid=$!
	wait_until 120 "on_$1" test -e "$BYSTANDER.run"
	report_suite "${@:2}"
	"on_$1" rm "$BYSTANDER.run"
	wait "$pid" || status=$?
	run_case "a mount beside the $2 sees no error" assert_eq "its status" "$status" 0
}

server_is_ours || skip "needs our modules on the server"
serve tmpfs
