# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# After shim.sh: a lone host's Soft-RoCE as an mlx5 adapter, at about that one's costs.  The benchmark
# uses this too.  support/modules/offload/main.c describes the model.

OFFLOAD_COUNTERS=/sys/kernel/debug/rdma_offload
OFFLOAD_PARAMETERS=/sys/module/rdma_offload/parameters

# load_adapter_model [PARAMETER...]
# The offload comes second, so that the shim only lends it the identity and the limits.
load_adapter_model() {
	modprobe rdma_shim device=rxe0 srq=1
	shim_set profile mlx5-roce
	modprobe sunrpc
	modprobe rdma_offload device=rxe0 "$@"
}

unload_adapter_model() {
	wait_until 30 quietly_remove rdma_offload
	shim_set profile
	host_unload_shim
}

# offload_counter NAME
offload_counter() {
	sed -n "s/^$1=//p" "$OFFLOAD_COUNTERS"
}

# set_offload PARAMETER VALUE: until this scope ends.
set_offload() {
	set_file "$OFFLOAD_PARAMETERS/$1" "$2"
}

# Makes two hosts of six CPUs, until this scope ends.  The first node serves.  This shell, the
# client's interrupts and all unbound works have the second.
divide_host() {
	set_file /proc/fs/nfsd/pool_threads "$NFSD_THREADS 0"
	set_file /sys/devices/virtual/workqueue/cpumask 38
	set_offload server_cpus 0,3
	set_offload client_cpus 3,3
	quietly taskset --pid 38 "$BASHPID"
}
