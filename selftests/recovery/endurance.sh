#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Many disconnects, many connections and many mounts wear nothing out.
# "make endurance" runs this with larger counts.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

: "${NFSRDMA_DISCONNECTS:=$(by_effort 10 100)}" "${NFSRDMA_CONNECTIONS:=$(by_effort 32 256)}"
: "${NFSRDMA_MOUNTS:=$(by_effort 10 200)}"
NCONNECT=16
# Linux 6.1 allows 20 connections for each thread.
NFSD_THREADS=16
SLACK_KIB=2048

# Forced disconnects

# Sets CONNECTS to those of all RDMA transports.  This runs often, so it forks nothing.
count_connects() {
	local rest pattern='xprt:[[:space:]]+rdma [0-9]+ [0-9]+ ([0-9]+)(.*)'

	read -r -d '' rest </proc/self/mountstats || true
	CONNECTS=0
	while [[ $rest =~ $pattern ]]; do
		CONNECTS=$((CONNECTS + BASH_REMATCH[1]))
		rest=${BASH_REMATCH[2]}
	done
}

has_connected() {
	count_connects
	((CONNECTS >= $1))
}

# Each round closes both connections, at a random moment after they are back.
forced_disconnects() {
	local first

	mount_nfs vers=3,nolock "$MNT-3"
	mount_nfs vers=4.2
	start_io v3 "$MNT-3" --depth 8 --max "$(by_speed 24K 256K)"
	while_paused v3 start_io v4 "$MNT" --depth 8 --max "$(by_speed 24K 256K)"
	RANDOM=$NFSRDMA_SEED
	count_connects
	first=$CONNECTS
	while ((CONNECTS - first < NFSRDMA_DISCONNECTS)); do
		force_disconnect
		patiently has_connected $((CONNECTS + 2))
		sleep_ms $((RANDOM % 100))
	done
	figure "reconnects" $((CONNECTS - first))
	stop_io v3 v4
	note "NFS 3: $(job_output v3)"$'\n'"NFS 4.2: $(job_output v4)"
}

# Many connections

# Mounts share their connections unless their ports differ.
host_add_listeners() {
	local i

	for ((i = 1; i <= $1; i++)); do
		echo "rdma $((PORT + i))" >/proc/fs/nfsd/portlist
	done
}

# connections_with_replies COUNT: how many, apart from that of $MNT, have had that many.
connections_with_replies() {
	awk -v least="$1" -v other="$MNT" '
		$1 == "device" { dir = $5 }
		$1 == "xprt:" && $2 == "rdma" && dir != other && $9 >= least { count++ }
		END { print count + 0 }' /proc/self/mountstats
}

all_have_replies() {
	(($(connections_with_replies "$1") == $2))
}

# A mount makes its further connections on first use, so they come in one burst.
many_connections() {
	local mounts=$(((NFSRDMA_CONNECTIONS + NCONNECT - 1) / NCONNECT)) names=() i since

	on_server host_add_listeners "$mounts"
	for ((i = 1; i <= mounts; i++)); do
		mount_nfs "vers=3,nolock,nconnect=$NCONNECT,port=$((PORT + i))" "$MNT-$i"
		names+=("crowd$i")
	done
	on_server host_fill 1M "${names[@]}"
	mount_nfs vers=3,nolock
	exec 9>"$TMP/gate"
	flock 9
	for ((i = 1; i <= mounts; i++)); do
		start_job "crowd$i" flock --shared --no-fork "$TMP/gate" \
			iocheck random --seed "$NFSRDMA_SEED" --seconds 9999 --filled \
			--depth "$NCONNECT" --max 16K --map "$JOBS/crowd$i.map" "$MNT-$i/crowd$i"
	done
	start_io working "$MNT" --depth 1 --max 4K
	since=$(epoch_ms)
	flock --unlock 9
	wait_until $((3 * NFSRDMA_PATIENCE)) all_have_replies 5 $((mounts * NCONNECT))
	figure "until $((mounts * NCONNECT)) connections have 5 replies each, ms" \
		$(($(epoch_ms) - since))
	figure "longest delay of the working client, ms" "$(longest_stall working "$since")"
	assert_eq "the working client's count of connects" "$(xprt_stat connects)" 1
	stop_io working "${names[@]}"
}

# Many mounts

# Without mount.nfs, which takes longer to start than the kernel takes to mount.
mount_cycles() {
	local where=proto=rdma,port=$PORT,addr=$NFSRDMA_SERVER,clientaddr=$NFSRDMA_CLIENT i line

	for ((i = 0; i < $1; i++)); do
		mount -i -t nfs -o "vers=4.$((1 + i % 2)),$where" "$NFSRDMA_SERVER:$EXPORT" "$MNT"
		read -r line <"$MNT/cycled"
		assert_eq "the file's first line" "$line" 1
		umount -i "$MNT"
	done
	on_both patiently host_holds_no qp cq mr pd
}

mounts_leave_no_memory() {
	local end kind
	local -A before

	mkdir -p "$MNT"
	defer unmount_nfs
	# Large enough to need a Write chunk.
	seq 10000 | pipe_to_server dd of="$EXPORT/cycled" status=none
	mount_cycles "$(by_effort 2 20)"
	for end in client server; do
		for kind in pages slab; do
			before[$end$kind]=$("on_$end" host_memory_kib "$kind")
		done
	done
	mount_cycles "$NFSRDMA_MOUNTS"
	for end in client server; do
		for kind in pages slab; do
			"on_$end" host_memory_returns "$kind" "${before[$end$kind]}" "$SLACK_KIB"
		done
	done
}

need_number NFSRDMA_DISCONNECTS NFSRDMA_CONNECTIONS NFSRDMA_MOUNTS
serve tmpfs
add_case "$NFSRDMA_DISCONNECTS forced disconnects lose no byte" forced_disconnects
# KASAN keeps what was freed in quarantine, and such a kernel has kmemleak instead.
if [[ ! -e /sys/kernel/debug/kmemleak ]]; then
	add_case "$NFSRDMA_MOUNTS mounts leave memory where it was" mounts_leave_no_memory
fi
add_case "$NFSRDMA_CONNECTIONS connections in a burst all work, and push out no other" \
	many_connections
run_cases
