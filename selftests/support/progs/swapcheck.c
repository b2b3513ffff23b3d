// SPDX-License-Identifier: GPL-2.0
/* Pushes patterned memory out to swap, reads it back and checks it. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "pattern.h"

#define MAX_ROUNDS	100
#define ROUND_US	100000

static size_t size, page_size;
static uint8_t *memory;

static void check_memory(void)
{
	uint8_t *want = zalloc(page_size);
	size_t offset, same;

	for (offset = 0; offset < size; offset += page_size) {
		pattern_fill(want, page_size, pattern_key(size), offset);
		same = first_difference(memory + offset, want, page_size);
		if (same != page_size)
			errx(EXIT_WRONG_DATA, "wrong byte at offset %zu: 0x%02x, expected 0x%02x",
			     offset + same, memory[offset + same], want[same]);
	}
	free(want);
}

/* Returns how many pages have left memory altogether. */
static size_t page_out(void)
{
	size_t i, gone = 0, pages = size / page_size;
	unsigned char *resident = zalloc(pages);

	if (madvise(memory, size, MADV_PAGEOUT) || mincore(memory, size, resident))
		err(EXIT_IO_ERROR, "paging out");
	for (i = 0; i < pages; i++)
		gone += !(resident[i] & 1);
	free(resident);
	return gone;
}

int main(int argc, char **argv)
{
	size_t gone;
	int round;

	if (argc != 2)
		errx(EXIT_USAGE, "usage: swapcheck MIB");
	size = parse_number("MIB", argv[1], 1, 1024) * MIB;
	page_size = getpagesize();
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(EXIT_IO_ERROR, "mmap");
	pattern_fill(memory, size, pattern_key(size), 0);

	/*
	 * Paging out a dirty page only starts its write, and leaves it in the
	 * swap cache. Once it is clean and mapped again, paging out frees it.
	 */
	for (round = 0; round < MAX_ROUNDS; round++) {
		gone = page_out() * page_size;
		usleep(ROUND_US);
		check_memory();
		if (gone >= size / 10 * 9) {
			printf("swapped_bytes=%zu\n", gone);
			return 0;
		}
	}
	errx(EXIT_IO_ERROR, "only %zu of %zu bytes went out to swap", gone, size);
}
