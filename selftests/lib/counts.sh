# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# shim.sh, and what each host does for an RPC: verbs as rdma_shim counts them,
# and the rest by the kernel's trace histograms.  The benchmark uses this too.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "${BASH_SOURCE[0]}")/shim.sh"

COUNT_INSTANCE=$TRACE_INSTANCES/nfsrdma-counts
declare -A COUNT_KEYS=([sched/sched_wakeup]=comm [workqueue/workqueue_execute_start]=function.sym
	[kmem/kmalloc]=call_site.sym [kmem/kmem_cache_alloc]=call_site.sym)
# With a job's options and its name, this is a command for count_per_rpc.
# shellcheck disable=SC2034
ENDLESS_FIO=(fio --thread --time_based --runtime=600)
LOCK_FUNCTIONS=(_raw_spin_lock _raw_spin_lock_bh _raw_spin_lock_irq _raw_spin_lock_irqsave mutex_lock)
LOCK_PROBES=$TRACE_INSTANCES/../kprobe_events
SHARED_VARIABLES+=(COUNT_INSTANCE COUNT_KEYS)

# count_locks_too: until this scope ends, count_per_rpc also counts the locks that sunrpc and the
# transport take on this host, and among them those that are a module's global variables.
count_locks_too() {
	local name

	for name in "${LOCK_FUNCTIONS[@]}"; do
		echo "p:locks/lock_$name $name caller=\$stack0:u64 lock=\$arg1:u64" >>"$LOCK_PROBES"
		defer append_to "$LOCK_PROBES" "-:locks/lock_$name"
		COUNT_KEYS[locks/lock_$name]=caller.sym,lock.sym:size=65536
	done
}

append_to() {
	echo "$2" >>"$1"
}

# Bounce buffers would add allocations of their own.
host_load_counting_shim() {
	modprobe rdma_shim "device=${NFSRDMA_PROVIDER}0" bounce=0
}

host_pages_allocated() {
	awk '/^pgalloc_/ { pages += $2 } END { printf "%.0f\n", pages }' /proc/vmstat
}

# host_histograms pause|cont
host_histograms() {
	local event

	for event in "${!COUNT_KEYS[@]}"; do
		echo "hist:keys=${COUNT_KEYS[$event]}:$1" >>"$COUNT_INSTANCE/events/$event/trigger"
	done
}

# Prints the pages allocated so far.
host_start_counting() {
	mkdir "$COUNT_INSTANCE"
	host_histograms pause
	[[ ! -d $SHIM ]] || shim_set counters
	host_histograms cont
	host_pages_allocated
}

# host_stop_counting PAGES_AT_START: prints lines of COUNT KIND NAME [MODULE].
host_stop_counting() {
	local event

	host_histograms pause
	echo "$(($(host_pages_allocated) - $1)) pages all"
	[[ ! -d $SHIM ]] || sed -E 's/(.*)=(.*)/\2 verbs \1/' "$SHIM/counters"
	for event in "${!COUNT_KEYS[@]}"; do
		sed -En "s/^\{ \w+: (\[\w+\] )?(.*\S) *\} hitcount: *([0-9]+)/\3 ${event#*/} \2/p
			 s/^ *Dropped: ([1-9])/\1 dropped all/p" "$COUNT_INSTANCE/events/$event/hist"
	done
	host_forget_counts
}

host_forget_counts() {
	[[ ! -d $COUNT_INSTANCE ]] || rmdir "$COUNT_INSTANCE"
}

