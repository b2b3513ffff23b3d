// SPDX-License-Identifier: GPL-2.0
/* Binds every reserved port of the RDMA connection manager, says so, and keeps them a while. */
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <unistd.h>

#define FIRST_FREE_PORT	1024
#define MOST_SECONDS	600

int main(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	for (int port = 1; port < FIRST_FREE_PORT; port++) {
		struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(port) };
		struct rdma_cm_id *id;

		if (!channel || rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) ||
		    rdma_bind_addr(id, (struct sockaddr *)&any)) {
			perror("holdports");
			return 1;
		}
	}
	puts("held");
	fflush(stdout);
	sleep(MOST_SECONDS);
	return 0;
}
