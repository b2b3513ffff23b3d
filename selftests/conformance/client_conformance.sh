#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The client works with any server that the RFCs allow.  A broken reply costs only
# its own RPC or connection and one log line, and a key opens nothing but the
# bytes of one RPC, until that RPC ends.

# shellcheck source=selftests/lib/peer.sh
source "$(dirname "$0")/lib/peer.sh"
# shellcheck source=selftests/lib/gpu.sh
source "$HERE/lib/gpu.sh"

set_sysctl server rdma_slow_call_timeout 3
on_server mkdir -p "$MNT"
add_suite legal-replies "$MNT"
add_suite_beside_bystander server broken-replies "$MNT"
# The stand-in is loaded where the test runs, and the peer mounts on the server.
if ! two_hosts && [[ $NFSRDMA_PROVIDER == rxe ]]; then
	add_step put_devices_on_pci
	add_step use_gpus
	add_suite inline-replies "$MNT"
	add_case "the GPU's shadow pages are untouched" unload_gpus
fi
run_cases
