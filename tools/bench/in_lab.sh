#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# One contender's turn, on the lab's client guest, beside the kselftests.
# Usage: in_lab.sh MEASURE [LOAD...].  Records go to /out/records.txt.
# runs.py sets the BENCH_* variables.

# shellcheck source=selftests/lib/counts.sh
source "$(dirname "$0")/lib/counts.sh" >/dev/null
# shellcheck source=selftests/lib/offload.sh
source "$HERE/lib/offload.sh"
# shellcheck source=tools/bench/lib_load.sh
source "$HERE/lib_load.sh"
# shellcheck source=tools/bench/lib_big_host.sh
source "$HERE/lib_big_host.sh"
EXPORT_OPTIONS=
# shellcheck source=selftests/lib/realm.sh
source "$HERE/lib/realm.sh"
set -o pipefail

SOURCE=$NFSRDMA_SERVER:$EXPORT
PROTO=$BENCH_PROTO
FIRST_PORT=$PORT
[[ $PROTO == rdma ]] || FIRST_PORT=2049
FILE_MIB=16
FILE_SIZE=$((FILE_MIB << 20))
MOUNTS=$TMP/mounts
MEMORY_CONNECTIONS=32
XFS=$EXPORT-xfs
NO_SPLICE=/sys/kernel/debug/nfsd/disable-splice-read
SHARED_VARIABLES+=(XFS PROTO FIRST_PORT FILE_SIZE DATA_FILE LISTED_FILES EXPORT_OPTIONS)

record() {
	echo "$*" | tee -a /out/records.txt
}

# host_listen_on PORTS: nfsd has the first.
host_listen_on() {
	local i

	# With few threads, the default is under 256.
	[[ ! -e /proc/fs/nfsd/max_connections ]] || echo 65536 >/proc/fs/nfsd/max_connections
	for ((i = 1; i < $1; i++)); do
		echo "$PROTO $((FIRST_PORT + i))" >/proc/fs/nfsd/portlist
	done
}

# host_serve PORTS
host_serve() {
	host_export tmpfs "$EXPORT" "${EXPORT_OPTIONS#,}"
	make_files "$EXPORT"
	host_start_fresh_nfsd
	host_listen_on "$1"
}

# host_is_running ours|stock: a figure under the wrong name would be worse than none.
host_is_running() {
	if [[ $1 == stock ]]; then stock_is_loaded; else [[ -d /sys/module/nfsrdma_core ]]; fi ||
		fail "$HOSTNAME has not loaded $1"
}

# A lone guest counts instructions, so it needs no emulated adapter, and should have
# the CRC-32 that a real host would: rxe checksums every packet.  The newest kernel has
# that built in.
make_quiet_device() {
	! modinfo crc32-pclmul &>/dev/null || modprobe crc32-pclmul
	modprobe dummy
	ip -batch - <<-EOF
		address flush dev eth0
		link set eth0 down
		link add bench0 mtu 9000 up type dummy
		address add $NFSRDMA_SERVER/24 dev bench0
	EOF
	rdma link add rxe0 type rxe netdev bench0
}

# export_xfs DEVICE
export_xfs() {
	mkfs.xfs -q -K -m crc=1,reflink=0 "$1"
	mkdir "$XFS"
	mount "$1" "$XFS"
	make_files "$XFS"
	exportfs -o rw,insecure,no_root_squash,no_subtree_check,fsid=7 "*:$XFS"
}

# Sets SOURCE, for the load that parse_load saw.
choose_export() {
	SOURCE=$NFSRDMA_SERVER:$EXPORT
	[[ $BUFFERS != huge ]] || echo 16 >/proc/sys/vm/nr_hugepages
	[[ $BUFFERS != unspliced && ! -e $NO_SPLICE ]] ||
		on_server write_to "$NO_SPLICE" "$([[ $BUFFERS == unspliced ]] && echo 1 || echo 0)"
	[[ $BUFFERS == buffered ]] || return 0
	# A guest that counts instructions must never wait, so the disk is in its memory.
	on_server modprobe brd rd_nr=1 rd_size=$((320 << 10))
	on_server test -d "$XFS" || on_server export_xfs /dev/ram0
	SOURCE=$NFSRDMA_SERVER:$XFS
}

# The guests are thrown away, so nothing is undone.
set_up() {
	local setting end load ports=3

	for load; do
		parse_load "$load"
		ports=$((CONNECTIONS > ports * NCONNECT ? CONNECTIONS / NCONNECT : ports))
	done
	for setting in $BENCH_SYSCTLS; do
		if [[ $setting == svc_rdma.* ]]; then end=server; else end=client; fi
		quietly "on_$end" host_sysctl "${setting%%=*}" "${setting#*=}"
	done
	[[ $* == *krb5* ]] || EXPORT_OPTIONS=
	on_server host_serve "$ports"
	[[ $* != *krb5* ]] || start_realm
	modprobe xprtrdma
	host_is_running "$NFSRDMA_CLIENT_MODULES"
	on_server host_is_running "$NFSRDMA_SERVER_MODULES"
	mkdir "$MOUNTS"
	defer unmount_all
}

