// SPDX-License-Identifier: GPL-2.0
/* A conformance peer for RPC-over-RDMA version 1. ../../conformance/README.md describes it. */
#include <fnmatch.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "nfs.h"

#define CASE_TIMEOUT_S	120

static const char usage[] =
	"usage: conformance-peer legal-calls|broken-calls|old-pages ADDRESS DIR PORT [CASE...]\n"
	"       conformance-peer legal-replies|broken-replies ADDRESS DIR MOUNTPOINT [CASE...]\n"
	"       conformance-peer list\n"
	"\n"
	"Run it as root on a test machine. ADDRESS is that machine's own RDMA address, where\n"
	"nfsd exports DIR for writing, over TCP as well. The peer leaves files in DIR.\n"
	"The first three test the server that listens for RDMA on PORT. The reply suites\n"
	"test the client, which mounts the peer on MOUNTPOINT in a private namespace.\n"
	"CASE is a name or a shell pattern. Prints \"ok CASE\" or \"not ok CASE\" for each.\n";

static const struct suite *const suites[] = {
	&legal_calls, &broken_calls, &old_pages, &legal_replies, &broken_replies, &inline_replies,
};

static const char *case_name(const struct suite *suite, size_t index)
{
	return *(const char *const *)(suite->rows + index * suite->row_size);
}

static int list_cases(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++)
		for (size_t j = 0; j < suites[i]->count; j++)
			printf("%s %s\n", suites[i]->name, case_name(suites[i], j));
	return EXIT_SUCCESS;
}

static const struct suite *find_suite(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++)
		if (!strcmp(suites[i]->name, name))
			return suites[i];
	errx(EXIT_USAGE, "no suite is named '%s'; try --help", name);
}

/* Marks the cases that match any of @patterns, or all if there is none. */
static bool *select_cases(const struct suite *suite, char **patterns)
{
	bool *selected = memset(zalloc(suite->count), !*patterns, suite->count);

	for (; *patterns; patterns++) {
		bool found = false;

		for (size_t i = 0; i < suite->count; i++) {
			if (!fnmatch(*patterns, case_name(suite, i), 0)) {
				selected[i] = true;
				found = true;
			}
		}
		if (!found)
			errx(EXIT_USAGE, "%s has no case '%s'; try 'list'", suite->name, *patterns);
	}
	return selected;
}

static int run_in_child(const struct suite *suite, size_t index)
{
	pid_t child = fork();
	int status;

	require_success(child >= 0, "fork");
	if (!child) {
		alarm(CASE_TIMEOUT_S);
		nfs_connect();
		suite->run(index);
		exit(EXIT_SUCCESS);
	}
	require_success(waitpid(child, &status, 0) == child, "waitpid");
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	printf("# %s\n", strsignal(WTERMSIG(status)));
	return EXIT_FAILURE;
}

static bool add_case(const struct suite *suite, size_t index)
{
	int64_t start = now_ms();
	int status = run_in_child(suite, index);

	printf("%s %s %jd ms\n", status ? "not ok" : "ok", case_name(suite, index),
	       (intmax_t)(now_ms() - start));
	return !status;
}

/* The log and the status file that the cases read are this machine's, so the server must be. */
static void require_own_address(void)
{
	const struct addrinfo *address = target_address("0");
	int probe = socket(address->ai_family, SOCK_DGRAM, 0);

	if (probe < 0 || bind(probe, address->ai_addr, address->ai_addrlen))
		err(EXIT_USAGE, "%s must be an address of this machine", target.address);
	close(probe);
}

int main(int argc, char **argv)
{
	const struct suite *suite;
	bool *selected, passed = true;

	setlinebuf(stdout);
	if (argc == 2 && !strcmp(argv[1], "list"))
		return list_cases();
	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
	if (argc < 5) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	suite = find_suite(argv[1]);
	target = (struct target){ .address = argv[2], .directory = argv[3] };
	if (suite == &legal_calls || suite == &broken_calls || suite == &old_pages) {
		parse_number("PORT", argv[4], 1, UINT16_MAX);
		target.port = argv[4];
	} else {
		target.mount_point = argv[4];
	}
	selected = select_cases(suite, argv + 5);

	require_own_address();
	create_fixture();
	/* Loads the providers once, rather than in every case. */
	ibv_get_device_list(NULL);
	for (size_t i = 0; i < suite->count; i++)
		if (selected[i])
			passed &= add_case(suite, i);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
