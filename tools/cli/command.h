/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands, and what the command line tells them. */
#ifndef COMMAND_H
#define COMMAND_H

#include <nfsrdma/proto/portable.h>

enum exit_code {
	EXIT_GOOD,
	EXIT_FAULT,	/* the set-up does not work */
	EXIT_USAGE,
	EXIT_UNKNOWN,	/* the command could not find out */
};

struct options {
	const char *host;	/* for verify, HOST:/PATH; for doctor, also a folder */
	const char *source;	/* an address of this host */
	const char *file;	/* a saved copy of the status file */
	const char *output;
	const char *folder;
	char *mount_options;	/* each after a comma */
	const char *config;	/* a file of paths */
	char **words;		/* what follows "path" */
	size_t word_count;
	bool json;
	bool temporary;
	bool dry_run;
	bool verbose;
	bool brief;
	bool lift;
	u32 ban_seconds;	/* zero if not given */
	u16 port;
	u32 count;		/* zero if not given */
	u32 seed;		/* likewise */
	u32 size;		/* bytes; likewise */
	double seconds;
	double interval;	/* seconds */
	double timeout;
};

enum exit_code run_status(const struct options *options);
enum exit_code run_path(const struct options *options);
enum exit_code run_doctor(const struct options *options);
enum exit_code run_ping(const struct options *options);
enum exit_code run_verify(const struct options *options);
enum exit_code run_disconnect(const struct options *options);
enum exit_code run_top(const struct options *options);
enum exit_code run_metrics(const struct options *options);
enum exit_code run_switch(const struct options *options);

#endif /* COMMAND_H */
