/* SPDX-License-Identifier: GPL-2.0 */
/* A subcommand of nfsrdma, with the table of its own flags. */
#ifndef COMMAND_H
#define COMMAND_H

#include "util/flags.h"

enum exit_code {
	EXIT_GOOD,
	EXIT_FAULT,	/* The set-up does not work. */
	EXIT_USAGE,
	EXIT_UNKNOWN,	/* The command could not find out. */
};

struct command {
	const char *name;
	const char *operands;		/* The help shows this after the name. */
	unsigned int least_operands, most_operands;
	const char *help;
	const struct flag *flags;
	/* The flags have been stored by now. The list of @operands ends with NULL. */
	enum exit_code (*run)(char **operands);
};

extern const struct command status_command, path_command, doctor_command, ping_command;
extern const struct command verify_command, top_command, metrics_command, disconnect_command;
extern const struct command switch_command;

#endif /* COMMAND_H */
