// SPDX-License-Identifier: GPL-2.0
/* The nfsrdma command's command line. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>

#include <nfsrdma/proto/tunables.h>
#include <nfsrdma/version.h>
#include <nfsrdma/proto/wire.h>

#include "command.h"
#include "rules/rule.h"

#define DEFAULT_INTERVAL	1
#define DEFAULT_TIMEOUT		5
#define VERIFY_SECONDS		60
#define VERIFY_TIMEOUT		30
#define MIN_SECONDS		0.001
#define MAX_SECONDS		86400.0

static const struct flag {
	char key;
	const char *name;
	const char *value;
	const char *help;
	char letter;	/* if it is not @key, as another command's flag has the same */
} flags[] = {
	{ 'j', "json", NULL, "print JSON" },
	{ 'p', "port", "PORT", "the server's RDMA port (default 20049)" },
	{ 'c', "count", "N", "stop after N (default: 4 pings; top goes on)" },
	{ 'i', "interval", "SECONDS", "the time between them (default 1)" },
	{ 'I', "source", "ADDRESS", "connect from this address, and so through its port" },
	{ 'S', "size", "BYTES", "the size of each Call, from 40 (the default) to 1M", 's' },
	{ 'W', "timeout", "SECONDS", "how long to wait for each answer (default 5; verify 30)" },
	{ 'f', "file", "FILE", "read a saved copy of /proc/net/nfsrdma" },
	{ 'o', "output", "FILE", "replace FILE atomically instead of printing" },
	{ 'O', "options", "OPTIONS", "mount options, such as vers=3,sec=krb5i", 'o' },
	{ 'd', "folder", "FOLDER", "where in the export to make the scratch folder" },
	{ 't', "seconds", "SECONDS", "about how long to run (default 60)" },
	{ 's', "seed", "N", "repeat the data and sizes of an earlier run" },
	{ 'C', "config", "FILE", "the file of paths (default " RULES_FILE ")" },
	{ 'T', "temporary", NULL, "add, del: leave the file as it is" },
	{ 'n', "dry-run", NULL, "check, and say what would be done, but change nothing" },
	{ 'v', "verbose", NULL, "show each connection" },
	{ 'b', "brief", NULL, "leave out the series of each connection" },
	{ 'F', "for", "SECONDS", "also refuse the client for that long, at most a day", 'f' },
	{ 'L', "lift", NULL, "let the client in again, and end nothing", 'l' },
	{ 'h', "help", NULL, "show this help" },
};

static const struct command {
	const char *name;
	const char *operand;
	const char *keys;
	enum exit_code (*run)(const struct options *options);
	const char *help;
} commands[] = {
	{ "status", " [HOST|SUBNET|FOLDER]", "jfvh", run_status,
	  "Show the health of each mount, a line for each client, and the latest failures" },
	{ "path", " [add|del|standby SERVER ADDRESS [from SOURCE] | class SERVER CLASS | load]",
	  "jfCTnh", run_path,
	  "List each server's paths, change one, set its traffic class, or apply the file" },
	{ "doctor", " [HOST | HOST:/EXPORT | /MOUNT]", "jpWh", run_doctor,
	  "Check this machine and a server, an export or a mount, and name each cure" },
	{ "ping", " HOST", "jpciISWh", run_ping,
	  "Time NULL RPCs over RDMA, and show what a mount would negotiate" },
	{ "verify", " HOST:/EXPORT", "jpWOdtsh", run_verify,
	  "Mount, move checked data in every chunk form, and print a report" },
	{ "top", " [HOST|SUBNET|FOLDER]", "jcifvh", run_top,
	  "Show live rates, latency and stalls by host" },
	{ "metrics", "", "fobh", run_metrics,
	  "Print the counters in Prometheus text format" },
	{ "disconnect", " CLIENT", "FLh", run_disconnect,
	  "On a server, end the connections of one client, and perhaps keep it out" },
	{ "switch", "", "nh", run_switch,
	  "Put the installed modules in place of the loaded ones, or change nothing" },
};

#define for_each_flag(each, command) \
	for (const struct flag *each = NULL; (each = next_flag(command, each));)

static const struct flag *next_flag(const struct command *command, const struct flag *flag)
{
	for (flag = flag ? flag + 1 : flags; flag < flags + ARRAY_SIZE(flags); flag++)
		if (strchr(command->keys, flag->key))
			return flag;
	return NULL;
}

static char letter_of(const struct flag *flag)
{
	return flag->letter ?: flag->key;
}

static void show_help(void)
{
	puts("Usage: nfsrdma COMMAND [OPTION]...\nInspect and check NFS over RDMA.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %s%s\n      %s\n", commands[i].name, commands[i].operand,
		       commands[i].help);
	puts("\n  -h, --help     show this help; 'nfsrdma help COMMAND' shows its options\n"
	     "  -V, --version  show the version\n\n"
	     "Exit status: 0 good, 1 a fault was found, 2 wrong usage, 3 could not find out.");
}

static void show_command_help(const struct command *command)
{
	printf("Usage: nfsrdma %s [OPTION]...%s\n%s.\n\n", command->name, command->operand,
	       command->help);
	for_each_flag(flag, command) {
		int used = printf("  -%c, --%s %s", letter_of(flag), flag->name, flag->value ?: "");

		printf("%*s%s\n", 26 - used, "", flag->help);
	}
}

