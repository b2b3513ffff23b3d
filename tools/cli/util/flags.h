/* SPDX-License-Identifier: GPL-2.0 */
/* Parses a subcommand's flags, by a table that says where each value goes. */
#ifndef FLAGS_H
#define FLAGS_H

#include <nfsrdma/proto/portable.h>

/* A table of flags ends with an empty row. Each other row sets one of the five destinations. */
struct flag {
	char letter;
	const char *name;
	/*
	 * This is the name of the flag's value in the help. It is NULL if the flag takes no value.
	 */
	const char *value;
	const char *help;

	bool *is_set;
	const char **text;
	double *seconds;
	u32 *number;		/* Such a flag takes a whole number from 1 to @highest. */
	void (*parse)(const char *text);

	u32 highest;
};

/* Several commands have these flags. */
#define JSON_FLAG(to)	{ 'j', "json", NULL, "print JSON", .is_set = (to) }
#define FILE_FLAG(to)                                                                       \
	{                                                                                   \
		'f', "file", "FILE", "read a saved copy of /proc/net/nfsrdma", .text = (to) \
	}
#define VERBOSE_FLAG(to) { 'v', "verbose", NULL, "show each connection", .is_set = (to) }
#define PORT_FLAG(to)	{ 'p', "port", "PORT", "the server's RDMA port (default 20049)", \
			  .number = (to), .highest = UINT16_MAX }
#define TIMEOUT_FLAG(to, usual) { 'W', "timeout", "SECONDS", \
	"how long to wait for each answer (default " AS_TEXT(usual) ")", .seconds = (to) }
#define AS_TEXT(number)	#number

enum flags_result { FLAGS_STORED, FLAGS_WRONG, FLAGS_WANT_HELP };

enum flags_result flags_parse(const struct flag *flags, int argc, char **argv);
void flags_show_help(const struct flag *flags);

#endif /* FLAGS_H */
