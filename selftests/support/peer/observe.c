// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <unistd.h>

#include "observe.h"

#define STATUS_FILE	"/proc/net/nfsrdma"
#define THREADS_FILE	"/proc/fs/nfsd/threads"
#define LOG_DELAY_MS	1000

#define RATE_LIMIT_INTERVAL_MS	5000
#define RATE_LIMIT_BURST	3

/* At the default settings. */
#define CLIENT_BOUND	(16 * MIB)
#define SERVER_BOUND	(80 * MIB)

static regex_t log_line, status_record;
static int64_t start_time;
static int kernel_log;

static void compile(regex_t *regex, const char *before, uint16_t port)
{
	char text[64];

	snprintf(text, sizeof(text), "%s:%u[^0-9]", before, port);
	require(!regcomp(regex, text, REG_EXTENDED | REG_NOSUB), "bad expression %s", text);
}

void observe(uint16_t port)
{
	compile(&log_line, ";nfsrdma: .*", port);
	compile(&status_record, "^conn .* peer=[^ ]*", port);
	start_time = now_ms();
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	require_success(kernel_log >= 0 && lseek(kernel_log, 0, SEEK_END) >= 0, "/dev/kmsg");
}

/* NULL if there is none, as under the in-tree transport, which has no status file. */
static const char *find_record(void)
{
	static char line[2 * KIB];
	FILE *status = fopen(STATUS_FILE, "r");
	bool found = false;

	if (!status)
		return NULL;
	while (!found && fgets(line, sizeof(line), status))
		found = !regexec(&status_record, line, 0, NULL, 0);
	fclose(status);
	return found ? line : NULL;
}

static uint64_t field_of(const char *record, const char *key)
{
	char needle[32];
	const char *field;

	snprintf(needle, sizeof(needle), " %s=", key);
	field = strstr(record, needle);
	require(field, "no%s in %s", needle, record);
	return strtoull(field + strlen(needle), NULL, 10);
}

uint64_t status_field(const char *key)
{
	const char *record = find_record();

	require(record, "the connection has no record in " STATUS_FILE);
	return field_of(record, key);
}

void await_established(void)
{
	int64_t deadline = now_ms() + PATIENCE_MS;
	const char *record;

	while ((record = find_record()) && strstr(record, " state=accepting ")) {
		require(now_ms() < deadline, "the server does not finish accepting: %s", record);
		sleep_ms(1);
	}
}

void await_no_call_in_flight(void)
{
	int64_t deadline = now_ms() + PATIENCE_MS;
	const char *record;

	while ((record = find_record()) && field_of(record, "in_flight")) {
		require(now_ms() < deadline, "Calls stay in flight: %s", record);
		sleep_ms(5);
	}
}

void await_read_chunks(uint64_t count)
{
	int64_t deadline = now_ms() + PATIENCE_MS;

	while (status_field("read_chunks") < count) {
		require(now_ms() < deadline, "the server starts too few Reads: %s", find_record());
		sleep_ms(1);
	}
}

static unsigned int nfsd_threads(void)
{
	FILE *file = fopen(THREADS_FILE, "r");
	unsigned int threads;

	require_success(file && fscanf(file, "%u", &threads) == 1, THREADS_FILE);
	fclose(file);
	return threads;
}

void require_bounded_memory(void)
{
	const char *record = find_record();
	uint64_t bound;

	if (!record)
		return;
	bound = strstr(record, " role=client ") ? CLIENT_BOUND :
						  SERVER_BOUND + nfsd_threads() * MIB;
	require(field_of(record, "memory") <= bound, "more than %" PRIu64 " bytes in %s", bound,
		record);
}

/* Counts the connection's new lines, and shows them. */
static int read_log(void)
{
	char line[8 * KIB];
	ssize_t length;
	int count = 0;

	while ((length = read(kernel_log, line, sizeof(line) - 1)) > 0) {
		line[length] = '\0';
		if (!regexec(&log_line, line, 0, NULL, 0)) {
			printf("# logged: %s\n", strtok(strchr(line, ';') + 1, "\n"));
			count++;
		}
	}
	require_success(errno == EAGAIN, "/dev/kmsg");
	return count;
}

static int most_lines(enum logging logging)
{
	if (logging == LOGS_RATE_LIMITED)
		return RATE_LIMIT_BURST * (1 + (now_ms() - start_time) / RATE_LIMIT_INTERVAL_MS);
	return logging != LOGS_NOTHING;
}

void require_aftermath(enum logging expected)
{
	bool needs_line = expected == LOGS_ONE_LINE || expected == LOGS_RATE_LIMITED;
	int64_t deadline = now_ms() + PATIENCE_MS;
	const char *record;
	int lines;

	while ((record = find_record())) {
		require(now_ms() < deadline, "the closed connection lingers: %s", record);
		sleep_ms(10);
	}
	lines = read_log();
	if (needs_line && !lines) {
		sleep_ms(LOG_DELAY_MS);
		lines = read_log();
	}
	require(lines <= most_lines(expected), "%d log lines, but %d at most are due", lines,
		most_lines(expected));
	require(lines || !needs_line, "nothing was logged");
}
