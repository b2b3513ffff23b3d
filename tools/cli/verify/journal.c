// SPDX-License-Identifier: GPL-2.0
/*
 * The journal of the worker's findings. The command writes to it only after it has killed the
 * worker.
 */
#include <sys/mman.h>

#include "verify.h"

struct journal *journal;

void journal_create(void)
{
	journal = mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (journal == MAP_FAILED)
		need(NULL);
}

void begin_check(const char *check)
{
	journal->check = strf("%s", check);
}

/* Records a finding of the check that is under way. @cure may be NULL. */
void note(enum verdict verdict, const char *reason, const char *cure, const char *format, ...)
{
	struct entry *entry = &journal->entries[journal->count];
	va_list arguments;

	if (journal->count == MAX_ENTRIES)
		die(EXIT_UNKNOWN, "there are too many findings");
	va_start(arguments, format);
	vsnprintf(entry->text, sizeof(entry->text), format, arguments);
	va_end(arguments);
	snprintf(entry->cure, sizeof(entry->cure), "%s", cure ?: "");
	entry->verdict = verdict;
	entry->check = journal->check;
	entry->reason = strf("%s", reason);
	journal->count++;
}

void note_scratch_left(const struct verify_target *target, const char *why)
{
	begin_check("clean_up");
	note(UNKNOWN, "left_behind", "remove that folder from the export",
	     "%s may be left in '%s': %s", target->scratch.text, target->folder, why);
	journal->scratch_exists = false;
}