static u32 parse_whole(const char *name, const char *text, u32 highest)
{
	u64 number;

	if (!parse_number(text, &number) || !number || number > highest)
		die(EXIT_USAGE, "--%s takes a whole number from 1 to %u, not '%s'", name, highest,
		    text);
	return number;
}

static u32 parse_size(const char *text)
{
	size_t digits = strspn(text, "0123456789");
	const char *suffix = text + digits;
	u32 unit = !*suffix ? 1 : !strcasecmp(suffix, "K") ? 1024 :
		   !strcasecmp(suffix, "M") ? 1024 * 1024 : 0;
	u64 number;

	if (!unit || !parse_number(strf("%.*s", (int)digits, text).text, &number) ||
	    number > NFSRDMA_MAX_PAYLOAD / unit || number * unit < NFSRDMA_MIN_CALL)
		die(EXIT_USAGE, "--size takes bytes from %u to 1M, such as 4096 or 64K, not '%s'",
		    NFSRDMA_MIN_CALL, text);
	return number * unit;
}

static double parse_seconds(const char *name, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || text[strspn(text, "0123456789.")] || seconds < MIN_SECONDS ||
	    seconds > MAX_SECONDS)
		die(EXIT_USAGE, "--%s takes seconds from %g to %g, not '%s'", name, MIN_SECONDS,
		    MAX_SECONDS, text);
	return seconds;
}

/* As with mount(8), the lists of several flags add up. */
static void add_mount_options(struct options *options, const char *more)
{
	char *earlier = options->mount_options;

	if (asprintf(&options->mount_options, "%s,%s", earlier ?: "", more) < 0)
		need(NULL);
	free(earlier);
}

static void take_flag(struct options *options, char key, const char *value)
{
	switch (key) {
	case 'j':
		options->json = true;
		break;
	case 'p':
		options->port = parse_whole("port", value, UINT16_MAX);
		break;
	case 'c':
		options->count = parse_whole("count", value, U32_MAX);
		break;
	case 'i':
		options->interval = parse_seconds("interval", value);
		break;
	case 'I':
		options->source = value;
		break;
	case 'S':
		options->size = parse_size(value);
		break;
	case 'W':
		options->timeout = parse_seconds("timeout", value);
		break;
	case 'f':
		options->file = value;
		break;
	case 'o':
		options->output = value;
		break;
	case 'O':
		add_mount_options(options, value);
		break;
	case 'd':
		options->folder = value;
		break;
	case 't':
		options->seconds = parse_seconds("seconds", value);
		break;
	case 'C':
		options->config = value;
		break;
	case 'T':
		options->temporary = true;
		break;
	case 'n':
		options->dry_run = true;
		break;
	case 'v':
		options->verbose = true;
		break;
	case 'b':
		options->brief = true;
		break;
	case 'F':
		options->ban_seconds = parse_whole("for", value, NFSRDMA_MAX_BAN_SECONDS);
		break;
	case 'L':
		options->lift = true;
		break;
	case 's':
		options->seed = parse_whole("seed", value, U32_MAX);
		break;
	}
}

/* Fills getopt_long()'s two zeroed tables with the flags that @command takes. */
static void list_flags(const struct command *command, struct option *names, char *letters)
{
	for_each_flag(flag, command) {
		*names++ = (struct option){ flag->name, !!flag->value, NULL, letter_of(flag) };
		*letters++ = letter_of(flag);
		if (flag->value)
			*letters++ = ':';
	}
}

static enum exit_code run_command(const struct command *command, int argc, char **argv)
{
	struct options options = {
		.port = NFSRDMA_PORT,
		.interval = DEFAULT_INTERVAL,
		.seconds = VERIFY_SECONDS,
		.timeout = command->run == run_verify ? VERIFY_TIMEOUT : DEFAULT_TIMEOUT,
	};
	struct option names[ARRAY_SIZE(flags) + 1] = {};
	char letters[2 * ARRAY_SIZE(flags) + 1] = {};
	int letter;

	list_flags(command, names, letters);
	/* getopt_long() starts its complaints with this. */
	argv[0] = "nfsrdma";
	while ((letter = getopt_long(argc, argv, letters, names, NULL)) != -1) {
		if (letter == '?')
			die(EXIT_USAGE, "see 'nfsrdma %s --help'", command->name);
		if (letter == 'h') {
			show_command_help(command);
			return EXIT_GOOD;
		}
		for_each_flag(flag, command)
			if (letter_of(flag) == letter)
				take_flag(&options, flag->key, optarg);
	}

	options.words = argv + optind;
	options.word_count = argc - optind;
	if (command->run == run_path)
		return run_path(&options);
	if (*command->operand && optind < argc)
		options.host = argv[optind++];
	if (optind < argc)
		die(EXIT_USAGE, "unexpected argument '%s'; see 'nfsrdma %s --help'", argv[optind],
		    command->name);
	if (!options.host && *command->operand && !strchr(command->operand, '['))
		die(EXIT_USAGE, "%s needs a%s", command->name, command->operand);
	return command->run(&options);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (streq(name, commands[i].name))
			return &commands[i];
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

	/* At the module's load it goes to the kernel's log, where each write is a line. */
	setlinebuf(stderr);
	code = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_UNKNOWN, "cannot write the output: %m");
	return code;
}
