// SPDX-License-Identifier: GPL-2.0
/* The client's sysctls, sunrpc.rdma_*. docs/reference/tunables.md describes them. */
#include <nfsrdma/sysctl.h>

#include "admin.h"

/* These sysctls do nothing, here or in the kernel's own module, but scripts set them. */
static u32 memreg_strategy = 5;
static u32 write_padding;
static int pad_optimize;

static struct ctl_table table[] = {
	NFSRDMA_SYSCTL("rdma_slot_table_entries", xprtrdma_settings.tunables.credits, CREDITS),
	NFSRDMA_SYSCTL("rdma_max_inline_read", xprtrdma_settings.tunables.recv_inline, INLINE),
	NFSRDMA_SYSCTL("rdma_max_inline_write", xprtrdma_settings.tunables.send_inline, INLINE),
	NFSRDMA_SYSCTL("rdma_max_inbound_read_requests", xprtrdma_settings.tunables.reads, READS),
	NFSRDMA_SYSCTL("rdma_max_mr_pages", xprtrdma_settings.tunables.mr_pages, MR_PAGES),
	NFSRDMA_SYSCTL("rdma_peer_timeout", xprtrdma_settings.tunables.peer_timeout, PEER_TIMEOUT),
	NFSRDMA_SYSCTL("rdma_connect_timeout", xprtrdma_settings.tunables.connect_timeout,
		       CONNECT_TIMEOUT),
	NFSRDMA_SYSCTL("rdma_slow_call_timeout", xprtrdma_settings.slow_call_timeout, SLOW_CALL),
	NFSRDMA_SYSCTL("rdma_pin_completions", xprtrdma_settings.pin_completions, PIN_COMPLETIONS),
	NFSRDMA_SYSCTL("rdma_poll_us", xprtrdma_settings.poll_us, POLL_US),
	NFSRDMA_SYSCTL("rdma_multipath", xprtrdma_settings.multipath, MULTIPATH),
	NFSRDMA_SYSCTL_INTERFACES("rdma_interfaces", xprtrdma_settings.interfaces),
	NFSRDMA_SYSCTL("rdma_path_timeout_ms", xprtrdma_settings.path_timeout_ms, PATH_TIMEOUT),
	NFSRDMA_SYSCTL("rdma_path_quarantine", xprtrdma_settings.quarantine, QUARANTINE),
	NFSRDMA_SYSCTL("rdma_traffic_class", xprtrdma_settings.traffic_class, TRAFFIC_CLASS),
	NFSRDMA_SYSCTL_RANGE("rdma_memreg_strategy", memreg_strategy, 0, 6),
	NFSRDMA_SYSCTL_RANGE("rdma_inline_write_padding", write_padding, 0, 4096),
	{
		.procname = "rdma_pad_optimize",
		.data = &pad_optimize,
		.maxlen = sizeof(pad_optimize),
		.mode = 0644,
		.proc_handler = proc_dointvec,
	},
	NFSRDMA_SYSCTL_END
};

struct ctl_table_header *xprtrdma_sysctl_register(void)
{
	return nfsrdma_register_sysctl("sunrpc", table);
}
