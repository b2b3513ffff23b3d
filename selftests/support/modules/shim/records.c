// SPDX-License-Identifier: GPL-2.0
/*
 * The "counters" control gives NAME=NUMBER lines for the whole device. Any
 * write zeroes them and forgets the violations.
 *
 * The "violations" control describes the first few things that a real adapter
 * would have punished, one a line. It is empty when all is well.
 */
#include "shim.h"

#define KEPT_VIOLATIONS 16
#define VIOLATION_LENGTH 120

static const char * const names[SHIM_COUNTERS] = {
	/* Work requests posted, by opcode. */
	[SHIM_SEND]		 = "send",
	[SHIM_SEND_WITH_INV]	 = "send_with_inv",
	[SHIM_RDMA_WRITE]	 = "rdma_write",
	[SHIM_RDMA_READ]	 = "rdma_read",
	[SHIM_REG_MR]		 = "reg_mr",
	[SHIM_LOCAL_INV]	 = "local_inv",
	[SHIM_OTHER_OPCODE]	 = "other_opcode",
	[SHIM_RECV]		 = "recv",
	/* Those of them with IB_SEND_INLINE. */
	[SHIM_INLINE]		 = "inline",
	/* RDMA Reads with more SGEs than the profile's max_sgl_rd. */
	[SHIM_WIDE_READS]	 = "wide_reads",
	/* Post calls, each with a chain of requests. */
	[SHIM_SEND_DOORBELLS]	 = "send_doorbells",
	[SHIM_RECV_DOORBELLS]	 = "recv_doorbells",
	[SHIM_SEND_COMPLETIONS]	 = "send_completions",
	[SHIM_RECV_COMPLETIONS]	 = "recv_completions",
	[SHIM_ERROR_COMPLETIONS] = "error_completions",
	/* Keys that the peer invalidated. */
	[SHIM_REMOTE_INV]	 = "remote_inv",
	[SHIM_QPS_CREATED]	 = "qps_created",
	[SHIM_MRS_ALLOCATED]	 = "mrs_allocated",
	/* Those of them for which all of a mount's senders had to wait. */
	[SHIM_MRS_UNDER_SEND_LOCK] = "mrs_under_send_lock",
	[SHIM_MRS_DESTROYED]	 = "mrs_destroyed",
	/* iWARP connects that the limit answers=0 has held. */
	[SHIM_UNANSWERED]	 = "unanswered",
	/* Buffers mapped, with bounce=1. */
	[SHIM_DMA_MAPS]		 = "dma_maps",
	/* Creations that met a limit which the caller could not have known. */
	[SHIM_REFUSALS]		 = "refusals",
	/* Queue pairs put in error, and the events that announced it. */
	[SHIM_STRIKES]		 = "strikes",
	[SHIM_HARDIRQ_EVENTS]	 = "hardirq_events",
	[SHIM_VIOLATIONS]	 = "violations",
};

static atomic64_t counters[SHIM_COUNTERS];
static char violations[KEPT_VIOLATIONS][VIOLATION_LENGTH];

void shim_count(enum shim_counter counter)
{
	atomic64_inc(&counters[counter]);
}

void shim_violation(const char *format, ...)
{
	s64 index = atomic64_fetch_inc(&counters[SHIM_VIOLATIONS]);
	va_list args;

	lockdep_assert_held(&shim_lock);
	if (index >= KEPT_VIOLATIONS)
		return;
	va_start(args, format);
	vsnprintf(violations[index], VIOLATION_LENGTH, format, args);
	va_end(args);
}

/* Records a violation if @value is above @limit. */
bool shim_exceeds(const char *what, u64 value, u32 limit)
{
	if (value <= limit)
		return false;
	shim_violation("%s: %llu, above the limit of %u", what, value, limit);
	return true;
}

int shim_counters_show(struct seq_file *file, void *unused)
{
	int i;

	for (i = 0; i < SHIM_COUNTERS; i++)
		seq_printf(file, "%s=%lld\n", names[i], atomic64_read(&counters[i]));
	return 0;
}

int shim_counters_store(char *words)
{
	int i;

	for (i = 0; i < SHIM_COUNTERS; i++)
		atomic64_set(&counters[i], 0);
	return 0;
}

int shim_violations_show(struct seq_file *file, void *unused)
{
	s64 count = atomic64_read(&counters[SHIM_VIOLATIONS]);
	int i;

	for (i = 0; i < count && i < KEPT_VIOLATIONS; i++)
		seq_printf(file, "%s\n", violations[i]);
	return 0;
}
