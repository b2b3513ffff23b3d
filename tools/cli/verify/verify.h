/* SPDX-License-Identifier: GPL-2.0 */
/*
 * nfsrdma verify is two processes. The worker mounts and does all I/O, in a mount namespace of
 * its own, and notes its findings in a journal that both share. The command itself never touches
 * the mount, so it can print a verdict while the worker is stuck.
 */
#ifndef VERIFY_H
#define VERIFY_H

#include <limits.h>
#include <netdb.h>
#include <stdatomic.h>

#include <nfsrdma/proto/tunables.h>

#include "kernel/records.h"
#include "util/address.h"
#include "util/report.h"

#define MAX_XPRTS	16
#define MAX_CONNS	1024
#define MAX_ENTRIES	24

struct verify_options {
	const char *host;		/* This is the whole operand, HOST:/EXPORT. */
	const char *folder;
	char *mount_options;		/* Each of these options follows a comma. */
	bool json;
	u32 port;
	u32 seed;			/* Zero means that a random one is chosen. */
	double seconds;
	double timeout;
};

struct verify_target {
	const struct verify_options *options;
	char host[NI_MAXHOST];
	union address server;
	const char *unresolved;		/* Why the host has no address, or NULL. */
	const char *folder;
	char mount_options[512];
	struct strbuf scratch;		/* The scratch folder's name. */
	u32 seed;
};

/* What the kernel made of the mount options. */
struct mount_facts {
	struct strbuf version, security, transport;
	u32 rsize, wsize;
};

struct entry {
	enum verdict verdict;
	struct strbuf check, reason;
	char text[512], cure[256];
};

struct seen_conn {
	u64 id, xprt;
};

struct journal {
	/*
	 * The worker raises this count as it makes progress, so that the command can tell a hang.
	 */
	atomic_uint beats;
	atomic_uint count;
	struct entry entries[MAX_ENTRIES];
	struct strbuf check;			/* The check that is under way. */
	bool scratch_exists;			/* The scratch folder exists, or may exist. */
	bool complete;				/* Every check has run. */

	struct mount_facts mount;
	u32 xprt_count, conn_count;
	u64 xprts[MAX_XPRTS];
	struct seen_conn conns[MAX_CONNS];	/* Every connection that the mount has had. */
	struct strbuf conn[KEYS];		/* The latest record of the first connection. */
	u32 path_count;
	struct strbuf paths[NFSRDMA_MAX_PATHS][KEYS];	/* The latest record of each path. */
};

/* The files, from the top down. worker.h has those that only the worker uses. */

/* target.c */
void verify_target_parse(struct verify_target *target, const struct verify_options *options);

/* watch.c */
void watch_worker(const struct verify_target *target);

/* facts.c */
void print_facts(const struct verify_target *target);

/* worker.c */
_Noreturn void work(const struct verify_target *target);
const char *step_name(size_t index);

/* conns.c */
void note_lost_conn(void);

/* journal.c */
extern struct journal *journal;
void journal_create(void);
void begin_check(const char *check);
PRINTF(4, 5) void note(enum verdict verdict, const char *reason, const char *cure,
		       const char *format, ...);
void note_scratch_left(const struct verify_target *target, const char *why);

/* How long a worker that was told to stop may take to clean up. */
static inline double grace_seconds(const struct verify_target *target)
{
	return max(target->options->timeout, 30);
}

#endif /* VERIFY_H */
