// SPDX-License-Identifier: GPL-2.0
/* The step that keeps more direct I/O in flight than there are credits by default. */
#include <inttypes.h>
#include <linux/aio_abi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "worker.h"

#define DEPTH		192
#define LARGEST		(128 * KIB)
/* Each buffer has room for its guards and its misalignment. */
#define SLOT		(LARGEST + 8 * KIB)
/* The step is proven only if at least this many RPCs were in flight on average. */
#define LEAST_DEPTH	2

struct queue {
	aio_context_t context;
	struct transfer transfers[DEPTH];
	ssize_t results[DEPTH];
	double seconds;		/* The time for which I/O was in flight. */
};

/* Starts a batch and waits for all of it, even if the worker has been told to stop. */
static void run_batch(struct queue *queue, u16 opcode)
{
	struct iocb requests[DEPTH], *list[DEPTH];
	struct io_event events[DEPTH];
	long started = 0, count = 0;
	double start = now();
	int error;

	for (u32 i = 0; i < DEPTH; i++) {
		requests[i] = (struct iocb){
			.aio_data = i,
			.aio_lio_opcode = opcode,
			.aio_fildes = data_fd(),
			.aio_buf = (uintptr_t)queue->transfers[i].buffer,
			.aio_nbytes = queue->transfers[i].length,
			.aio_offset = queue->transfers[i].offset,
		};
		list[i] = &requests[i];
	}
	for (; started < DEPTH && count >= 0; started += max(count, 0), journal->beats++)
		count = syscall(SYS_io_submit, queue->context, DEPTH - started, list + started);
	error = errno;

	for (long left = started; left; left -= max(count, 0), journal->beats++) {
		count = syscall(SYS_io_getevents, queue->context, 1L, left, events, NULL);
		if (count < 0 && errno != EINTR)
			must(count, "wait for I/O");
		for (long i = 0; i < count; i++)
			queue->results[events[i].data] = events[i].res;
	}
	queue->seconds += now() - start;
	errno = error;
	must(started < DEPTH ? -1 : 0, "start I/O");
}

/* Returns the result of one request as a system call would: the bytes, or -1 with errno set. */
static ssize_t result_of(const struct queue *queue, u32 index)
{
	if (queue->results[index] >= 0)
		return queue->results[index];
	errno = -queue->results[index];
	return -1;
}

/* Plans a batch whose ranges adjoin, so that a write which overruns its own range shows. */
static void plan_batch(struct queue *queue)
{
	u32 total = 0, start;

	for (u32 i = 0; i < DEPTH; i++) {
		u32 length = random_size(256, LARGEST);

		queue->transfers[i] = transfer_at(total, length, i * SLOT + random_in(0, 4 * KIB));
		total += length;
	}
	start = data_place(total);
	for (u32 i = 0; i < DEPTH; i++)
		queue->transfers[i].offset += start;
}

static void write_and_read_batch(struct queue *queue)
{
	plan_batch(queue);
	for (u32 i = 0; i < DEPTH; i++)
		before_write(&queue->transfers[i]);
	run_batch(queue, IOCB_CMD_PWRITE);
	for (u32 i = 0; i < DEPTH; i++) {
		after_write(&queue->transfers[i], result_of(queue, i));
		before_read(&queue->transfers[i]);
	}
	run_batch(queue, IOCB_CMD_PREAD);
	for (u32 i = 0; i < DEPTH; i++)
		after_read(&queue->transfers[i], result_of(queue, i));
}

void step_parallel(double end)
{
	struct queue queue = {};
	struct tally tally;
	double depth;

	if (syscall(SYS_io_setup, DEPTH, &queue.context)) {
		note(UNKNOWN, "no_aio", "raise fs.aio-max-nr", "cannot use asynchronous I/O: %m");
		return;
	}
	tally_begin(&tally);
	do {
		write_and_read_batch(&queue);
	} while (now() < end);
	tally_end(&tally);
	syscall(SYS_io_destroy, queue.context);

	/*
	 * By Little's law, the mean number in flight is the summed time of our RPCs, divided by the
	 * elapsed time.
	 */
	depth = (tally.own.reads.rtt_ms + tally.own.writes.rtt_ms) / 1e3 / queue.seconds;
	conclude(went_to_server(&tally) && depth >= LEAST_DEPTH,
		 "%" PRIu64 " writes and reads, %u at a time; %.0f RPCs were in flight on average",
		 tally.writes, DEPTH, depth);
}
