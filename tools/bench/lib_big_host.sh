# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Part of in_lab.sh: the measures that need a guest with six CPUs in two NUMA nodes.  Its clock
# counts the instructions of all CPUs together, and leaps over the time in which all are idle.
#
# A load of "clock" is JOB-ROUND_TRIPus, then perhaps -vVERSION, -raKIB of readahead and -cNCONNECT.
# What it does not name is left to the defaults, which for ours include the mount helper's.
#	tree		unpacks, lists and removes 2,000 small files
#	cat, cp		reads or copies a large file
#	stream		reads it 128 KiB at a time, whereas cat takes the size of an RPC
#	readers		64 programs read a file each
#	mmap		touches random pages of a large file
#	busy, paused	one stat after another while every client CPU is busy, without and with pauses
#
# A load of "saturation" is one of these, perhaps with -cCONNECTIONS:
#	threads		reads from a disk of 2 ms, so that nfsd's 16 threads are the limit
#	srq		keeps 16 small reads in flight on each connection

CLIENT_CPUS=(3 4 5)
LARGE_MIB=128
SPARSE_GIB=64
READERS=64
TREE_FILES=2000

# wake_ups LOAD: prints wakeups=NUMBER, for each RPC.  Counting them would add instructions.
wake_ups() {
	local figures

	prepare_load "$1"
	# shellcheck disable=SC2153 # prepare_load sets LOAD.
	figures=$(COUNT_DETAILS=/out/events-$1.txt count_per_rpc 1000 "${LOAD[@]}")
	unmount_all
	echo "wakeups=$(result_field client_wakeups "$figures")"
}

# The jobs of "clock" work in the current folder, and print "ios=UNITS iops=UNITS_PER_SECOND".

# timed UNITS COMMAND...
timed() {
	local start=${EPOCHREALTIME/./}

	"${@:2}" >/dev/null
	awk -v units="$1" -v us=$((${EPOCHREALTIME/./} - start)) \
		'BEGIN { printf "ios=%d iops=%.3f\n", units, 1e6 * units / us }'
}

unpack_list_remove() {
	tar -xf "$TMP/tree.tar"
	ls -lR tree
	rm -r tree
}

read_in_parallel() {
	printf '%s\n' part.* | xargs -P "$READERS" -n 1 cat
}

copy_and_sync() {
	cp --reflink=never large copy
	sync copy
}

# beside_busy_cpus COMMAND...
beside_busy_cpus() (
	local cpu

	begin_scope
	for cpu in "${CLIENT_CPUS[@]}"; do
		taskset --cpu-list "$cpu" rpcloop compute . 600000 &
		defer kill $!
	done
	"$@"
)

job_tree() { timed "$TREE_FILES" unpack_list_remove; }
job_cat() { timed "$LARGE_MIB" cat large; }
job_stream() { timed "$LARGE_MIB" dd if=large bs=128k status=none; }
job_cp() { timed "$LARGE_MIB" copy_and_sync; }
job_readers() { timed $((READERS * 4)) read_in_parallel; }
job_mmap() { (cd sparse && rpcloop mmap . 3000); }
job_busy() { beside_busy_cpus rpcloop stat . 150; }
job_paused() { beside_busy_cpus rpcloop stat . 200 1000; }

make_job_files() {
	local i

	dd if=/dev/zero "of=$EXPORT/large" bs=1M count="$LARGE_MIB" status=none
	head -c $((READERS * 4))M /dev/zero | (cd "$EXPORT" && split -d -b 4M - part.)
	mkdir "$EXPORT/sparse" "$TMP/tree"
	truncate -s "${SPARSE_GIB}G" "$EXPORT/sparse/$DATA_FILE"
	for ((i = 0; i < TREE_FILES; i += 100)); do
		mkdir "$TMP/tree/$i"
		head -c 300000 /dev/zero | (cd "$TMP/tree/$i" && split -d -b 3000)
	done
	tar -C "$TMP" -cf "$TMP/tree.tar" tree
}

