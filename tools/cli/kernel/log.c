// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include "log.h"
#include "util/json.h"
#include "util/text.h"

#define MOST_LINES	40
#define MAX_RECORD	8192

/*
 * The report has the lines that contain one of these: ours, the NFS client's, and those about DMA
 * faults.
 */
static const char *const subjects[] = {
	"nfsrdma:", "[nfsrdma_core]", "[xprtrdma]", "nfs: server", "swiotlb", "DMAR:", "AMD-Vi:",
	"arm-smmu", "DMA-API:",
};

/* Opens the kernel's log at its present end. Returns -1 if the log cannot be read. */
int kernel_log_open(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (log >= 0)
		lseek(log, 0, SEEK_END);
	return log;
}

static bool is_relevant(const char *line, const char *device)
{
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		if (strstr(line, subjects[i]))
			return true;
	return *device && strstr(line, device);
}

/*
 * Returns the text of the next relevant record, whose form is "PRIORITY,...;TEXT\n". Lines that
 * programs have logged are skipped, as they lack the kernel's facility.
 */
static const char *next_line(int log, char record[MAX_RECORD], const char *device)
{
	ssize_t length;

	/* EPIPE says that older records were overwritten. */
	while ((length = read(log, record, MAX_RECORD - 1)) > 0 || (length && errno == EPIPE)) {
		char *line;

		record[max(length, 0)] = 0;
		record[strcspn(record, "\n")] = 0;
		line = strchr(record, ';');
		if (line && !LOG_FAC(atoi(record)) && is_relevant(line + 1, device))
			return line + 1;
	}
	return NULL;
}

static void print_line(const char *line, bool json)
{
	if (json) {
		json_text(NULL, line);
		return;
	}
	fputs("  ", stdout);
	put_text(stdout, line);
	putchar('\n');
}

/* Prints the relevant lines since kernel_log_open(), and those that name @device. Closes @log. */
void kernel_log_print(int log, const char *device, bool json)
{
	char record[MAX_RECORD];
	const char *line;
	u32 count = 0;

	if (json)
		json_open("log", '[');
	else
		puts("\nKernel log");
	while ((line = next_line(log, record, device)))
		if (++count <= MOST_LINES)
			print_line(line, json);

	if (log < 0)
		print_line("(it cannot be read)", json);
	else if (count > MOST_LINES)
		print_line(strf("(%u more lines)", count - MOST_LINES).text, json);
	else if (!count && !json)
		print_line("(nothing)", json);
	if (json)
		json_close(']');
	close(log);
}
