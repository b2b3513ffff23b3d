// SPDX-License-Identifier: GPL-2.0
/* Finds the subcommand that the command line names, and runs it. */
#include <getopt.h>

#include <nfsrdma/version.h>

#include "command.h"
#include "util/text.h"

static const struct command *const commands[] = {
	&status_command, &path_command, &doctor_command, &ping_command, &verify_command,
	&top_command, &metrics_command, &disconnect_command, &switch_command,
};

static void show_help(void)
{
	puts("Usage: nfsrdma COMMAND [OPTION]...\nInspect and check NFS over RDMA.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %s%s\n      %s\n", commands[i]->name, commands[i]->operands,
		       commands[i]->help);
	puts("\n  -h, --help     show this help; 'nfsrdma help COMMAND' shows its options\n"
	     "  -V, --version  show the version\n\n"
	     "Exit status: 0 good, 1 a fault was found, 2 wrong usage, 3 could not find out.");
}

static void show_command_help(const struct command *command)
{
	printf("Usage: nfsrdma %s [OPTION]...%s\n%s.\n\n", command->name, command->operands,
	       command->help);
	flags_show_help(command->flags);
}

static enum exit_code run_command(const struct command *command, int argc, char **argv)
{
	unsigned int count;

	/* getopt_long() starts its complaints with this name. */
	argv[0] = "nfsrdma";
	switch (flags_parse(command->flags, argc, argv)) {
	case FLAGS_WRONG:
		die(EXIT_USAGE, "see 'nfsrdma %s --help'", command->name);
	case FLAGS_WANT_HELP:
		show_command_help(command);
		return EXIT_GOOD;
	case FLAGS_STORED:
		break;
	}

	count = argc - optind;
	if (count > command->most_operands)
		die(EXIT_USAGE, "unexpected argument '%s'; see 'nfsrdma %s --help'",
		    argv[optind + command->most_operands], command->name);
	if (count < command->least_operands)
		die(EXIT_USAGE, "%s needs a%s", command->name, command->operands);
	return command->run(argv + optind);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (streq(name, commands[i]->name))
			return commands[i];
	die(EXIT_USAGE, "no command '%s'; see 'nfsrdma --help'", name);
}

static bool asks_for_help(const char *word)
{
	return streq(word, "--help") || streq(word, "-h") || streq(word, "help");
}

static enum exit_code dispatch(int argc, char **argv)
{
	if (!argc)
		die(EXIT_USAGE, "no command given; see 'nfsrdma --help'");
	if (asks_for_help(*argv)) {
		/* Further words, as in "help path add", are covered by their command's help. */
		if (argc > 1 && !asks_for_help(argv[1]))
			show_command_help(find_command(argv[1]));
		else
			show_help();
		return EXIT_GOOD;
	}
	if (streq(*argv, "--version") || streq(*argv, "-V")) {
		puts("nfsrdma " NFSRDMA_RELEASE);
		return EXIT_GOOD;
	}
	return run_command(find_command(*argv), argc, argv);
}

int main(int argc, char **argv)
{
	enum exit_code code;

	/* When modprobe runs us, stderr is the kernel's log, where each write makes a line. */
	setlinebuf(stderr);
	code = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_UNKNOWN, "cannot write the output: %m");
	return code;
}
