// SPDX-License-Identifier: GPL-2.0
/* nfsrdma verify: the order of the run and of its report. */
#include <stdlib.h>
#include <unistd.h>

#include "command.h"
#include "doctor/doctor.h"
#include "kernel/log.h"
#include "util/json.h"
#include "verify.h"

#define DEFAULT_TIMEOUT	30

static bool was_exercised(const char *step)
{
	for (u32 i = 0; i < journal->count; i++)
		if (streq(journal->entries[i].check.text, step) &&
		    (journal->entries[i].verdict == GOOD || journal->entries[i].verdict == FAIL))
			return true;
	return false;
}

static void print_untested(bool json)
{
	u32 count = 0;

	if (json)
		json_open("untested", '[');
	else
		putchar('\n');
	for (size_t i = 0; step_name(i); i++) {
		if (was_exercised(step_name(i)))
			continue;
		if (json)
			json_text(NULL, step_name(i));
		else
			printf("%s%s", count++ ? ", " : "Not tested: ", step_name(i));
	}
	if (json)
		json_close(']');
	else if (count)
		puts(".");
}

static enum exit_code check_export(const struct verify_options *options)
{
	struct verify_target target;
	int log;

	verify_target_parse(&target, options);
	if (geteuid())
		die(EXIT_UNKNOWN, "verify needs root, as it mounts the export; run it with sudo");
	journal_create();
	log = kernel_log_open();
	report_begin(options->json, strlen("write_chunk"));

	if (target.unresolved) {
		finding(FAIL, "mount", unknown_host.word, "%s has no address: %s", target.host,
			target.unresolved);
		cure("%s", unknown_host.cure);
	} else if (mount_would_miss_us()) {
		check_modules();
	} else {
		watch_worker(&target);
	}

	report_end_checks();
	print_facts(&target);
	kernel_log_print(log, journal->conn[DEVICE].text, options->json);
	print_untested(options->json);
	return report_end();
}

static struct verify_options given = {
	.port = NFSRDMA_PORT, .seconds = 60, .timeout = DEFAULT_TIMEOUT,
};

/* As with mount(8), the lists of several flags add up. */
static void add_mount_options(const char *more)
{
	char *earlier = given.mount_options;

	if (asprintf(&given.mount_options, "%s,%s", earlier ?: "", more) < 0)
		need(NULL);
	free(earlier);
}

static const struct flag flags[] = {
	JSON_FLAG(&given.json),
	PORT_FLAG(&given.port),
	TIMEOUT_FLAG(&given.timeout, DEFAULT_TIMEOUT),
	{ 'o', "options", "OPTIONS", "mount options, such as vers=3,sec=krb5i",
	  .parse = add_mount_options },
	{ 'd', "folder", "FOLDER", "where in the export to make the scratch folder",
	  .text = &given.folder },
	{ 't', "seconds", "SECONDS", "about how long to run (default 60)",
	  .seconds = &given.seconds },
	{ 's', "seed", "N", "repeat the data and sizes of an earlier run", .number = &given.seed,
	  .highest = U32_MAX },
	{}
};

static enum exit_code start(char **operands)
{
	given.host = *operands;
	return check_export(&given);
}

const struct command verify_command = {
	.name = "verify",
	.operands = " HOST:/EXPORT",
	.least_operands = 1,
	.most_operands = 1,
	.help = "Mount, move checked data in every chunk form, and print a report",
	.flags = flags,
	.run = start,
};
