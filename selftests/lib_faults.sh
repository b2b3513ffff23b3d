# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# lib_traffic.sh, and more for tests of faults: programs that may hang, checked
# I/O that runs across a fault, the faults themselves, and measured figures.
#
# These tests print each figure before they judge it, so a run against stock
# gives stock's figures even where it fails.  NFSRDMA_PATIENCE is the number of
# seconds after which they stop waiting for anything.

# shellcheck source=selftests/lib_traffic.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib_traffic.sh"

: "${NFSRDMA_PATIENCE:=60}" "${NFSRDMA_SEED:=1}"
JOBS=/run/nfsrdma-jobs
SHARED_VARIABLES+=(JOBS NFSRDMA_PATIENCE NFSRDMA_SEED)

# need_number VARIABLE...: each setting must be a positive number.
need_number() {
	local name

	for name; do
		[[ ${!name} =~ ^[1-9][0-9]{0,9}$ ]] ||
			fail "$name must be a positive number, not '${!name}'"
	done
}

need_number NFSRDMA_PATIENCE NFSRDMA_SEED
two_hosts || skip "needs a server apart from the client"
need_soft_device

# Figures

# The clock of iocheck's log.
epoch_ms() {
	echo $((${EPOCHREALTIME/./} / 1000))
}

sleep_ms() {
	local seconds

	printf -v seconds %d.%03d $(($1 / 1000)) $(($1 % 1000))
	sleep "$seconds"
}

