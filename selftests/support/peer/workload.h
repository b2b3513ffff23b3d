/* SPDX-License-Identifier: GPL-2.0 */
/* A process that mounts the peer through the kernel's client, and checks what it gets. */
#ifndef PEER_WORKLOAD_H
#define PEER_WORKLOAD_H

#include <sys/types.h>

#include "case.h"

struct workload {
	void (*act)(size_t size);
	size_t size;
	/* Mount options, which override the default of NFSv3. */
	const char *options;
};

/* Every kind of chunk, at odd sizes on both sides of the inline thresholds. */
void do_everything(size_t size);
void do_read(size_t size);
void do_write(size_t size);
/* The first attempt must fail with EIO, and the second succeed. */
void do_failing_read(size_t size);
/* A READ into the memory of gpu_standin must fail with EIO, except at the end of the file. */
void do_failing_gpu_read(size_t size);
void do_failing_list(size_t size);
void do_list(size_t size);
/* Lists the directory in a process that kill_lister() ends, then once more. */
void do_killed_list(size_t size);
/* @size RPCs, one after another. */
void do_statfs(size_t size);

/* Every workload ends with a statfs(), which tells the peer that the rest is over. */
void start_workload(const struct workload *workload, uint16_t port);
bool workload_has_mounted(void);
/* Fails the case if the workload did. */
bool workload_has_ended(void);
void kill_lister(void);

/* A process that tries to mount @port until it is ended. */
pid_t start_second_mount(uint16_t port);
void end_second_mount(pid_t mounter);

#endif
