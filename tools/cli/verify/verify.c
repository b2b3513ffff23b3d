// SPDX-License-Identifier: GPL-2.0
/* nfsrdma verify: the order of the run and of its report. */
#include <unistd.h>

#include "doctor/doctor.h"
#include "kernel/log.h"
#include "util/json.h"
#include "verify.h"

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

enum exit_code run_verify(const struct options *options)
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
