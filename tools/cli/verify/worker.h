/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of nfsrdma verify's worker, from the top down. */
#ifndef VERIFY_WORKER_H
#define VERIFY_WORKER_H

#include <stdlib.h>

#include "verify.h"

#define KIB		1024U
#define MIB		(1024 * KIB)
/* The data file grows no larger. All other files are empty. */
#define DATA_LIMIT	(32 * MIB)

#define REPORT_IT	"report this, with the kernel log of both hosts"

/* Notes a finding and ends the worker, which cleans up as it exits. */
#define give_up(...)	do { note(__VA_ARGS__); exit(0); } while (0)

/* One procedure's line of mountstats. */
struct op_stats {
	u64 ops, sent, received, rtt_ms;
};

struct mount_stats {
	struct mount_facts facts;
	u32 transports, rdma_transports;
	struct op_stats reads, writes, listings;
};

/* A reading of all counters, or the difference between two. */
struct tally {
	/* The connections' sums, which include any mount that shares them. */
	u64 conns[KEYS];
	struct mount_stats own;				/* The statistics of our mount alone. */
	u64 reads, writes, bytes_read, bytes_written;	/* Our own system calls on the data file. */
};

/* A range of the data file, and where its bytes are in memory. */
struct transfer {
	u32 offset, length;
	u8 *buffer;
};

/* Each step repeats its work until @end, but does it at least once, and notes one finding. */

/* forms.c */
void step_inline(double end);
void step_read_chunk(double end);
void step_write_chunk(double end);
void step_odd_sizes(double end);
void step_buffered(double end);
void step_reread(double end);

/* Each of these steps has a file of its own. */
void step_reply_chunk(double end);
void step_long_call(double end);
void step_parallel(double end);
void step_idle(double end);

/* proof.c */
void tally_begin(struct tally *tally);
void tally_end(struct tally *tally);
bool went_to_server(const struct tally *tally);
bool exceeds(u64 bytes, u64 ops, enum key threshold);
PRINTF(2, 3) void conclude(bool proven, const char *format, ...);

/* data.c */
extern struct tally data_tally;
void data_create(int folder);
u32 data_size(void);
u32 data_place(u32 length);
int data_fd(void);
struct transfer transfer_at(u32 offset, u32 length, u32 memory_offset);
void before_write(const struct transfer *transfer);
void after_write(const struct transfer *transfer, ssize_t result);
void before_read(const struct transfer *transfer);
void after_read(const struct transfer *transfer, ssize_t result);
void write_direct(u32 offset, u32 length, u32 memory_offset);
void read_direct(u32 offset, u32 length, u32 memory_offset);
void write_buffered(u32 offset, u32 length);
void read_buffered(u32 offset, u32 length);
void drop_buffered(void);

/* scratch.c */
void scratch_create(const struct verify_target *target, const char *mount_point);
int scratch_fd(void);
int scratch_mount_again(void);
void scratch_remove(void);

/* conns.c */
void conns_find(const char *mount_point, u32 transports);
bool conns_sum(u64 sums[KEYS]);
double conns_longest_silence(void);
u32 negotiated(enum key key);

/* mount.c */
void enter_namespace(void);
struct strbuf mount_export(const struct verify_target *target);
void read_own_stats(struct mount_stats *stats);
bool wraps_messages(void);

/* mountstats.c */
void mountstats_read(struct mount_stats *stats, const char *mount_point);

/* random.c */
void random_seed(u64 seed);
u32 random_in(u32 low, u32 high);
u32 random_size(u32 low, u32 high);
void random_fill(u8 *bytes, size_t length);

/* paths.c */
void check_paths(void);

/* progress.c */
void catch_stop(unsigned int grace);
void progress(void);
long must(long result, const char *action);

#endif /* VERIFY_WORKER_H */