# mount_as_a_user DIR OPTIONS: ours has its mount helper, and udev applies its rules.
mount_as_a_user() {
	local type=nfs options=rdma,port=$PORT$2

	[[ $NFSRDMA_CLIENT_MODULES != ours ]] || type=nfsrdma
	mount -t "$type" -o "$options" "$SOURCE" "$1"
	udevadm settle
}

# clock LOAD...
clock() {
	local load job readahead figures dir=$MOUNTS/0

	set_up
	divide_host
	make_job_files
	start_udev
	mkdir "$dir"
	cd "$TMP" || return
	for load; do
		[[ $load =~ ^([a-z]+)-([0-9]+)us(-v([0-9.]+))?(-ra([0-9]+))?(-c([0-9]+))?$ ]] ||
			die "'$load' is no load of this measure; one is cat-20us"
		job=job_${BASH_REMATCH[1]} readahead=${BASH_REMATCH[6]}
		echo $((BASH_REMATCH[2] * 1000)) >"$OFFLOAD_PARAMETERS/round_trip_ns"
		mount_as_a_user "$dir" \
			"${BASH_REMATCH[4]:+,vers=${BASH_REMATCH[4]}}${BASH_REMATCH[8]:+,nconnect=${BASH_REMATCH[8]}}"
		[[ ! $readahead ]] ||
			echo "$readahead" >"/sys/class/bdi/$(mountpoint -d "$dir")/read_ahead_kb"
		# Each connection is made on its first use.
		quietly rpcloop stat "$dir" 20
		cat /proc/stat "$OFFLOAD_COUNTERS" >job.prerun.txt
		figures=$(cd "$dir" && "$job")
		cat /proc/stat "$OFFLOAD_COUNTERS" >job.postrun.txt
		figures+=$(growth "$(result_field ios "$figures")")
		figures+=" readahead_kib=$(<"/sys/class/bdi/$(mountpoint -d "$dir")/read_ahead_kb")"
		record "clock contender=$BENCH_CONTENDER load=$load $figures"
		unmount_all
		rm -f "$EXPORT/copy"
	done
}

# Prints how many times each of nfsd's pools has had a request.
pool_counts() {
	awk '!/^#/ { print $2 }' /proc/fs/nfsd/pool_stats
}

export_slow_disk() {
	modprobe null_blk gb=1 memory_backed=1 irqmode=2 completion_nsec=2000000 hw_queue_depth=256
	export_xfs /dev/nullb0
	echo 2 >/sys/kernel/debug/nfsd/io_cache_read
}

# saturation LOAD...: both ends have all CPUs, and vector N interrupts CPU N.
saturation() {
	local load connections before figures

	NFSD_THREADS=16
	set_up randread-4k-q1-c64
	echo 0,6 | quietly tee "$OFFLOAD_PARAMETERS"/{server,client}_cpus
	cd "$TMP" || return
	ln -s "$OFFLOAD_COUNTERS" counters
	for load; do
		[[ $load =~ ^(threads|srq)(-c([0-9]+))?$ ]] || die "'$load' is no load of this measure"
		connections=${BASH_REMATCH[3]:-8}
		SOURCE=$NFSRDMA_SERVER:$EXPORT
		if [[ $load == threads* ]]; then
			[[ -d $XFS ]] || export_slow_disk
			SOURCE=$NFSRDMA_SERVER:$XFS
			parse_load "randread-4k-q64-c$connections"
		else
			parse_load "randread-4k-q$((16 * connections))-c$connections"
		fi
		mount_for_load
		warm_connections
		before=$(pool_counts)
		figures=$(measure_load "$BENCH_MS" $((5 * BENCH_MS)))
		figures+=" $(paste <(echo "$before") <(pool_counts) | awk '
			{ all += $2 - $1; if (NR == 1 || $2 - $1 < least) least = $2 - $1 }
			END { printf "least_pool=%.3f\n", least / all }')"
		record "saturation contender=$BENCH_CONTENDER load=$load $figures"
		unmount_all
	done
}