# Large I/Os are few, so they are counted for longer.
measured_ms() {
	if two_hosts || ((BYTES < 1 << 20)); then echo "$BENCH_MS"; else echo $((4 * BENCH_MS)); fi
}

# speed KIND LOAD...
speed() {
	local load line options=(-n "$BENCH_CONTENDER" -P "$PROTO" -s "$FILE_MIB")

	[[ ! -e $OFFLOAD_COUNTERS ]] || options+=(-c "$OFFLOAD_COUNTERS")
	set_up "${@:2}"
	[[ $1 != lone ]] || { divide_host && BENCH_MS=$((BENCH_MS / 3)); }
	for load in "${@:2}"; do
		parse_load "$load"
		choose_export
		# What a lone RPC costs depends on the CPUs that a new mount's interrupts come to.
		for _ in $(seq "$([[ $1 == lone ]] && echo 3 || echo 1)"); do
			line=$(bash load.sh "${options[@]}" -t "$(measured_ms)" -w $((BENCH_MS / 2)) \
				"$SOURCE" "$load")
			record "$1 ${line#speed }"
		done
		[[ $1 != lone ]] || record "wake-ups contender=$BENCH_CONTENDER load=$load $(wake_ups "$load")"
	done
}

# raw_verbs KIND LOAD...: as in NFS, the server pushes what is read and pulls what is written.
raw_verbs() {
	local load figures port=18515 address=$NFSRDMA_CLIENT
	local -A verb=([read]=write [write]=read)

	for load in "${@:2}"; do
		parse_load "$load"
		port=$((port + 1))
		rawverbs serve "$address" "$port" "$BYTES" &
		figures=$(on_server rawverbs "${verb[${PATTERN#rand}]}" "$address" "$port" "$BYTES" \
			"$DEPTH" "$BENCH_MS")
		wait $!
		record "$1 contender=$BENCH_CONTENDER load=$load $figures"
	done
}

# Sets LOAD to a command that runs the load which parse_load saw, until it is killed.
set_load_command() {
	LOAD=(rpcloop "$PATTERN" "$MOUNTS/0" 600000)
	((BYTES)) || return 0
	set_fio_options
	LOAD=("${ENDLESS_FIO[@]}" "${FIO[@]}" --name=job)
}

counts() {
	local load figures

	[[ $PROTO != rdma ]] || on_both host_load_counting_shim
	set_up "$@"
	for load; do
		parse_load "$load"
		mount_for_load
		warm_connections
		set_load_command
		figures=$(count_per_rpc $((BYTES >= 1 << 20 ? 64 : 1000)) "${LOAD[@]}")
		check_mounts
		record "counts contender=$BENCH_CONTENDER load=$load $figures"
		unmount_all
	done
}

# Prints the KiB that are neither free, on a processor's free list, nor a file's or process's.
# The details stay with the run's logs, under the name given.
host_kernel_kib() {
	cat /proc/meminfo /proc/slabinfo /proc/vmallocinfo >"/out/$HOSTNAME-memory-$1.txt"
	awk '$1 == "MemTotal:" { kib += $2 }
	     $1 ~ /^(MemFree|Cached|Buffers|AnonPages):$/ { kib -= $2 }
	     $1 == "count:" { kib -= 4 * $2 }
	     END { print kib }' /proc/meminfo /proc/zoneinfo
}

# memory_since STATE CLIENT_KIB SERVER_KIB
memory_since() {
	local client server

	client=$(host_kernel_kib "$1")
	server=$(on_server host_kernel_kib "$1")
	record "memory contender=$BENCH_CONTENDER load=$1" \
		"client_kib=$(((client - $2) / MEMORY_CONNECTIONS))" \
		"server_kib=$(((server - $3) / MEMORY_CONNECTIONS))"
}

# No cache is dropped, as that would run shrinkers, which an idle host does not.
memory() {
	local before suffix=c$MEMORY_CONNECTIONS

	set_up
	# A first connection stays, and pays for whatever is not per connection.
	mkdir "$TMP/first"
	parse_load randread-4k-q1
	MOUNTS=$TMP/first mount_for_load
	defer umount "$TMP/first/0"
	MOUNTS=$TMP/first exercise randread-4k-q1 16
	sleep 3
	before=("$(host_kernel_kib before)" "$(on_server host_kernel_kib before)")

	parse_load "randread-4k-q1-$suffix"
	FIRST_PORT=$((FIRST_PORT + 1)) mount_for_load
	open_connections
	check_mounts
	sleep 3
	memory_since idle "${before[@]}"
	sleep 7
	memory_since settled "${before[@]}"

	exercise "randwrite-4k-q1024-$suffix" 4096
	exercise "randread-64k-q512-$suffix" 1024
	exercise "randwrite-1m-q32-$suffix" 64
	memory_since burst "${before[@]}"
	sleep 45
	memory_since rested "${before[@]}"
}

# Prints the instructions that COMMAND takes, which here are nanoseconds.
instructions_of() {
	local start=${EPOCHREALTIME/./}

	"$@" >/dev/null || note "status $? from: $*"
	echo $(((${EPOCHREALTIME/./} - start) * 1000))
}

