// SPDX-License-Identifier: GPL-2.0
/* Seeded I/O in which every byte read is checked. See usage below. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <getopt.h>
#include <linux/aio_abi.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "checked_file.h"

#define MAX_THRESHOLDS	8
#define PLACEMENT_TRIES	16
#define LOG_INTERVAL_US	10000
#define US_PER_SECOND	1000000ULL

static const char usage[] =
"usage: iocheck COMMAND [OPTIONS] FILE\n"
"\n"
"  fill     write FILE anew\n"
"  verify   read all of FILE and check it\n"
"  sweep    read and overwrite with sizes from 1 byte up, one at a time\n"
"  plan     print the size of file that this sweep needs (takes no FILE)\n"
"  random   keep a queue of random direct reads and writes full\n"
"\n"
"  --seed N         chooses the data and the I/O (1)\n"
"  --size N         file size for fill and random (16M); verify insists on it\n"
"  --filled         sweep, random: FILE comes from fill with the same seed\n"
"  --map PATH       sweep, random: record what FILE holds; verify: expect that\n"
"  --direct         fill, verify: use O_DIRECT\n"
"  --max N          largest I/O (sweep 1M, random 64K)\n"
"sweep:\n"
"  --io KIND        buffered, direct, both (the default), or short: direct reads\n"
"                   that the end of the file cuts short\n"
"  --threshold N    add the 600 sizes below N and a few above; may be repeated\n"
"  --step N         take every Nth of those sizes (1)\n"
"  --page N         sizes and file offsets lie around multiples of N (the page size)\n"
"random:\n"
"  --depth N        I/Os in flight (200)\n"
"  --min N          smallest I/O (1)\n"
"  --align N        offsets, sizes and buffers are multiples of N (1)\n"
"  --writes N       percentage of writes (50)\n"
"  --pause N        send bursts, N milliseconds apart, to leave the processors to others\n"
"  --count N        stop after N I/Os\n"
"  --seconds N      stop after N seconds; SIGTERM and SIGINT also stop it cleanly\n"
"  --log PATH       write \"EPOCH_MICROSECONDS COMPLETED\" lines, 10 ms apart or more\n"
"\n"
"Numbers may end in K, M or G. The result is one line of key=value words.\n"
"Exit status: 0 all is well, 1 wrong data, 2 bad usage, 3 an I/O error.\n";

static struct {
	uint64_t seed, size, min, max, align, depth, writes, count, seconds, step, pause, page;
	uint64_t thresholds[MAX_THRESHOLDS];
	size_t nr_thresholds;
	const char *path, *map, *log, *io;
	bool filled, direct;
} opt = {
	.seed = 1, .min = 1, .align = 1, .depth = 200, .writes = 50, .step = 1, .io = "both",
};

static struct contents file;
static uint64_t random_state;
static struct { uint64_t count, bytes; } reads, writes;
static sig_atomic_t stop_requested;

static uint64_t random_below(uint64_t limit)
{
	return next_random(&random_state) % limit;
}

static uint64_t microseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * US_PER_SECOND + now.tv_nsec / 1000;
}

static int open_file(int flags)
{
	int fd = open(opt.path, flags, 0644);

	if (fd < 0)
		err(EXIT_IO_ERROR, "%s", opt.path);
	return fd;
}

static void close_file(int fd)
{
	if (close(fd))
		err(EXIT_IO_ERROR, "closing %s", opt.path);
}

static uint64_t size_of_file(void)
{
	struct stat st;

	if (stat(opt.path, &st))
		err(EXIT_IO_ERROR, "%s", opt.path);
	if (!S_ISREG(st.st_mode) || (uint64_t)st.st_size > MAX_FILE_SIZE)
		errx(EXIT_USAGE, "%s is not a regular file of at most 4G", opt.path);
	return st.st_size;
}

static void advise(int fd, int advice)
{
	errno = posix_fadvise(fd, 0, 0, advice);
	if (errno)
		err(EXIT_IO_ERROR, "fadvise on %s", opt.path);
}

static void finish_transfer(const struct transfer *io, size_t asked, int64_t result)
{
	transfer_check(&file, io, asked, result);
	(io->write ? &writes : &reads)->count++;
	(io->write ? &writes : &reads)->bytes += io->len;
}

static void run_transfer(int fd, const struct transfer *io, size_t asked)
{
	ssize_t result;

	transfer_prepare(&file, io);
	memset(io->data + asked, GUARD_BYTE, GUARD_LEN);
	if (io->write)
		result = pwrite(fd, io->data, asked, io->offset);
	else
		result = pread(fd, io->data, asked, io->offset);
	finish_transfer(io, asked, result < 0 ? -errno : result);
}

static void print_totals(void)
{
	printf("reads=%" PRIu64 " read_bytes=%" PRIu64 " writes=%" PRIu64 " written_bytes=%" PRIu64,
	       reads.count, reads.bytes, writes.count, writes.bytes);
}

/* Whole files */

