/* SPDX-License-Identifier: GPL-2.0 */
/* What an administrator sees: the records of /proc/net/nfsrdma, and the kernel log. */
#ifndef NFSRDMA_STATUS_H
#define NFSRDMA_STATUS_H

#include <linux/seq_file.h>
#include <rdma/ib_verbs.h>

#include <uapi/nfsrdma/keys.h>
#include <nfsrdma/proto/latency.h>
#include <nfsrdma/proto/negotiate.h>

#define NFSRDMA_AS_KEY(name, ...)	NFSRDMA_KEY_##name,
#define NFSRDMA_AS_COUNTER(name, ...)	NFSRDMA_##name,

enum nfsrdma_key { NFSRDMA_KEYS(NFSRDMA_AS_KEY) };
enum nfsrdma_counter { NFSRDMA_COUNTERS(NFSRDMA_AS_COUNTER) NFSRDMA_COUNTER_COUNT };

/* One line of /proc/net/nfsrdma. */
struct nfsrdma_record {
	unsigned long id;
	const char *type;
	/* Prints the keys after the id. It never runs once nfsrdma_status_remove() has returned. */
	void (*show)(struct seq_file *file, struct nfsrdma_record *record);
};

/* Why a connection ended. */
struct nfsrdma_cause {
	enum nfsrdma_reason reason;
	bool from_server;	/* The server has rejected us, and gave @reason itself. */
	const char *detail;	/* These are the RDMA core's own words, or NULL. */
	int error;
};

static inline struct nfsrdma_cause nfsrdma_errno_cause(enum nfsrdma_reason reason, int error)
{
	return (struct nfsrdma_cause){ .reason = reason, .error = error };
}

/* How a connection ended. */
struct nfsrdma_ending {
	struct nfsrdma_cause cause;
	bool established;	/* The role had been told that it was established. */
	bool unanswered;	/* Calls of the peer's were still in progress. */
};

int nfsrdma_status_add(struct net *net, struct nfsrdma_record *record);
void nfsrdma_status_remove(struct net *net, struct nfsrdma_record *record);
__printf(3, 4) void nfsrdma_show(struct seq_file *file, enum nfsrdma_key key, const char *fmt, ...);
void nfsrdma_show_dependent(struct seq_file *file, const struct nfsrdma_record *record,
			    const char *type);
void nfsrdma_show_histogram(struct seq_file *file, enum nfsrdma_operation operation,
			    enum nfsrdma_part part, const struct nfsrdma_histogram *histogram);
void nfsrdma_show_device(struct seq_file *file, const char *name);
void nfsrdma_show_cause(struct seq_file *file, struct nfsrdma_cause cause);
void nfsrdma_log_cause(const char *what, const struct sockaddr_storage *peer,
		       struct nfsrdma_cause cause);

#endif /* NFSRDMA_STATUS_H */
