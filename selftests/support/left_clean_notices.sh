#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The checks that end every run can fail.  A mount that is still there holds the
# modules and their RDMA resources, as a leak would.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

# A real warning would fail this run too, so dmesg is a stand-in.
cat >"$TMP/dmesg" <<-'END'
	#!/bin/sh
	echo "[    9.000000] BUG: KASAN: slab-use-after-free in example+0x10/0x20"
END
chmod +x "$TMP/dmesg"

serve tmpfs
mount_nfs vers=3
STATUS=0
REPORT=$(PATH=$TMP:$PATH NFSRDMA_UNLOAD_SECONDS=0 "$HERE/left_clean.sh" 2>&1) || STATUS=$?

# reports REASON CASE
reports() {
	assert_eq "its exit status" "$STATUS" "$KSFT_FAIL"
	assert_match "its report" "$REPORT" "$1.*not ok [0-9]+ $2"
}

for end in client $(if two_hosts; then echo server; fi); do
	add_case "a module in use on the $end" \
		reports "no 'host_try_unload' within" "$end: the modules unload"
	add_case "an RDMA resource on the $end" \
		reports "left behind: .* comm \[" "$end: no RDMA resource is left"
done
add_case "a kernel warning" reports "has complained" "client: the kernel log has no warning"
run_cases