static void write_whole_file(uint64_t size)
{
	int fd = open_file(O_WRONLY | O_CREAT | O_TRUNC | (opt.direct ? O_DIRECT : 0));
	uint8_t *buf = alloc_transfer_buffer(MIB);
	uint64_t offset;
	ssize_t done;

	for (offset = 0; offset < size; offset += done) {
		size_t len = MIN(MIB, size - offset);

		pattern_fill(buf, len, pattern_key(opt.seed), offset);
		done = write(fd, buf, len);
		if (done <= 0)
			err(EXIT_IO_ERROR, "writing %s at offset %" PRIu64, opt.path, offset);
	}
	if (fsync(fd))
		err(EXIT_IO_ERROR, "syncing %s", opt.path);
	close_file(fd);
}

static void fill(void)
{
	write_whole_file(opt.size ?: 16 * MIB);
	printf("size=%" PRIu64, size_of_file());
}

static void verify(void)
{
	struct transfer io = {
		.kind = opt.direct ? "direct" : "buffered",
		.data = alloc_transfer_buffer(MIB),
	};
	int fd = open_file(O_RDONLY | (opt.direct ? O_DIRECT : 0));
	uint64_t size = size_of_file();

	if (opt.map)
		contents_load(&file, opt.map);
	else
		contents_init(&file, opt.seed, opt.size ?: size);
	if (size != file.size)
		errx(EXIT_WRONG_DATA, "%s has %" PRIu64 " bytes, expected %" PRIu64,
		     opt.path, size, file.size);
	advise(fd, POSIX_FADV_DONTNEED);
	for (; io.offset < size; io.offset += io.len) {
		io.len = MIN(MIB, size - io.offset);
		run_transfer(fd, &io, io.len);
	}
	close_file(fd);
	print_totals();
}

static void begin_workload(uint64_t size, uint64_t needed)
{
	if (opt.filled)
		size = size_of_file();
	if (size < needed)
		errx(EXIT_USAGE, "this needs a file of %" PRIu64 " bytes, not %" PRIu64,
		     needed, size);
	if (!opt.filled)
		write_whole_file(size);
	contents_init(&file, opt.seed, size);
}

static void end_workload(void)
{
	if (opt.map)
		contents_save(&file, opt.map);
	print_totals();
}

/*
 * The sweep. Each case has an extent of its own, with a gap on either side.
 * It reads what fill put there and then overwrites it, so verify on the server
 * sees every write and any overrun, and a mistake in one direction cannot
 * undo the same mistake in the other.
 */

enum io_kind { BUFFERED, DIRECT, SHORT };
enum placement { PAGE_START, PAGE_END, ACROSS_PAGES, ANYWHERE, NR_PLACEMENTS };

static const char * const kind_names[] = { "buffered", "direct", "short" };

static struct {
	enum io_kind kind;
	int read_fd, write_fd;
	uint8_t *buffer;	/* NULL while only measuring the file */
	uint64_t end;		/* of the last extent */
} sweeper;

static size_t offset_in_page(enum placement placement, size_t len, size_t page)
{
	switch (placement) {
	case PAGE_START:
		return 0;
	case PAGE_END:
		return (page - len % page) % page;
	case ACROSS_PAGES:
		return page - 1 - random_below(3);
	default:
		return random_below(page);
	}
}

