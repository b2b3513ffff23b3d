#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Memory goes out to a swap file on the mount, and comes back intact.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

swap_out_and_in() {
	local file=$CLIENT_DIR/swap mebibytes written swapped

	mebibytes=$(by_effort 2 16)
	# A swap area that is over half full drops pages as it reads them.
	quietly on_server iocheck fill --size $((4 * mebibytes))M "$SERVER_DIR/swap"
	chmod 600 "$file"
	mkswap --quiet "$file"
	swapon --priority 32767 "$file"
	defer swapoff "$file"

	written=$(op_stat WRITE bytes_sent)
	swapped=$(result_field swapped_bytes "$(swapcheck "$mebibytes")")
	assert_op WRITE bytes_sent -ge $((written + swapped))
	assert_op READ bytes_received -ge "$swapped"
}

add_across "swap" swap_out_and_in tmpfs/4.2/default \
	full: tmpfs/3/default ext4/4.2/1024
run_cases
