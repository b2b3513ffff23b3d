// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "sizing.h"

/*
 * sunrpc takes each transport's locks several times for an RPC. A mount gets a further transport
 * only if the host has both the processors to contend for them, and the ports to carry the result.
 */
#define PROCESSORS_PER_TRANSPORT	8
#define GIGABITS_PER_TRANSPORT		50
/* Each transport takes a reserved port for each of its connections, and memory on the server. */
#define MOST_TRANSPORTS			8U

static u32 processors(void)
{
	return max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
}

/* Returns the Gbit/s of all active RDMA ports together. */
static u32 gigabits(void)
{
	glob_t ports;
	u32 sum = 0;

	if (glob("/sys/class/infiniband/*/ports/*", 0, NULL, &ports))
		return 0;
	for (size_t i = 0; i < ports.gl_pathc; i++)
		if (strstr(read_first_line("%s/state", ports.gl_pathv[i]).text, ": ACTIVE"))
			sum += atoi(read_first_line("%s/rate", ports.gl_pathv[i]).text);
	globfree(&ports);
	return sum;
}

/* Returns the value for nconnect=. */
u32 suitable_transports(void)
{
	u32 for_processors = processors() / PROCESSORS_PER_TRANSPORT;
	u32 for_ports = gigabits() / GIGABITS_PER_TRANSPORT;

	return clamp(min(for_processors, for_ports), 1U, MOST_TRANSPORTS);
}

/* The least that this and the next function return is the default of Linux or of nfs-utils. */
u32 suitable_session_slots(void)
{
	return clamp(8 * processors(), 64U, 512U);
}

u32 suitable_nfsd_threads(void)
{
	return clamp(4 * processors(), 8U, 128U);
}