static void sweep_case(size_t len, enum placement in_file, enum placement in_memory)
{
	/* A small excess leaves the read inline, and a large one offers a chunk. */
	size_t excess = 1 + random_below(random_below(2) ? 8 : 16 * PAGE);
	size_t buffer_offset = offset_in_page(in_memory, len, PAGE);
	struct transfer io = { .kind = kind_names[sweeper.kind], .len = len };

	if (len > opt.max)
		return;
	io.offset = sweeper.end + WORD;
	io.offset += (offset_in_page(in_file, len, opt.page) - io.offset) % opt.page;
	sweeper.end = sweeper.kind == SHORT ? MAX(sweeper.end, len) : io.offset + len;
	if (!sweeper.buffer)
		return;

	io.data = sweeper.buffer + buffer_offset;
	if (sweeper.kind == SHORT) {
		io.offset = file.size - len;
		run_transfer(sweeper.read_fd, &io, len + excess);
		return;
	}
	run_transfer(sweeper.read_fd, &io, len);
	/* Or the client would round the write up to pages, and cache the next read. */
	if (sweeper.kind == BUFFERED)
		advise(sweeper.read_fd, POSIX_FADV_DONTNEED);
	io.write = true;
	run_transfer(sweeper.write_fd, &io, len);
	if (sweeper.kind == BUFFERED)
		advise(sweeper.read_fd, POSIX_FADV_DONTNEED);
}

static void sweep_range(size_t first, size_t last, size_t step)
{
	for (; first <= last; first += step) {
		enum placement in_file = random_below(NR_PLACEMENTS);

		sweep_case(first, in_file, random_below(NR_PLACEMENTS));
	}
}

static void sweep_sizes(void)
{
	size_t i, len;

	sweep_range(1, 17, 1);
	for (len = opt.page; len <= 4 * opt.page; len += opt.page) {
		sweep_range(len - 4, len + 4, 1);
		sweep_case(len, PAGE_START, PAGE_START);
	}
	for (i = 0; i < opt.nr_thresholds; i++)
		sweep_range(opt.thresholds[i] - HEADER_ROOM, opt.thresholds[i] + WORD, opt.step);
	for (len = 32; len < opt.max; len *= 2)
		sweep_range(len - 1, len + 1, len <= 64 * KIB ? 1 : 3);
	sweep_case(opt.max, PAGE_START, PAGE_START);
	sweep_case(opt.max, ACROSS_PAGES, ACROSS_PAGES);
}

static void sweep_kind(enum io_kind kind)
{
	/* O_DSYNC makes each buffered write a WRITE of its own. */
	int flags = kind == BUFFERED ? O_DSYNC : O_DIRECT;

	sweeper.kind = kind;
	if (!sweeper.buffer) {
		sweep_sizes();
		return;
	}
	sweeper.read_fd = open_file(O_RDONLY | flags);
	sweeper.write_fd = open_file(O_WRONLY | flags);
	advise(sweeper.read_fd, POSIX_FADV_RANDOM);
	advise(sweeper.read_fd, POSIX_FADV_DONTNEED);
	sweep_sizes();
	close_file(sweeper.write_fd);
	close_file(sweeper.read_fd);
}

/* Returns the size of file that the sweep needs. */
static uint64_t sweep_kinds(void)
{
	enum io_kind kind;

	opt.max = opt.max ?: MIB;
	opt.page = opt.page ?: PAGE;
	random_state = opt.seed;
	sweeper.end = 0;
	for (kind = BUFFERED; kind <= SHORT; kind++)
		if (!strcmp(opt.io, kind_names[kind]) || (!strcmp(opt.io, "both") && kind != SHORT))
			sweep_kind(kind);
	if (!sweeper.end)
		errx(EXIT_USAGE, "--io must be buffered, direct, both or short, not '%s'", opt.io);
	return sweeper.end + WORD + 1;
}

static void plan(void)
{
	printf("%" PRIu64, sweep_kinds());
}

static void sweep(void)
{
	uint64_t needed = sweep_kinds();

	begin_workload(needed, needed);
	sweeper.buffer = alloc_transfer_buffer(opt.max + 16 * PAGE);
	sweep_kinds();
	end_workload();
}

/* The random load */

struct slot {
	struct iocb iocb;
	struct transfer io;
	uint8_t *buffer;
	bool busy;
};

static struct {
	aio_context_t context;
	int fd;
	struct slot *slots;
	struct iocb **batch;
	struct io_event *events;
	uint64_t submitted, in_flight, most_in_flight;
	uint64_t last_completion, longest_stall, last_logged;
	FILE *log;
} queue;

/* Every power of two between the limits is about as likely as any other. */
static size_t random_length(void)
{
	uint64_t min = howmany(opt.min, opt.align), max = opt.max / opt.align;
	int doublings = __builtin_clzll(min) - __builtin_clzll(max);
	uint64_t low = min << random_below(doublings + 1);

	if (low > max)
		return max * opt.align;
	return (low + random_below(MIN(low, max - low + 1))) * opt.align;
}

