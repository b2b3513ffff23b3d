// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out whether the server takes an RDMA connection, and if not, why. A mount would not say
 * why, and with the kernel's own module it can take minutes to fail.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "helper.h"
#include "probe/link.h"

/*
 * A probe has three steps, which are the address, the route and the handshake. Each may take the
 * whole timeout.
 */
#define STEPS	3

struct result {
	enum mount_verdict verdict;
	struct objection why;
};

static void connect_once(struct result *result, const union address *server, double timeout)
{
	struct link link;

	if (link_open(&link, server, timeout)) {
		result->verdict = WORKS;
	} else {
		object(&result->why, "%s: %s (%s)", format_address(server).text, link.fault->cause,
		       link.fault->word);
		result->verdict = link.only_user_space ? UNKNOWN : FAILS;
	}
	link_close(&link);
}

/*
 * Runs the probe in a child process, since the RDMA libraries list the devices only once for each
 * process, and a driver may block.
 */
enum mount_verdict probe_rdma(const union address *server, double timeout, struct objection *why)
{
	struct result *result = mmap(NULL, sizeof(*result), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	enum mount_verdict verdict;
	pid_t child;
	int status;

	if (result == MAP_FAILED)
		die(MNT_EX_SYSERR, "out of memory");
	result->verdict = UNKNOWN;
	child = child_start();
	if (!child) {
		connect_once(result, server, timeout);
		_exit(0);
	}
	child_wait(child, STEPS * timeout, &status);
	verdict = result->verdict;
	*why = result->why;
	munmap(result, sizeof(*result));
	return verdict;
}
