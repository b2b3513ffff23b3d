/* SPDX-License-Identifier: GPL-2.0 */
/* The checks of nfsrdma doctor, and how they report. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "address.h"
#include "command.h"

/* Both take the port. Debian's /etc/services lacks the name that rdma-port defaults to. */
#define LISTEN_NOW	"run 'echo rdma %d >/proc/fs/nfsd/portlist'"
#define LISTEN_ALWAYS	"set rdma=y and rdma-port=%d under [nfsd] in /etc/nfs.conf"

enum verdict {
	GOOD,
	NOTE,		/* mounts work, but there is something to know */
	UNKNOWN,	/* the check could not be made */
	FAIL,
	VERDICTS
};

/* doctor_report.c */
void report_begin(bool json);
enum exit_code report_end(void);
/* @reason is a word for programs; the cure, if any, comes straight after. */
PRINTF(4, 5) void finding(enum verdict verdict, const char *check, const char *reason,
			  const char *format, ...);
PRINTF(1, 2) void cure(const char *format, ...);

/* One file each */
void check_modules(void);
bool check_devices(bool only_serves);
bool nfsd_runs(void);
void check_listener(bool is_the_subject);
void check_exports(void);
void check_path(const union address *server, double timeout);

#endif /* DOCTOR_H */