# per_rpc END RPCS: turns the lines of host_stop_counting into END_NAME=NUMBER words.
per_rpc() {
	awk -v end="$1" -v rpcs="$2" '
		BEGIN { sum["transport_allocations"] = sum["work_items"] = sum["nfsd_wakeups"] = 0 }
		$2 ~ /^lock_/ && $4 ~ /^\[(sunrpc|rpcrdma|xprtrdma|svcrdma|nfsrdma_core)\]/ {
			sum["locks"] += $1
			sum["global_locks"] += $NF ~ /^\[[a-z_]+\]$/ && $NF != $(NF - 1) ? $1 : 0
		}
		$2 == "dropped" { exit 1 }
		$2 == "pages" { sum["pages"] += $1 }
		$2 == "sched_wakeup" { sum["wakeups"] += $1 }
		$2 == "sched_wakeup" && $3 == "nfsd" { sum["nfsd_wakeups"] += $1 }
		# The work of a software device is what an adapter does in silicon.
		$2 ~ /^workqueue/ && $4 != "[rdma_rxe]" { sum["work_items"] += $1 }
		$2 ~ /^km/ { sum["allocations"] += $1 }
		$2 ~ /^km/ && $4 ~ /^\[(rpcrdma|xprtrdma|svcrdma|nfsrdma_core|ib_core)\]$/ {
			sum["transport_allocations"] += $1
		}
		$2 != "verbs" { next }
		$3 ~ /^(send|send_with_inv|rdma_write|rdma_read|reg_mr|local_inv|other_opcode)$/ {
			sum["work_requests"] += $1
		}
		$3 ~ /_completions$/ { sum["completions"] += $1 }
		$3 ~ /_doorbells$/ { sum["doorbells"] += $1 }
		$3 == "reg_mr" { sum["registrations"] += $1 }
		$3 == "local_inv" { sum["local_invalidations"] += $1 }
		END { for (name in sum) printf "%s_%s=%.2f ", end, name, sum[name] / rpcs }'
}

# read_rpcs_after SECONDS: sleeps, then sets RPCS to the NFS client's calls so far.
# It starts no process, as that would be counted too.
read_rpcs_after() {
	[[ -v SILENT_PIPE ]] || exec {SILENT_PIPE}<> <(:)
	read -rt "$1" -u "$SILENT_PIPE" || true
	{ read -r; read -r _ RPCS _; } </proc/net/rpc/nfs
}

# await_rpcs TOTAL
await_rpcs() {
	local deadline=$((SECONDS + 120))

	while read_rpcs_after 0.1 && ((RPCS < $1)); do
		if has_ended "$COUNTED_PID" || ((SECONDS > deadline)); then
			fail "the job did not make $1 RPCs"
		fi
	done
}

# start_counted RPCS COMMAND...: returns once that many RPCs have warmed it up.
start_counted() {
	read_rpcs_after 0
	"${@:2}" >/dev/null &
	COUNTED_PID=$!
	defer stop_counted
	await_rpcs $((RPCS + $1))
}

stop_counted() {
	[[ $COUNTED_PID ]] || return 0
	kill -KILL "$COUNTED_PID" 2>/dev/null || true
	wait "$COUNTED_PID" 2>/dev/null || true
	COUNTED_PID=
}

# pause_counted: returns once the RPCs in flight have ended, with RPCS set.
pause_counted() {
	local i

	kill -STOP "$COUNTED_PID"
	for ((i = 0; i < 600; i++)); do
		read_rpcs_after 0.1
		rpc_in_flight || return 0
	done
	fail "the RPCs of a stopped job did not end"
}

rpc_in_flight() {
	local tasks

	for tasks in /sys/kernel/debug/sunrpc/rpc_clnt/*/tasks; do
		! read -r 2>/dev/null <"$tasks" || return 0
	done
	return 1
}

# count_per_rpc RPCS COMMAND...: prints client_NAME= and server_NAME= words,
# averaged over at least that many RPCs of a warm load.
# The command is stopped at either edge, so every count covers the same RPCs.  With one
# host, the client's words cover both ends.  COUNT_DETAILS may name a file for
# the client's counts by function and thread.
count_per_rpc() (
	local first rpcs client server

	begin_scope
	start_counted $(($1 / 2)) "${@:2}"
	pause_counted
	first=$RPCS
	defer on_both host_forget_counts
	if two_hosts; then server=$(on_server host_start_counting); fi
	client=$(host_start_counting)
	kill -CONT "$COUNTED_PID"
	await_rpcs $((first + $1))
	pause_counted
	rpcs=$((RPCS - first))
	client=$(host_stop_counting "$client")
	stop_counted
	if two_hosts; then
		server=$(on_server host_stop_counting "$server")
		per_rpc server "$rpcs" <<<"$server"
	fi
	per_rpc client "$rpcs" <<<"$client"
	echo "rpcs=$rpcs"
	[[ ! -v COUNT_DETAILS ]] || printf '%s\n' "$rpcs rpcs all" "$client" >"$COUNT_DETAILS"
)
