/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel has logged about NFS over RDMA since some moment. */
#ifndef KERNEL_LOG_H
#define KERNEL_LOG_H

#include <nfsrdma/proto/portable.h>

int kernel_log_open(void);
void kernel_log_print(int log, const char *device, bool json);

#endif /* KERNEL_LOG_H */