# figure WHAT VALUE [LIMIT]: report a measurement, and fail if it is over the limit.
figure() {
	note "figure: $1: $2"
	(($# == 2)) || assert_number "$1" "$2" -le "$3"
}

patiently() {
	wait_until "$NFSRDMA_PATIENCE" "$@"
}

# Milliseconds that this host's processors have spent on anything.
host_busy_ms() {
	local user nice system irq softirq

	read -r _ user nice system _ _ irq softirq _ </proc/stat
	echo $(((user + nice + system + irq + softirq) * 10))
}

# host_memory_kib pages|slab: what the kernel holds once every shrinker has run.
# "pages" are those that belong to no file, process, slab or free list.
host_memory_kib() {
	sync
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/stat_refresh
	awk -v kind="$1" -v page="$(($(getconf PAGESIZE) / 1024))" '
		$1 == "MemTotal:" { kib["pages"] += $2 }
		$1 ~ /^(MemFree|Buffers|Cached|AnonPages|Slab):/ { kib["pages"] -= $2 }
		$1 == "count:" { kib["pages"] -= $2 * page }
		$1 == "SUnreclaim:" { kib["slab"] = $2 }
		END { print kib[kind] }' /proc/meminfo /proc/zoneinfo
}

# host_memory_returns pages|slab BEFORE SLACK: much is freed late, by RCU or a work item.
host_memory_returns() {
	local growth tries

	for ((tries = 0; tries < 10; tries++)); do
		growth=$(($(host_memory_kib "$1") - $2))
		((growth > $3)) || break
		sleep 1
	done
	figure "growth of $1 on the $HOSTNAME, KiB" "$growth" "$3"
}

# Jobs are programs that may never end, so nothing here calls "wait" for them.
# They are known by name, and any case or on_server function can ask after them.

host_start_job() {
	local job=$JOBS/$1

	[[ -d $JOBS ]] || mkdir "$JOBS"
	rm -f "$job".*
	: >"$job.log"
	(
		trap - ERR
		set +e
		"${@:2}" &
		echo $! >"$job.pid"
		wait $!
		echo "$? $((${EPOCHREALTIME/./} / 1000))" >"$job.end"
	) </dev/null >"$job.out" 2>&1 &
	JOB_STARTED=$(epoch_ms)
	patiently test -s "$job.pid"
}

# start_job NAME PROGRAM [ARGUMENT...]: until this scope ends.  Sets JOB_STARTED.
start_job() {
	host_start_job "$@"
	defer kill_job "$1"
}

job_has_ended() {
	[[ -s $JOBS/$1.end ]]
}

job_output() {
	echo "$(<"$JOBS/$1.out")"
}

signal_job() {
	job_has_ended "$1" || kill "-$2" "$(<"$JOBS/$1.pid")" 2>/dev/null || true
}

kill_job() {
	signal_job "$1" KILL
	patiently job_has_ended "$1"
}

# job_status NAME: waits for it.
job_status() {
	local status

	patiently job_has_ended "$1"
	read -r status _ <"$JOBS/$1.end"
	echo "$status"
}

job_succeeds() {
	local status

	status=$(job_status "$1")
	((status == 0)) || fail "$1 ended with status $status: $(job_output "$1")"
}

assert_job_runs() {
	! job_has_ended "$1" || fail "$1 has ended: $(job_output "$1")"
}

# time_job NAME WHAT SINCE LIMIT: the milliseconds from SINCE to its end, as a figure.
time_job() {
	local end

	(patiently job_has_ended "$1") 2>/dev/null ||
		fail "figure: $2, ms: over $(($(epoch_ms) - $3))"
	read -r _ end <"$JOBS/$1.end"
	figure "$2, ms" $((end - $3)) "$4"
}

# Checked I/O, as a job.  The file has the job's name.

# host_start_io NAME DIR IOCHECK_OPTION...: the file must have been filled.
host_start_io() {
	host_start_job "$1" iocheck random --seed "$NFSRDMA_SEED" --seconds 9999999 --filled \
		--log "$JOBS/$1.log" --map "$JOBS/$1.map" "${@:3}" "$2/$1"
	io_advances "$1"
}

# host_fill SIZE NAME...
host_fill() {
	local name

	for name in "${@:2}"; do
		quietly iocheck fill --seed "$NFSRDMA_SEED" --size "$1" "$EXPORT/$name"
	done
}

# start_io NAME DIR IOCHECK_OPTION...: on a mount of $EXPORT, until stop_io.
start_io() {
	on_server host_fill 2M "$1"
	defer kill_job "$1"
	host_start_io "$@"
}

# while_paused "NAME..." COMMAND...: under emulation, busy I/O slows all else down.
while_paused() {
	local name

	for name in $1; do signal_job "$name" STOP; done
	"${@:2}"
	for name in $1; do signal_job "$name" CONT; done
}

# io_completed_after NAME MS
io_completed_after() {
	local last

	assert_job_runs "$1"
	last=$(tail -n 1 "$JOBS/$1.log")
	[[ $last ]] && ((${last% *} / 1000 > $2))
}

# io_advances NAME...: waits until each completes one more I/O.
io_advances() {
	local now name

	now=$(epoch_ms)
	for name; do
		patiently io_completed_after "$name" "$now"
	done
}

# resumed_after NAME MS: waits, and prints how long after MS the next I/O completed.
resumed_after() {
	patiently io_completed_after "$1" "$2"
	awk -v since="$2" '$1 / 1000 > since { printf "%d\n", $1 / 1000 - since; exit }' \
		"$JOBS/$1.log"
}

# longest_stall NAME MS: the longest time without a completion, from MS until now.
longest_stall() {
	awk -v last="$2" -v now="$(epoch_ms)" '
		function reach(time) { if (time - last > most) most = time - last; last = time }
		$1 / 1000 > last { reach($1 / 1000) }
		END { reach(now); printf "%d\n", most }' "$JOBS/$1.log"
}

# stop_io NAME...: fails unless each ran until now, and read and wrote every byte right.
stop_io() {
	local name

	for name; do
		assert_job_runs "$name"
		signal_job "$name" TERM
	done
	for name; do
		job_succeeds "$name"
		quietly pipe_to_server iocheck verify --map /dev/stdin "$EXPORT/$name" \
			<"$JOBS/$name.map"
	done
}

# Faults.  Each is undone by its partner, or at the latest when the scope ends.

host_restore_device() {
	[[ -e /sys/class/infiniband/${NFSRDMA_PROVIDER}0 ]] || host_add_device
}

# remove_device client|server
remove_device() {
	defer restore_device "$1"
	"on_$1" host_remove_device
}

restore_device() {
	"on_$1" host_restore_device
}

# Soft-RoCE fails a queue pair for good if the interface refuses one of its packets,
# even the queue pair that carries every handshake.  An interface does that while its
# qdisc is replaced, and when that is full.  So one roomy netem stays for the whole test.

# host_netem [NETEM_ARGUMENT...]: with none, the link is sound again.
host_netem() {
	tc qdisc replace dev "$NFSRDMA_NETDEV" root handle 1: netem limit 1000000 "$@"
}

on_both host_netem
defer on_both host_mend_link

# silence client|server...: whatever that end sends is lost.
silence() {
	local end

	for end; do
		defer unsilence "$end"
		"on_$end" host_netem loss 100%
	done
}

unsilence() {
	local end

	for end; do
		"on_$end" host_netem
	done
}

# hide_server: as if no host had its address.
hide_server() {
	silence server
	defer forget_neighbours
	forget_neighbours
}

forget_neighbours() {
	ip neighbour flush dev "$NFSRDMA_NETDEV"
}

# stall_exports: nfsd can look up no export, so it defers or drops every Call.
stall_exports() {
	defer resume_exports
	on_server host_stall_exports
}

host_stall_exports() {
	kill -STOP "$(pidof rpc.mountd)"
	exportfs -f
}

resume_exports() {
	on_server host_resume_exports
}

host_resume_exports() {
	kill -CONT "$(pidof rpc.mountd)"
}

# force_disconnect: the client closes each of its connections.
force_disconnect() {
	local address

	for address in /sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma/dstaddr; do
		# The transport of a finished mount may go at any moment.
		{ echo "$NFSRDMA_SERVER" >"$address"; } 2>/dev/null || [[ ! -e $address ]]
	done
}

# hasten_timeouts SECONDS: at quick effort, our ends give up on a peer that soon.
hasten_timeouts() {
	! full_effort || return 0
	if client_is_ours; then set_sysctl client rdma_peer_timeout "$1"; fi
	if server_is_ours; then set_sysctl server svc_rdma.peer_timeout "$1"; fi
}

# What the ends say and hold

# says_why client|server REGEX: since mark_logs, that end has named its peer and a cause.
says_why() {
	local peer=$NFSRDMA_SERVER

	[[ $1 == client ]] || peer=$NFSRDMA_CLIENT
	("on_$1" wait_until 15 logged "^nfsrdma: .*$peer:[0-9]+.*($2)") 2>/dev/null ||
		fail "the $1 did not log '$2', only:"$'\n'"$("on_$1" log_since_mark | tail)"
}

# host_holds_no KIND...: no cm_id, qp, cq, mr or pd belongs to a transport.  A queue pair
# bears the name of the connection manager, which made it.
host_holds_no() {
	local held

	held=$(printf 'resource show %s\n' "$@" | rdma -b -) || fail "rdma resource failed"
	[[ ! $held =~ comm\ \[(nfsrdma_core|xprtrdma|svcrdma|rpcrdma|rdma_cm)\] ]]
}

# start_mount OPTIONS: as the job "mount".  It has no parent that a kill would miss.
start_mount() {
	mkdir -p "$MNT"
	defer unmount_nfs
	start_job mount mount.nfs "$NFSRDMA_SERVER:$EXPORT" "$MNT" -o "proto=rdma,port=$PORT,$1"
}