/* NFS does not order overlapping I/O, so its outcome could not be checked. */
static bool races_with_queue(const struct transfer *io)
{
	const struct slot *slot;

	for (slot = queue.slots; slot < queue.slots + opt.depth; slot++)
		if (slot->busy && slot->io.offset < io->offset + io->len &&
		    io->offset < slot->io.offset + slot->io.len && (io->write || slot->io.write))
			return true;
	return false;
}

static bool prepare_slot(struct slot *slot)
{
	struct transfer *io = &slot->io;
	int tries = PLACEMENT_TRIES;

	io->kind = "queued";
	io->write = random_below(100) < opt.writes;
	io->data = slot->buffer + random_below(PAGE) / opt.align * opt.align;
	do {
		if (!tries--)
			return false;
		io->len = random_length();
		io->offset = random_below(file.size - io->len + 1) / opt.align * opt.align;
	} while (races_with_queue(io));

	transfer_prepare(&file, io);
	slot->busy = true;
	slot->iocb = (struct iocb) {
		.aio_data = slot - queue.slots,
		.aio_lio_opcode = io->write ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD,
		.aio_fildes = queue.fd,
		.aio_buf = (uintptr_t)io->data,
		.aio_nbytes = io->len,
		.aio_offset = io->offset,
	};
	return true;
}

static bool wants_more(void)
{
	return !__atomic_load_n(&stop_requested, __ATOMIC_RELAXED) &&
	       (!opt.count || queue.submitted < opt.count);
}

static void fill_queue(void)
{
	long ready = 0, sent, result;
	struct slot *slot;

	for (slot = queue.slots; slot < queue.slots + opt.depth && wants_more(); slot++) {
		if (slot->busy || !prepare_slot(slot))
			continue;
		queue.batch[ready++] = &slot->iocb;
		queue.submitted++;
	}
	for (sent = 0; sent < ready; sent += result) {
		result = syscall(SYS_io_submit, queue.context, ready - sent, queue.batch + sent);
		if (result <= 0)
			err(EXIT_IO_ERROR, "io_submit");
	}
	queue.in_flight += ready;
	queue.most_in_flight = MAX(queue.most_in_flight, queue.in_flight);
}

static void note_progress(void)
{
	uint64_t now = microseconds(CLOCK_MONOTONIC);

	queue.longest_stall = MAX(queue.longest_stall, now - queue.last_completion);
	queue.last_completion = now;
	if (!queue.log || now - queue.last_logged < LOG_INTERVAL_US)
		return;
	queue.last_logged = now;
	fprintf(queue.log, "%" PRIu64 " %" PRIu64 "\n", microseconds(CLOCK_REALTIME),
		queue.submitted - queue.in_flight);
	if (fflush(queue.log))
		err(EXIT_IO_ERROR, "%s", opt.log);
}

static void reap_completions(void)
{
	long i, count = syscall(SYS_io_getevents, queue.context, 1L, opt.depth, queue.events, NULL);

	if (count < 0 && errno != EINTR)
		err(EXIT_IO_ERROR, "io_getevents");
	if (count <= 0)
		return;
	queue.in_flight -= count;
	note_progress();
	for (i = 0; i < count; i++) {
		struct slot *slot = &queue.slots[queue.events[i].data];

		finish_transfer(&slot->io, slot->io.len, queue.events[i].res);
		slot->busy = false;
	}
}

static void request_stop(int signal_number)
{
	__atomic_store_n(&stop_requested, signal_number, __ATOMIC_RELAXED);
}

static void set_up_queue(void)
{
	uint64_t i;

	queue.fd = open_file((opt.writes ? O_RDWR : O_RDONLY) | O_DIRECT);
	queue.slots = zalloc(opt.depth * sizeof(*queue.slots));
	queue.batch = zalloc(opt.depth * sizeof(*queue.batch));
	queue.events = zalloc(opt.depth * sizeof(*queue.events));
	for (i = 0; i < opt.depth; i++)
		queue.slots[i].buffer = alloc_transfer_buffer(opt.max);
	if (syscall(SYS_io_setup, opt.depth, &queue.context))
		err(EXIT_IO_ERROR, "io_setup");
}

