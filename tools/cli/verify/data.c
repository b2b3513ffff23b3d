// SPDX-License-Identifier: GPL-2.0
/*
 * The data file, and a copy in memory of what it must hold. Each write has new bytes, so a lost
 * one shows. The file has no holes, which a server may answer for without moving data.
 */
#include <fcntl.h>
#include <unistd.h>

#include "worker.h"

#define NAME		"data"
/* Bytes on each side of a read's buffer that must not change. */
#define GUARD		64
#define GUARD_BYTE	0xa5
#define ALIGNMENT	(64 * KIB)

struct tally data_tally;

static int direct, buffered;
static u8 *expected, *memory;
static u32 size, cursor;

void data_create(int folder)
{
	expected = need(malloc(DATA_LIMIT));
	memory = (u8 *)need(aligned_alloc(ALIGNMENT, DATA_LIMIT + 2 * ALIGNMENT)) + ALIGNMENT;
	buffered = must(openat(folder, NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
			"create a file");
	direct = must(openat(folder, NAME, O_RDWR | O_DIRECT | O_NOFOLLOW | O_CLOEXEC),
		      "open a file for direct I/O");
}

u32 data_size(void)
{
	return size;
}

int data_fd(void)
{
	return direct;
}

/*
 * Returns the offset at which to write @length bytes. It follows the previous one, and wraps around
 * to the start of the file.
 */
u32 data_place(u32 length)
{
	if (cursor + length > DATA_LIMIT)
		cursor = 0;
	cursor += length;
	return cursor - length;
}

/*
 * Describes a transfer. Its buffer begins @memory_offset bytes into a page, and must end within
 * DATA_LIMIT.
 */
struct transfer transfer_at(u32 offset, u32 length, u32 memory_offset)
{
	return (struct transfer){ offset, length, memory + memory_offset };
}

void before_write(const struct transfer *transfer)
{
	random_fill(expected + transfer->offset, transfer->length);
	memcpy(transfer->buffer, expected + transfer->offset, transfer->length);
}

void after_write(const struct transfer *transfer, ssize_t result)
{
	/* After a short write, the rest is written, so that the next call returns the error. */
	for (u32 done = must(result, "write"); done < transfer->length; done += result) {
		result = pwrite(direct, transfer->buffer + done, transfer->length - done,
				transfer->offset + done);
		if (!must(result, "write"))
			give_up(FAIL, "io_error", REPORT_IT, "a write made no progress");
	}
	size = max(size, transfer->offset + transfer->length);
	data_tally.writes++;
	data_tally.bytes_written += transfer->length;
}

static u32 bytes_due(const struct transfer *transfer)
{
	return min(transfer->length, size - transfer->offset);
}

/* Fills the buffer with wrong bytes, so that a byte which never arrives shows. */
void before_read(const struct transfer *transfer)
{
	const u8 *right = expected + transfer->offset;
	u32 due = bytes_due(transfer), i;
	u64 word;

	memset(transfer->buffer - GUARD, GUARD_BYTE, GUARD);
	memset(transfer->buffer + transfer->length, GUARD_BYTE, GUARD);
	for (i = 0; i + sizeof(word) <= due; i += sizeof(word)) {
		memcpy(&word, right + i, sizeof(word));
		word = ~word;
		memcpy(transfer->buffer + i, &word, sizeof(word));
	}
	for (; i < due; i++)
		transfer->buffer[i] = ~right[i];
}

/*
 * After a read has given a wrong byte at @offset, this reads that byte again by itself. One byte
 * travels inline, so the result tells whether the write or the first read went wrong.
 */
static const char *second_opinion(u32 offset)
{
	u8 byte;

	if (pread(direct, &byte, 1, offset) != 1)
		return "it cannot be read again";
	return byte == expected[offset] ? "read alone it is right, so the read damaged it" :
					  "read alone it is wrong too, so the server holds that";
}

static _Noreturn void report_difference(const struct transfer *transfer, u32 length)
{
	const u8 *right = expected + transfer->offset, *got = transfer->buffer;
	u32 first = 0, wrong = 0;

	for (u32 i = 0; i < length; i++)
		if (got[i] != right[i] && !wrong++)
			first = i;
	give_up(FAIL, "wrong_data", REPORT_IT, "%u of %u bytes read at %u are wrong; byte %u is "
		"0x%02x, not 0x%02x; %s", wrong, length, transfer->offset, transfer->offset + first,
		got[first], right[first], second_opinion(transfer->offset + first));
}

void after_read(const struct transfer *transfer, ssize_t result)
{
	const u8 *buffer = transfer->buffer;
	u32 due = bytes_due(transfer);

	if (must(result, "read") != due)
		give_up(FAIL, "wrong_data", REPORT_IT, "a read at %u gave %zd bytes, not %u",
			transfer->offset, result, due);
	if (memcmp(buffer, expected + transfer->offset, due))
		report_difference(transfer, due);
	for (int i = 0; i < GUARD; i++)
		if (buffer[-1 - i] != GUARD_BYTE || (buffer + transfer->length)[i] != GUARD_BYTE)
			give_up(FAIL, "overrun", REPORT_IT, "a read of %u bytes at %u changed "
				"memory outside its buffer", transfer->length, transfer->offset);
	data_tally.reads++;
	data_tally.bytes_read += due;
}

static void write_through(int fd, struct transfer transfer)
{
	before_write(&transfer);
	after_write(&transfer, pwrite(fd, transfer.buffer, transfer.length, transfer.offset));
}

static void read_through(int fd, struct transfer transfer)
{
	before_read(&transfer);
	after_read(&transfer, pread(fd, transfer.buffer, transfer.length, transfer.offset));
}

/*
 * In these four functions, @offset is at most data_size(). A read may go past the end of the file.
 */
void write_direct(u32 offset, u32 length, u32 memory_offset)
{
	write_through(direct, transfer_at(offset, length, memory_offset));
}

void read_direct(u32 offset, u32 length, u32 memory_offset)
{
	read_through(direct, transfer_at(offset, length, memory_offset));
}

void write_buffered(u32 offset, u32 length)
{
	write_through(buffered, transfer_at(offset, length, 0));
}

void read_buffered(u32 offset, u32 length)
{
	read_through(buffered, transfer_at(offset, length, 0));
}

/* Writes the file's dirty pages back, and drops the file from the page cache. */
void drop_buffered(void)
{
	must(fsync(buffered), "write the cached data");
	posix_fadvise(buffered, 0, 0, POSIX_FADV_DONTNEED);
}
