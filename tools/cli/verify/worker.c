// SPDX-License-Identifier: GPL-2.0
/* The worker: the order of its steps, and how it ends. */
#include "util/clock.h"
#include "worker.h"

static const struct step {
	const char *name;
	void (*run)(double end);
	u32 percent;	/* The step's share of --seconds. */
} steps[] = {
	{ "inline", step_inline, 8 },
	{ "read_chunk", step_read_chunk, 12 },
	{ "write_chunk", step_write_chunk, 8 },
	{ "reply_chunk", step_reply_chunk, 4 },
	{ "long_call", step_long_call, 4 },
	{ "odd_sizes", step_odd_sizes, 14 },
	{ "buffered", step_buffered, 10 },
	{ "parallel", step_parallel, 20 },
	{ "idle", step_idle, 20 },
	{ "reread", step_reread, 0 },
};

/* Returns the name of the step at @index, or NULL if there are not that many steps. */
const char *step_name(size_t index)
{
	return index < ARRAY_SIZE(steps) ? steps[index].name : NULL;
}

static void check_conns(void)
{
	u64 sums[KEYS];

	begin_check("connection");
	if (!conns_sum(sums))
		note_lost_conn();
	else if (sums[BAD_MESSAGES])
		note(FAIL, "bad_messages", "see the kernel log of both hosts",
		     "%u of the server's messages were refused", (u32)sums[BAD_MESSAGES]);
	else if (journal->complete)
		note(GOOD, "ok", NULL, "it was never lost, and carried no bad message");
}

/*
 * Cleans up, however the worker exits. The mounts need nothing, as they end with the worker's
 * namespace.
 */
static void finish(void)
{
	if (journal->conn_count)
		check_conns();
	scratch_remove();
	begin_check("unmount");
}

static void check_mount(const struct verify_target *target, const char *mount_point)
{
	struct mount_stats stats;

	read_own_stats(&stats);
	journal->mount = stats.facts;
	if (!stats.transports || stats.rdma_transports != stats.transports)
		give_up(FAIL, "not_rdma", "NFSv4 shares the connection of an earlier mount of that "
			"server and version: unmount that, or choose another with '-o vers=N'",
			"the mount uses '%s' instead of RDMA", stats.facts.transport.text);
	conns_find(mount_point, stats.transports);
	note(GOOD, "ok", NULL, "%s with NFS %s, through nfsrdma on %s", target->options->host,
	     stats.facts.version.text, journal->conn[DEVICE].text);
}

void work(const struct verify_target *target)
{
	struct strbuf mount_point;

	atexit(finish);
	catch_stop(grace_seconds(target));
	enter_namespace();
	mount_point = mount_export(target);
	check_mount(target, mount_point.text);

	begin_check("folder");
	scratch_create(target, mount_point.text);
	data_create(scratch_fd());
	note(GOOD, "ok", NULL, "%s in '%s' takes at most %u MiB", target->scratch.text,
	     target->folder, DATA_LIMIT / MIB + 1);
	/*
	 * The paths are tested first, since a later step ends the run if it loses a connection on a
	 * bad path.
	 */
	check_paths();

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		begin_check(steps[i].name);
		progress();
		random_seed((u64)target->seed << 8 | i);
		steps[i].run(now() + target->options->seconds * steps[i].percent / 100);
	}
	journal->complete = true;
	exit(0);
}
