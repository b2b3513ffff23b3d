// SPDX-License-Identifier: GPL-2.0
/* The server's sysctls, sunrpc.svc_rdma.*. docs/reference/tunables.md describes them. */
#include <linux/highmem.h>

#include <nfsrdma/sysctl.h>

#include "admin.h"
#include "svcrdma.h"

/* Each counter had this sum when it was last reset. */
static unsigned long stat_bases[STAT_COUNT];
/*
 * This backs the counters that scripts read, and that the kernel's own module also leaves at zero.
 */
static u32 always_zero;

/* Reads or resets one of the rdma_stat_* counters. Writing any value resets it. */
static int stat_handler(NFSRDMA_SYSCTL_CONST struct ctl_table *table, int write, void *buffer,
			size_t *length, loff_t *position)
{
	unsigned long *base = table->data, sum = 0;
	struct ctl_table view = { .data = &sum, .maxlen = sizeof(sum) };
	int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu(svcrdma_stats[base - stat_bases], cpu);
	if (write) {
		WRITE_ONCE(*base, sum);
		return 0;
	}
	sum -= READ_ONCE(*base);
	return proc_doulongvec_minmax(&view, write, buffer, length, position);
}

#define STAT(name, stat) {			\
	.procname = "rdma_stat_" name,		\
	.data = &stat_bases[stat],		\
	.maxlen = sizeof(unsigned long),	\
	.mode = 0644,				\
	.proc_handler = stat_handler,		\
}

#define ZERO_STAT(name)	NFSRDMA_SYSCTL_RANGE("rdma_stat_" name, always_zero, 0, 0)

static struct ctl_table table[] = {
	NFSRDMA_SYSCTL("max_requests", svcrdma_settings.tunables.credits, CREDITS),
	NFSRDMA_SYSCTL("max_req_size", svcrdma_settings.tunables.recv_inline, INLINE),
	NFSRDMA_SYSCTL("max_outbound_read_requests", svcrdma_settings.tunables.reads, READS),
	NFSRDMA_SYSCTL("spare_receives", svcrdma_settings.tunables.spare, SPARE),
	NFSRDMA_SYSCTL("shared_receives", svcrdma_settings.tunables.sharing, SHARING),
	NFSRDMA_SYSCTL("max_bulk_kb", svcrdma_settings.bulk_kb, BULK_KB),
	NFSRDMA_SYSCTL("max_host_bulk_kb", svcrdma_settings.host_bulk_kb, HOST_BULK_KB),
	NFSRDMA_SYSCTL("peer_timeout", svcrdma_settings.tunables.peer_timeout, PEER_TIMEOUT),
	NFSRDMA_SYSCTL("accept_timeout", svcrdma_settings.tunables.connect_timeout,
		       CONNECT_TIMEOUT),
	NFSRDMA_SYSCTL("poll_us", svcrdma_settings.poll_us, POLL_US),
	NFSRDMA_SYSCTL("multipath", svcrdma_settings.multipath, MULTIPATH),
	NFSRDMA_SYSCTL("trunk_timeout", svcrdma_settings.trunk_timeout, TRUNK_TIMEOUT),
	NFSRDMA_SYSCTL_INTERFACES("interfaces", svcrdma_settings.interfaces),
	NFSRDMA_SYSCTL("traffic_class", svcrdma_settings.traffic_class, TRAFFIC_CLASS),
	STAT("read", STAT_READS),
	STAT("write", STAT_WRITES),
	STAT("recv", STAT_RECEIVES),
	STAT("sq_starve", STAT_SQ_STARVES),
	ZERO_STAT("rq_starve"),
	ZERO_STAT("rq_poll"),
	ZERO_STAT("rq_prod"),
	ZERO_STAT("sq_poll"),
	ZERO_STAT("sq_prod"),
	NFSRDMA_SYSCTL_END
};

struct ctl_table_header *svcrdma_sysctl_register(void)
{
	u64 memory_kb = (u64)(totalram_pages() - totalhigh_pages()) << (PAGE_SHIFT - 10);

	svcrdma_settings.host_bulk_kb = clamp_t(u64, memory_kb / NFSRDMA_HOST_BULK_DIVISOR,
						NFSRDMA_HOST_BULK_KB_MIN, NFSRDMA_HOST_BULK_KB_MAX);
	return nfsrdma_register_sysctl("sunrpc/svc_rdma", table);
}
