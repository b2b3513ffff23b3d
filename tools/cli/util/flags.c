// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <stdlib.h>

#include "command.h"
#include "text.h"

#define MIN_SECONDS	0.001
#define MAX_SECONDS	86400.0
#define HELP_COLUMN	26

static const struct flag help_flag = { 'h', "help", NULL, "show this help" };

static u32 parse_whole(const struct flag *flag, const char *text)
{
	u64 number;

	if (!parse_number(text, &number) || !number || number > flag->highest)
		die(EXIT_USAGE, "--%s takes a whole number from 1 to %u, not '%s'", flag->name,
		    flag->highest, text);
	return number;
}

static double parse_seconds(const struct flag *flag, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || text[strspn(text, "0123456789.")] || seconds < MIN_SECONDS ||
	    seconds > MAX_SECONDS)
		die(EXIT_USAGE, "--%s takes seconds from %g to %g, not '%s'", flag->name,
		    MIN_SECONDS, MAX_SECONDS, text);
	return seconds;
}

static void store(const struct flag *flag, const char *text)
{
	if (flag->is_set)
		*flag->is_set = true;
	else if (flag->text)
		*flag->text = text;
	else if (flag->seconds)
		*flag->seconds = parse_seconds(flag, text);
	else if (flag->number)
		*flag->number = parse_whole(flag, text);
	else
		flag->parse(text);
}

/* Fills getopt_long()'s two zeroed tables with the @count rows of @flags, and with --help. */
static void list_flags(const struct flag *flags, size_t count, struct option *names, char *letters)
{
	for (size_t i = 0; i <= count; i++) {
		const struct flag *flag = i < count ? &flags[i] : &help_flag;

		names[i] = (struct option){ flag->name, !!flag->value, NULL, flag->letter };
		*letters++ = flag->letter;
		if (flag->value)
			*letters++ = ':';
	}
}

/*
 * Stores each flag's value, and leaves optind at the first operand. A bad value ends the command.
 */
enum flags_result flags_parse(const struct flag *flags, int argc, char **argv)
{
	struct option *names;
	size_t count = 0;
	char *letters;
	int letter;

	while (flags[count].name)
		count++;
	names = need(calloc(count + 2, sizeof(*names)));
	letters = need(calloc(count + 1, 2));
	list_flags(flags, count, names, letters);

	do {
		letter = getopt_long(argc, argv, letters, names, NULL);
		for (const struct flag *flag = flags; flag->name; flag++)
			if (flag->letter == letter)
				store(flag, optarg);
	} while (letter != -1 && letter != '?' && letter != help_flag.letter);

	free(names);
	free(letters);
	return letter == -1 ? FLAGS_STORED : letter == '?' ? FLAGS_WRONG : FLAGS_WANT_HELP;
}

static void show_flag(const struct flag *flag)
{
	int used = printf("  -%c, --%s %s", flag->letter, flag->name, flag->value ?: "");

	printf("%*s%s\n", HELP_COLUMN - used, "", flag->help);
}

void flags_show_help(const struct flag *flags)
{
	for (const struct flag *flag = flags; flag->name; flag++)
		show_flag(flag);
	show_flag(&help_flag);
}
