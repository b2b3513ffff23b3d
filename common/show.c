// SPDX-License-Identifier: GPL-2.0
/* A connection's line in /proc/net/nfsrdma. Keys may be added, but never change. */
#include "core.h"

static const char *const counter_keys[NFSRDMA_COUNTER_COUNT] = {
	[NFSRDMA_SENDS]			= "sends",
	[NFSRDMA_RECEIVES]		= "receives",
	[NFSRDMA_CALLS]			= "calls",
	[NFSRDMA_LATENCY_US]		= "latency_us",
	[NFSRDMA_SENT_BYTES]		= "sent_bytes",
	[NFSRDMA_RECEIVED_BYTES]	= "received_bytes",
	[NFSRDMA_READ_CHUNKS]		= "read_chunks",
	[NFSRDMA_WRITE_CHUNKS]		= "write_chunks",
	[NFSRDMA_REPLY_CHUNKS]		= "reply_chunks",
	[NFSRDMA_LONG_CALLS]		= "long_calls",
	[NFSRDMA_MRS_ALLOCATED]		= "mrs_allocated",
	[NFSRDMA_REGISTRATIONS]		= "registrations",
	[NFSRDMA_LOCAL_INVALIDATIONS]	= "local_invalidations",
	[NFSRDMA_REMOTE_INVALIDATIONS]	= "remote_invalidations",
	[NFSRDMA_CALLBACKS]		= "callbacks",
	[NFSRDMA_CREDIT_STALLS]		= "credit_stalls",
	[NFSRDMA_SEND_QUEUE_STALLS]	= "send_queue_stalls",
	[NFSRDMA_BUDGET_STALLS]		= "budget_stalls",
	[NFSRDMA_BAD_MESSAGES]		= "bad_messages",
	[NFSRDMA_MEMORY]		= "memory",
};

static const char *role_word(enum nfsrdma_role role)
{
	return role == NFSRDMA_CLIENT ? "client" : "server";
}

static void show_limit(struct seq_file *file, const char *key, u32 value, enum nfsrdma_bound by)
{
	seq_printf(file, " %s=%u %s_by=%s", key, value, key, nfsrdma_bound_word(by));
}

static void show_terms(struct seq_file *file, const struct nfsrdma_terms *terms)
{
	show_limit(file, "credits", terms->credits, terms->by.credits);
	show_limit(file, "ird", terms->ird, terms->by.ird);
	show_limit(file, "ord", terms->ord, terms->by.ord);
	show_limit(file, "send_inline", terms->send_inline, terms->by.send_inline);
	show_limit(file, "recv_inline", terms->recv_inline, terms->by.recv_inline);
	show_limit(file, "mr_pages", terms->mr_pages, terms->by.mr_pages);
	seq_printf(file, " remote_invalidation=%u callback_credits=%u send_sges=%u",
		   terms->remote_invalidation, terms->callback_credits, terms->send_sges);
	seq_printf(file, " send_depth=%u recv_depth=%u", terms->send_depth, terms->recv_depth);
}

/* Those of the forward direction. */
static void show_credits(struct seq_file *file, enum nfsrdma_role role,
			 const struct nfsrdma_credits *credits)
{
	bool client = role == NFSRDMA_CLIENT;

	seq_printf(file, " asked=%u granted=%u in_flight=%u posted=%u",
		   client ? credits->ask : credits->asked,
		   client ? credits->window : credits->granted,
		   client ? credits->awaited : credits->held, credits->posted);
}

/* A device's name is an administrator's text. */
static void show_device(struct seq_file *file, const char *name)
{
	seq_puts(file, " device=");
	seq_escape(file, *name ? name : "-", " \t\n\"\\");
}

void nfsrdma_show_conn(struct seq_file *file, struct nfsrdma_record *record)
{
	struct nfsrdma_conn *conn = container_of(record, struct nfsrdma_conn, record);
	enum nfsrdma_role role = conn->ops->role;
	struct nfsrdma_credits credits;
	struct nfsrdma_terms terms;

	spin_lock(&conn->lock);
	credits = conn->credits;
	terms = conn->terms;
	spin_unlock(&conn->lock);

	seq_printf(file, "conn id=%lu role=%s state=%s", record->id, role_word(role),
		   nfsrdma_state_word(nfsrdma_conn_state(conn)));
	if (conn->local.ss_family)
		seq_printf(file, " local=%pISpc", &conn->local);
	else
		seq_puts(file, " local=-");
	seq_printf(file, " peer=%pISpc", &conn->peer);
	show_device(file, conn->device_name);
	if (role == NFSRDMA_CLIENT)
		seq_printf(file, " xprt=%u", conn->xprt_id);
	seq_printf(file, " age=%lu", (jiffies - conn->born) / HZ);

	show_terms(file, &terms);
	show_credits(file, role, &credits);
	for (int i = 0; i < NFSRDMA_COUNTER_COUNT; i++)
		seq_printf(file, " %s=%lld", counter_keys[i], atomic64_read(&conn->counters[i]));
	seq_putc(file, '\n');
}

void nfsrdma_show_ending(struct seq_file *file, struct nfsrdma_record *record)
{
	struct nfsrdma_ending *ending = container_of(record, struct nfsrdma_ending, record);
	const struct nfsrdma_explanation *why = nfsrdma_explain(ending->cause.reason);

	seq_printf(file, "closed id=%lu role=%s peer=%pISpc", record->id,
		   role_word(ending->role), &ending->peer);
	show_device(file, ending->device_name);
	seq_printf(file, " time=%lld repeats=%u established=%u reason=%s text=\"%s%s\"\n",
		   ending->time, ending->repeats, ending->established, why->word,
		   ending->cause.from_server ? "the server refused, saying: " : "", why->cause);
}
