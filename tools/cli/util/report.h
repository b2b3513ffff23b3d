/* SPDX-License-Identifier: GPL-2.0 */
/* A list of checks and their verdict, as text or as JSON. */
#ifndef REPORT_H
#define REPORT_H

#include "command.h"
#include "text.h"

enum verdict {
	GOOD,
	NOTE,		/* Mounts work, but there is something to know. */
	SKIPPED,	/* The check does not apply to this set-up. */
	UNKNOWN,	/* The check could not be made. */
	FAIL,
	VERDICTS
};

void report_begin(bool json, int longest_check);
void report_end_checks(void);
enum exit_code report_end(void);
/*
 * Reports one check's result. @reason is a word for programs. A cure, if there is one, must be
 * reported straight afterwards.
 */
PRINTF(4, 5) void finding(enum verdict verdict, const char *check, const char *reason,
			  const char *format, ...);
PRINTF(1, 2) void cure(const char *format, ...);

#endif /* REPORT_H */