all_are_established() {
	(($(grep -c '^conn .* role=server state=established ' /proc/net/nfsrdma) >= CONNECTIONS))
}

# crowd LOAD...: each with more connections than the last, which stay.
crowd() {
	local load empty earlier=0 figures start

	set_up "$@"
	cd "$TMP" || return
	ln -s "$OFFLOAD_COUNTERS" counters
	empty=$(host_kernel_kib before)
	for load; do
		parse_load "$load"
		ALREADY_MOUNTED=$earlier mount_for_load
		earlier=$CONNECTIONS
		open_connections
		sleep 8
		figures="kib=$(($(host_kernel_kib "$load") - empty))"
		figures+=" status=$(instructions_of nfsrdma status)"
		figures+=" top=$(instructions_of nfsrdma top --count 1 --interval 0.001)"
		figures+=" metrics=$(instructions_of nfsrdma metrics)"
		if [[ $load == "$1" || $load == "${!#}" ]]; then
			warm_connections
			figures+=" $(measure_load "$BENCH_MS" $((5 * BENCH_MS)))"
		fi
		record "crowd contender=$BENCH_CONTENDER load=$load connections=$CONNECTIONS $figures"
	done

	host_stop_nfsd
	start=$SECONDS
	host_start_nfsd
	host_listen_on $((CONNECTIONS / NCONNECT))
	open_connections
	all_are_established || fail "not all connections are back after a restart of nfsd"
	record "crowd contender=$BENCH_CONTENDER load=$load restart_s=$((SECONDS - start))"
}

# commands mounts-COUNT...: each with more mounts than the last.  A mount to an address of its own
# has its own transport, and comes from that address, so the server has as many clients.  An
# adapter has room for only 250 addresses, so further mounts go to further ports.
commands() {
	local load made=0 address figures

	set_up "randread-4k-q1-c$((4 * NCONNECT))"
	for load; do
		[[ $load =~ ^mounts-([1-9][0-9]{0,2}|1000)$ ]] || die "'$load' is not mounts-COUNT"
		for (( ; made < ${load#*-}; made++)); do
			address=198.19.0.$((made % 250 + 1))
			((made >= 250)) || ip address add "$address/32" dev bench0
			mkdir "$MOUNTS/$made"
			figures="mount=$(instructions_of mount -t nfsrdma -o \
				"vers=3,nolock,noresvport,proto=rdma,port=$((FIRST_PORT + made / 250))" \
				"$address:$EXPORT" "$MOUNTS/$made")"
			[[ $(stat -fc %T "$MOUNTS/$made") == nfs ]] || fail "mount $made has failed"
		done
		figures+=" status=$(instructions_of nfsrdma status)"
		figures+=" json=$(instructions_of nfsrdma status --json)"
		figures+=" top=$(instructions_of nfsrdma top --count 1 --interval 0.001)"
		figures+=" metrics=$(instructions_of nfsrdma metrics)"
		figures+=" path=$(instructions_of nfsrdma path)"
		figures+=" doctor=$(instructions_of nfsrdma doctor)"
		record "commands contender=$BENCH_CONTENDER load=$load $figures"
	done
}

# Samples the load that is mounted.
sample() {
	start_counted 32 "${LOAD[@]}"
	# The period is a prime, so that samples do not fall in step with the load.
	perf record --quiet --all-cpus --event cpu-clock --count 100003 --no-buildid \
		--no-bpf-event --output "$TMP/perf.data" -- sleep "$(measured_ms)e-3"
	stop_counted
}

prepare_load() {
	parse_load "$1"
	choose_export
	mount_for_load
	warm_connections
	set_load_command
}

profile() {
	set_up "$1"
	(($(nproc) == 1)) || divide_host
	prepare_load "$1"
	COUNT_DETAILS=/out/events.txt quietly count_per_rpc $((BYTES >= 1 << 20 ? 32 : 1000)) "${LOAD[@]}"
	sample
	# perf itself takes one module for another where their code is interleaved.
	perf script --input "$TMP/perf.data" --fields ip >/out/samples.txt
	cp /proc/kallsyms /out/kallsyms.txt
}

# locks LOAD...
locks() {
	local load figures

	set_up "$@"
	count_locks_too
	for load; do
		prepare_load "$load"
		figures=$(COUNT_DETAILS=/out/locks-$load.txt count_per_rpc 1000 "${LOAD[@]}")
		record "locks contender=$BENCH_CONTENDER load=$load $figures"
		unmount_all
	done
}

two_hosts || make_quiet_device
[[ $BENCH_DEVICE != adapter ]] ||
	load_adapter_model "time_stages=$([[ $1 == serial ]] && echo 1 || echo 0)"
case $1 in
instructions | unzeroed | lone | serial | soft-roce | speed)
	if [[ $PROTO == verbs ]]; then raw_verbs "$@"; else speed "$@"; fi
	;;
clock | commands | counts | crowd | locks | memory | profile | saturation)
	"$@"
	;;
*)
	fail "no measure '$1'"
	;;
esac