static void random_load(void)
{
	uint64_t start;

	opt.max = opt.max ?: MAX(opt.min, 64 * KIB);
	if (roundup(opt.min, opt.align) > opt.max)
		errx(EXIT_USAGE, "no multiple of --align lies between --min and --max");
	if (!opt.count && !opt.seconds)
		errx(EXIT_USAGE, "random needs --count or --seconds");
	if (opt.log) {
		queue.log = fopen(opt.log, "w");
		if (!queue.log)
			err(EXIT_IO_ERROR, "%s", opt.log);
	}
	signal(SIGTERM, request_stop);
	signal(SIGINT, request_stop);
	signal(SIGALRM, request_stop);
	begin_workload(opt.size ?: 16 * MIB, opt.max);
	set_up_queue();

	alarm(opt.seconds);
	start = microseconds(CLOCK_MONOTONIC);
	queue.last_completion = start;
	for (fill_queue(); queue.in_flight; fill_queue()) {
		do
			reap_completions();
		while (opt.pause && queue.in_flight);
		if (opt.pause)
			usleep(opt.pause * 1000);
	}
	close_file(queue.fd);
	end_workload();
	printf(" most_in_flight=%" PRIu64 " longest_stall_ms=%" PRIu64 " elapsed_ms=%" PRIu64,
	       queue.most_in_flight, queue.longest_stall / 1000,
	       (queue.last_completion - start) / 1000);
}

/* The command line */

static const struct setting {
	const char *name;
	uint64_t *number, min, max;
	const char **text;
	bool *flag;
} settings[] = {
	{ "--seed",	.number = &opt.seed, 0, UINT64_MAX },
	{ "--size",	.number = &opt.size, 1, MAX_FILE_SIZE },
	{ "--min",	.number = &opt.min, 1, 64 * MIB },
	{ "--max",	.number = &opt.max, 1, 64 * MIB },
	{ "--align",	.number = &opt.align, 1, 64 * MIB },
	{ "--depth",	.number = &opt.depth, 1, 4096 },
	{ "--writes",	.number = &opt.writes, 0, 100 },
	{ "--count",	.number = &opt.count, 1, UINT64_MAX },
	{ "--pause",	.number = &opt.pause, 0, 999 },
	{ "--seconds",	.number = &opt.seconds, 1, INT32_MAX },
	{ "--step",	.number = &opt.step, 1, HEADER_ROOM },
	{ "--page",	.number = &opt.page, 4 * KIB, 256 * KIB },
	{ "--threshold", .number = opt.thresholds, KIB, 256 * KIB },
	{ "--map",	.text = &opt.map },
	{ "--log",	.text = &opt.log },
	{ "--io",	.text = &opt.io },
	{ "--filled",	.flag = &opt.filled },
	{ "--direct",	.flag = &opt.direct },
};

static void apply_setting(const struct setting *setting, const char *value)
{
	uint64_t *number = setting->number;

	if (number == opt.thresholds) {
		if (opt.nr_thresholds == MAX_THRESHOLDS)
			errx(EXIT_USAGE, "at most %d thresholds", MAX_THRESHOLDS);
		number += opt.nr_thresholds++;
	}
	if (number)
		*number = parse_number(setting->name, value, setting->min, setting->max);
	else if (setting->text)
		*setting->text = value;
	else
		*setting->flag = true;
}

static void parse_options(int argc, char **argv)
{
	struct option options[ARRAY_SIZE(settings) + 1] = {};
	size_t i;
	int found;

	for (i = 0; i < ARRAY_SIZE(settings); i++) {
		options[i].name = settings[i].name + strlen("--");
		options[i].has_arg = settings[i].flag ? no_argument : required_argument;
		options[i].val = i;
	}
	while ((found = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (found == '?')
			errx(EXIT_USAGE, "see iocheck --help");
		apply_setting(&settings[found], optarg);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
		int nr_files;
	} commands[] = {
		{ "fill", fill, 1 }, { "verify", verify, 1 }, { "sweep", sweep, 1 },
		{ "plan", plan, 0 }, { "random", random_load, 1 },
	};
	size_t i;

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) == EOF;
	parse_options(argc, argv);
	for (i = 0; i < ARRAY_SIZE(commands); i++) {
		if (argc - optind != 1 + commands[i].nr_files ||
		    strcmp(argv[optind], commands[i].name))
			continue;
		opt.path = argv[optind + 1];
		random_state = opt.seed;
		commands[i].run();
		return puts("") == EOF;
	}
	fputs(usage, stderr);
	return EXIT_USAGE;
}
