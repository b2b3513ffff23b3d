// SPDX-License-Identifier: GPL-2.0
/*
 * Writes the outcome of a mount to the system's log, since nobody watches a mount that runs at boot
 * or from autofs.
 */
#include <stdlib.h>
#include <syslog.h>

#include "helper.h"

/* Writes a line to the system log. A warning or an error also goes to standard error. */
void tell(const struct request *request, int priority, const char *format, ...)
{
	char message[2 * sizeof(struct objection)], *line;
	va_list arguments;
	size_t size;
	FILE *out = need(open_memstream(&line, &size));

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	put_text(out, request->source);
	fputs(" on ", out);
	put_text(out, request->folder);
	fputs(": ", out);
	put_text(out, message);
	fclose(out);

	if (priority < LOG_INFO || request->verbose)
		complain("%s", line);
	if (!request->fake) {
		openlog("mount.nfsrdma", LOG_PID, LOG_DAEMON);
		syslog(priority, "%s", line);
	}
	free(line);
}
