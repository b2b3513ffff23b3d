#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each NFS version mounts over RDMA, by IPv4 and by IPv6, and moves a file.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

# round_trip OPTIONS ADDRESS
round_trip() {
	mount_nfs "$1" "$MNT" "$2:$EXPORT"
	head -c 300001 /dev/urandom >"$TMP/file"
	cp "$TMP/file" "$MNT/file"
	pipe_to_server cmp - "$EXPORT/file" <"$TMP/file"
	dd if="$MNT/file" iflag=direct bs=1M status=none | cmp - "$TMP/file"
	rm "$MNT/file"
	assert_number "RPCs sent over RDMA" "$(xprt_stat sends)" -gt 0
}

over_ipv6() {
	[[ $NFSRDMA_SERVER6 ]] || skip "needs NFSRDMA_SERVER6"
	round_trip "vers=$1,proto=rdma6" "[$NFSRDMA_SERVER6]"
	if client_is_ours; then
		has_record conn role=client "peer=[$NFSRDMA_SERVER6]:$PORT" ||
			fail "no connection goes to $NFSRDMA_SERVER6"
	fi
}

serve tmpfs
for version in 3 4.0 4.1 4.2; do
	add_case "NFS $version over IPv4" round_trip "vers=$version" "$NFSRDMA_SERVER"
done
for version in $(by_effort 4.2 "3 4.2"); do
	add_case "NFS $version over IPv6" over_ipv6 "$version"
done
run_cases
