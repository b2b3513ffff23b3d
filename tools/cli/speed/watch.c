// SPDX-License-Identifier: GPL-2.0
#include "util/clock.h"
#include "watch.h"

#define STEP_SECONDS	0.5
#define USUAL_SECONDS	3.0
/*
 * If any reading has shown an RPC under way, but fewer than this have been answered, the watch goes
 * on for longer. The last reading alone could fall between two slow RPCs.
 */
#define ENOUGH_RPCS	32
#define LONGEST_SECONDS	8.0

static u64 sum_of(const struct snapshot *snapshot, enum record_type type, enum key key)
{
	u64 sum = 0;

	for_each_record(record, snapshot, type)
		sum += record_number(record, key);
	return sum;
}

static u64 count_answered(const struct snapshot *snapshot)
{
	return sum_of(snapshot, PATH_RECORD, CALLS) + sum_of(snapshot, RAIL_RECORD, CALLS);
}

/* The RPCs of a mount that has no connection are left out, as they have no speed to measure. */
static bool has_rpcs_under_way(const struct snapshot *snapshot)
{
	for_each_record(xprt, snapshot, XPRT_RECORD)
		if (record_number(xprt, REQUESTS) && record_number(xprt, CONNECTIONS))
			return true;
	return snapshot->of[THREAD_RECORD].count || sum_of(snapshot, CLIENT_RECORD, QUEUED);
}

static bool may_have_traffic(const struct snapshot *snapshot)
{
	for_each_record(xprt, snapshot, XPRT_RECORD)
		if (!record_number(xprt, UNUSED) && record_number(xprt, CONNECTIONS))
			return true;
	return snapshot->of[CLIENT_RECORD].count || snapshot->of[THREAD_RECORD].count;
}

static bool has_seen_enough(const struct watch *watch, bool saw_rpc, double timeout)
{
	u64 before = count_answered(&watch->before), after = count_answered(&watch->after);

	if (watch->seconds < USUAL_SECONDS)
		return after == before && !saw_rpc;
	return !saw_rpc || after >= before + ENOUGH_RPCS ||
	       watch->seconds >= (after > before ? LONGEST_SECONDS : min(timeout, LONGEST_SECONDS));
}

/*
 * Returns at once on a host without traffic, and within LONGEST_SECONDS on any other. If no RPC at
 * all is answered, @timeout may shorten that.
 */
void watch_traffic(struct watch *watch, double timeout)
{
	struct rdma_ports earlier;
	double start = now();
	bool saw_rpc = false;

	*watch = (struct watch){};
	snapshot_try(&watch->before, NULL);
	if (!may_have_traffic(&watch->before)) {
		snapshot_try(&watch->after, NULL);
		return;
	}
	rdma_ports_read(&earlier, "/sys");
	do {
		poll_until(NULL, 0, now() + STEP_SECONDS);
		snapshot_free(&watch->after);
		snapshot_try(&watch->after, NULL);
		watch->seconds = now() - start;
		holders_add(&watch->holders, &watch->after);
		slow_paths_add(&watch->slow_paths, &watch->after);
		saw_rpc |= has_rpcs_under_way(&watch->after);
	} while (!has_seen_enough(watch, saw_rpc, timeout));
	rdma_ports_read(&watch->ports, "/sys");
	rdma_ports_subtract(&watch->ports, &earlier);
	rdma_ports_free(&earlier);
}

void watch_free(struct watch *watch)
{
	snapshot_free(&watch->before);
	snapshot_free(&watch->after);
	holders_free(&watch->holders);
	slow_paths_free(&watch->slow_paths);
	rdma_ports_free(&watch->ports);
}
