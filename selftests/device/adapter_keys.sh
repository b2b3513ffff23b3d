#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# On the model of mlx5, no RPC takes more registrations or local invalidations than with
# stock, counted over both ends.  Run on stock, this checks the figures that it compares with.

# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/lib/profiles.sh"

# The kind of RPC, its size, and stock's REG_MRs and LOCAL_INVs for it.
STOCK="
sys	read	4K	1	0
sys	read	64K	1	0
sys	read	1M	9	9
sys	write	4K	1	0
sys	write	64K	2	1
sys	write	1M	18	18
sys	list	24K	1	0
krb5i	read	4K	1	0
krb5i	read	64K	1	0
krb5i	read	1M	9	9
krb5i	write	4K	1	0
krb5i	write	64K	2	1
krb5i	write	1M	18	18"
REPEATS=4

# one_rpc KIND SIZE: the file is open as descriptor 9.
one_rpc() {
	case $1 in
	read) dd if=/dev/fd/9 of=/dev/null "bs=$2" count=1 iflag=direct status=none ;;
	write) dd if=/dev/zero of=/dev/fd/9 "bs=$2" count=1 oflag=direct conv=notrunc status=none ;;
	list)
		mkdir "$SERVER_DIR/listing/$RANDOM$RANDOM"
		quietly ls -f "$CLIENT_DIR/listing"
		;;
	esac
}

# compare WHAT OURS STOCK'S
compare() {
	if client_is_ours; then
		assert_number "$1" "$2" -le "$3"
	else
		assert_eq "$1" "$2" "$3"
	fi
}

count_keys() {
	local flavour kind size registrations invalidations i

	mount_nfs "vers=3,nolock,noacl,sec=$1"
	quietly iocheck fill --size 1M "$SERVER_DIR/data"
	mkdir -p "$SERVER_DIR"/listing/{1..100}
	while read -r flavour kind size registrations invalidations; do
		[[ $flavour == "$1" ]] || continue
		one_rpc "$kind" "$size"
		shim_set counters
		for ((i = 0; i < REPEATS; i++)); do one_rpc "$kind" "$size"; done
		note "$1 $kind $size: $(counter reg_mr) and $(counter local_inv) in $REPEATS RPCs"
		compare "the REG_MRs" "$(counter reg_mr)" $((REPEATS * registrations))
		compare "the LOCAL_INVs" "$(counter local_inv)" $((REPEATS * invalidations))
	done <<<"$STOCK" 9<>"$CLIENT_DIR/data"
}

start_realm
export_fs tmpfs "$EXPORT" "$EXPORT_OPTIONS"
add_on mlx5-roce "READ, WRITE and READDIR take no more keys than with stock" count_keys sys
add_on mlx5-roce "nor do they under krb5i" count_keys krb5i
run_cases
