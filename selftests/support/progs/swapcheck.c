// SPDX-License-Identifier: GPL-2.0
/*
 * Pushes patterned memory out to swap, reads it back and checks it. With "until-stopped" it leaves
 * the pushing to the kernel: it checks and dirties page after page until SIGTERM, or for an hour.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "pattern.h"

#define MAX_ROUNDS	100
#define ROUND_US	100000
#define MOST_SECONDS	3600

static size_t size, page_size;
static uint8_t *memory, *want;
static volatile sig_atomic_t stopped;

static void check_page(size_t offset)
{
	size_t same;

	pattern_fill(want, page_size, pattern_key(size), offset);
	same = first_difference(memory + offset, want, page_size);
	if (same != page_size)
		errx(EXIT_WRONG_DATA, "wrong byte at offset %zu: 0x%02x, expected 0x%02x",
		     offset + same, memory[offset + same], want[same]);
}

static void check_memory(void)
{
	for (size_t offset = 0; offset < size; offset += page_size)
		check_page(offset);
}

static void stop(int number)
{
	stopped = number;
}

static int churn(void)
{
	size_t pages = 0;

	signal(SIGTERM, stop);
	signal(SIGALRM, stop);
	alarm(MOST_SECONDS);
	for (; !stopped; pages++) {
		size_t offset = pages * page_size % size;

		check_page(offset);
		memory[offset] = want[0];
	}
	printf("checked_bytes=%zu\n", pages * page_size);
	return 0;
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

	if (argc != 2 && (argc != 3 || strcmp(argv[2], "until-stopped")))
		errx(EXIT_USAGE, "usage: swapcheck MIB [until-stopped]");
	size = parse_number("MIB", argv[1], 1, 1024) * MIB;
	page_size = getpagesize();
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(EXIT_IO_ERROR, "mmap");
	pattern_fill(memory, size, pattern_key(size), 0);
	want = zalloc(page_size);
	if (argc == 3)
		return churn();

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
