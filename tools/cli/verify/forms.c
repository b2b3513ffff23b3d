// SPDX-License-Identifier: GPL-2.0
/* The steps that read and write the data file, one system call at a time. */
#include <inttypes.h>
#include <unistd.h>

#include "util/clock.h"
#include "worker.h"

/* The headers of RPC-over-RDMA, RPC and NFS add at most this many bytes to a READ or WRITE. */
#define HEADERS		768
#define ROUND		8
#define BUFFERED_WRITE	(128 * KIB)

static u32 page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static void write_and_read(u32 length)
{
	u32 offset = data_place(length);

	write_direct(offset, length, 0);
	read_direct(offset, length, 0);
}

void step_inline(double end)
{
	u32 most = min(negotiated(SEND_INLINE), negotiated(RECV_INLINE)) - HEADERS;
	struct tally tally;
	u64 chunks, rpcs;

	tally_begin(&tally);
	do {
		write_and_read(most);
		for (u32 i = 1; i < ROUND; i++)
			write_and_read(random_size(1, most));
	} while (now() < end);
	tally_end(&tally);

	/*
	 * The step is proven if there were fewer chunks than READs, and fewer than WRITEs. Some of
	 * each then went inline, even if every chunk was ours.
	 */
	chunks = tally.conns[READ_CHUNKS] + tally.conns[WRITE_CHUNKS] + tally.conns[REPLY_CHUNKS];
	rpcs = min(tally.own.reads.ops, tally.own.writes.ops);
	conclude(went_to_server(&tally) && chunks < rpcs,
		 "%" PRIu64 " WRITEs and %" PRIu64 " READs of 1 to %u bytes, with %" PRIu64
		 " chunks",
		 tally.own.writes.ops, tally.own.reads.ops, most, chunks);
}

/*
 * Returns whether an RPC with up to @most bytes of data would carry it in a chunk. If not, this
 * notes why the step is skipped.
 */
static bool has_data_chunks(const char *option, u32 most, enum key threshold)
{
	if (wraps_messages())
		note(SKIPPED, "not_used", NULL, "sec=%s never uses one",
		     journal->mount.security.text);
	else if (most <= negotiated(threshold))
		note(SKIPPED, "not_used", NULL, "%s is %u, which needs none", option, most);
	else
		return true;
	return false;
}

void step_read_chunk(double end)
{
	u32 most = journal->mount.wsize;
	struct tally tally;
	u64 chunks;

	if (!has_data_chunks("wsize", most, SEND_INLINE))
		return;
	tally_begin(&tally);
	write_and_read(most);
	do {
		write_and_read(random_size(negotiated(SEND_INLINE) + 1, most));
	} while (now() < end);
	tally_end(&tally);

	/* A Long Call counts as a Read chunk too. */
	chunks = tally.conns[READ_CHUNKS] - min(tally.conns[LONG_CALLS], tally.conns[READ_CHUNKS]);
	conclude(went_to_server(&tally) && chunks >= tally.writes &&
		 exceeds(tally.own.writes.sent, tally.own.writes.ops, SEND_INLINE),
		 "%" PRIu64 " WRITEs of %s in all, with %" PRIu64 " Read chunks",
		 tally.own.writes.ops, format_bytes(tally.bytes_written).text, chunks);
}

void step_write_chunk(double end)
{
	u32 most = journal->mount.rsize;
	struct tally tally;

	if (!has_data_chunks("rsize", most, RECV_INLINE))
		return;
	if (data_size() < most)
		write_direct(0, most, 0);
	tally_begin(&tally);
	read_direct(0, most, 0);
	do {
		u32 length = random_size(negotiated(RECV_INLINE) + 1, most);

		read_direct(random_in(0, data_size() - length), length, 0);
	} while (now() < end);
	tally_end(&tally);

	conclude(went_to_server(&tally) && tally.conns[WRITE_CHUNKS] >= tally.reads &&
		 exceeds(tally.own.reads.received, tally.own.reads.ops, RECV_INLINE),
		 "%" PRIu64 " READs of %s in all, with %" PRIu64 " Write chunks",
		 tally.own.reads.ops, format_bytes(tally.bytes_read).text,
		 tally.conns[WRITE_CHUNKS]);
}

/*
 * Returns a size near a boundary at which the pad, the number of pages or the choice of chunk
 * changes.
 */
static u32 odd_size(u32 kind)
{
	switch (kind % 5) {
	case 0:
		return random_in(1, 9);
	case 1:
		return negotiated(SEND_INLINE) - random_in(0, HEADERS / 2);
	case 2:
		return negotiated(RECV_INLINE) - random_in(0, HEADERS / 2);
	case 3:
		return random_in(1, 16) * page_size() + random_in(0, 8) - 4;
	default:
		return random_size(1, 256 * KIB) | 1;
	}
}

/*
 * Writes @length bytes and reads them back with their neighbours, which a pad may have overwritten.
 * The read may pass the end of the file.
 */
static void write_and_read_odd(u32 length)
{
	u32 last = min(data_size(), DATA_LIMIT - length);
	u32 offset = random_in(0, 3) ? random_in(0, last) : last;
	u32 before = random_in(0, min(offset, 7));

	write_direct(offset, length, random_in(1, page_size() - 1));
	read_direct(offset - before, before + length + random_in(0, 7),
		    random_in(1, page_size() - 1));
}

void step_odd_sizes(double end)
{
	struct tally tally;

	tally_begin(&tally);
	do {
		write_and_read_odd(journal->mount.wsize + random_in(0, 8) - 4);
		for (u32 kind = 0; kind < 2 * ROUND; kind++)
			write_and_read_odd(odd_size(kind));
	} while (now() < end);
	tally_end(&tally);
	conclude(went_to_server(&tally), "%" PRIu64 " direct writes and reads, at odd offsets and "
		 "from unaligned buffers", tally.writes);
}

void step_buffered(double end)
{
	struct tally tally;

	tally_begin(&tally);
	do {
		u32 length = random_in(MIB / 2, MIB + MIB / 2), offset = data_place(length);

		for (u32 done = 0, part; done < length; done += part) {
			part = random_size(1, BUFFERED_WRITE);
			part = min(part, length - done);
			write_buffered(offset + done, part);
		}
		drop_buffered();
		read_buffered(offset, length);
		drop_buffered();
		read_direct(offset, length, 0);
	} while (now() < end);
	tally_end(&tally);

	/*
	 * An eighth of the reads may be missing, as the kernel may keep a few pages that it was
	 * told to drop.
	 */
	tally.bytes_read -= tally.bytes_read / 8;
	conclude(went_to_server(&tally), "%s through the page cache, each way",
		 format_bytes(tally.bytes_written).text);
}

/*
 * Reads the data file again. That shows that the connection still works, and that no later write
 * has damaged data that was checked before.
 */
void step_reread(double end)
{
	struct tally tally;

	(void)end;
	tally_begin(&tally);
	for (u32 offset = 0; offset < data_size(); offset += MIB)
		read_direct(offset, MIB, 0);
	tally_end(&tally);
	conclude(went_to_server(&tally), "all %s of the file are still right",
		 format_bytes(tally.bytes_read).text);
}
