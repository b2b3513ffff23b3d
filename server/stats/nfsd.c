// SPDX-License-Identifier: GPL-2.0
/*
 * The record of a network namespace's nfsd: the histograms of its Calls over RDMA, and whom each of
 * its threads works for, over any transport.
 *
 * The record appears when nfsd is first asked to listen for RDMA, and stays. So it also shows that
 * a server which has no listener now should have one.
 */
#include <net/netns/generic.h>

#include <nfsrdma/internals.h>

#include "svcrdma.h"

enum { TOTAL, THREAD, NFSD, SERVER_PARTS };

static const enum nfsrdma_part parts[SERVER_PARTS] = {
	NFSRDMA_PART_TOTAL, NFSRDMA_PART_THREAD, NFSRDMA_PART_NFSD,
};

/* Each CPU has its own histograms, so a Reply takes no lock for them. */
struct histograms {
	struct nfsrdma_histogram of[NFSRDMA_OP_COUNT][SERVER_PARTS];
};

struct nfsd_stats {
	struct nfsrdma_record record;
	/* This is NULL until @record is listed. nfsd creates one listener at a time. */
	struct histograms __percpu *histograms;

	spinlock_t lock;		/* It guards the members below. */
	unsigned int listeners;
	struct svc_serv *serv;		/* It is valid while there is a listener. */
};

static unsigned int nfsd_stats_id;

static struct nfsd_stats *stats_of(struct net *net)
{
	return net_generic(net, nfsd_stats_id);
}

static void show_histograms(struct seq_file *file, const struct nfsd_stats *stats)
{
	unsigned int cpu;

	for (int op = 0; op < NFSRDMA_OP_COUNT; op++) {
		for (int part = 0; part < SERVER_PARTS; part++) {
			struct nfsrdma_histogram sum = {};

			for_each_possible_cpu(cpu) {
				const struct histograms *own = per_cpu_ptr(stats->histograms, cpu);

				nfsrdma_histogram_add(&sum, &own->of[op][part]);
			}
			nfsrdma_show_histogram(file, op, parts[part], &sum);
		}
	}
}

static void show_thread(struct seq_file *file, const struct nfsrdma_record *record,
			const struct svc_rqst *rqstp)
{
	struct nfsrdma_nfsd_work work;

	if (!nfsrdma_nfsd_peek(rqstp, &work))
		return;
	nfsrdma_show_dependent(file, record, NFSRDMA_RECORD_THREAD);
	nfsrdma_show(file, NFSRDMA_KEY_CLIENT, "%pISc", &work.client);
	nfsrdma_show(file, NFSRDMA_KEY_PROTO, "%s", work.protocol == IPPROTO_TCP ? "tcp" :
		     work.protocol == IPPROTO_UDP ? "udp" : "rdma");
	nfsrdma_show(file, NFSRDMA_KEY_RUNNING_MS, "%lld",
		     max_t(s64, ktime_ms_delta(ktime_get(), work.began), 0));
}

static void show_nfsd(struct seq_file *file, struct nfsrdma_record *record)
{
	struct nfsd_stats *stats = container_of(record, struct nfsd_stats, record);
	const struct svc_rqst *rqstp;
	struct svc_serv *serv;

	show_histograms(file, stats);
	spin_lock(&stats->lock);
	serv = stats->listeners ? stats->serv : NULL;
	nfsrdma_show(file, NFSRDMA_KEY_THREADS, "%u", serv ? READ_ONCE(serv->sv_nrthreads) : 0);
	rcu_read_lock();
	for (unsigned int i = 0; serv && i < nfsrdma_nfsd_pool_count(serv); i++)
		list_for_each_entry_rcu(rqstp, &serv->sv_pools[i].sp_all_threads, rq_all)
			show_thread(file, record, rqstp);
	rcu_read_unlock();
	spin_unlock(&stats->lock);
}

static int list_record(struct net *net, struct nfsd_stats *stats)
{
	int error;

	stats->histograms = alloc_percpu(struct histograms);
	error = stats->histograms ? nfsrdma_status_add(net, &stats->record) : -ENOMEM;
	if (error) {
		free_percpu(stats->histograms);
		stats->histograms = NULL;
	}
	return error;
}

/* Unless this fails, svcrdma_stats_remove_listener() must follow before @serv is freed. */
int svcrdma_stats_add_listener(struct net *net, struct svc_serv *serv)
{
	struct nfsd_stats *stats = stats_of(net);
	int error = stats->histograms ? 0 : list_record(net, stats);

	if (error)
		return error;
	spin_lock(&stats->lock);
	stats->listeners++;
	stats->serv = serv;
	spin_unlock(&stats->lock);
	return 0;
}

void svcrdma_stats_remove_listener(struct net *net)
{
	struct nfsd_stats *stats = stats_of(net);

	spin_lock(&stats->lock);
	stats->listeners--;
	spin_unlock(&stats->lock);
}

/* Counts a Call that was answered @total_us after its arrival. The caller is an nfsd thread. */
void svcrdma_stats_note_reply(struct net *net, enum nfsrdma_operation operation,
			      const struct nfsrdma_timing *timing, u64 total_us)
{
	struct histograms __percpu *all = stats_of(net)->histograms;
	struct nfsrdma_histogram *of = get_cpu_ptr(all)->of[operation];

	nfsrdma_histogram_note(&of[TOTAL], total_us);
	nfsrdma_histogram_note(&of[THREAD], timing->thread_us);
	nfsrdma_histogram_note(&of[NFSD], timing->nfsd_us);
	put_cpu_ptr(all);
}

static int __net_init nfsd_stats_init(struct net *net)
{
	struct nfsd_stats *stats = stats_of(net);

	spin_lock_init(&stats->lock);
	stats->record.type = NFSRDMA_RECORD_NFSD;
	stats->record.show = show_nfsd;
	return 0;
}

static void __net_exit nfsd_stats_exit(struct net *net)
{
	struct nfsd_stats *stats = stats_of(net);

	if (stats->histograms)
		nfsrdma_status_remove(net, &stats->record);
	free_percpu(stats->histograms);
}

struct pernet_operations svcrdma_nfsd_stats_ops = {
	.init = nfsd_stats_init,
	.exit = nfsd_stats_exit,
	.id = &nfsd_stats_id,
	.size = sizeof(struct nfsd_stats),
};
